// The usual output of each known test runner. A reader gives undefined for output that is not its runner's.
import type { TestCounts } from "../../protocol/proof.js";
import { parseJsonObject } from "../manifests.js";
import { reportOf, type Status, type TestReport, type TestResult } from "./report.js";

type Reader = (lines: string[]) => TestReport | undefined;

const STATUSES: Record<Status, RegExp> = {
  passed: /^(ok|pass|passed|passing|xpass|xpassed|✓|✔|√)$/i,
  failed: /^(fail|failed|failing|errors?|cancelled|unexpected success|×|✕|✖|●)$/i,
  skipped: /^(skip|skipped|todo|pending|ignored|xfail|xfailed|expected failure|↓|○|✎|﹣)$/i,
};

const statusOf = (word = ""): Status | undefined =>
  (Object.keys(STATUSES) as Status[]).find((status) => STATUSES[status].test(word));

const matches = (lines: string[], pattern: RegExp): RegExpExecArray[] =>
  lines.map((line) => pattern.exec(line)).filter((match) => match !== null);

/** Adds up phrases such as "3 passed". */
function countsIn(summaries: string[]): TestCounts {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const [, count, word] of summaries.join(" ").matchAll(/(\d+) ([a-z]+)/g)) {
    const status = statusOf(word);
    if (status) counts[status] += Number(count);
  }
  return counts;
}

/** The lines that match with the groups `name` and `status`. */
function results(lines: string[], pattern: RegExp): TestResult[] {
  return matches(lines, pattern).flatMap(({ groups }) => {
    const status = statusOf(groups?.status);
    return status && groups?.name ? [{ name: groups.name, status }] : [];
  });
}

const distinct = (tests: TestResult[]): TestResult[] => [...new Map(tests.map((test) => [test.name, test])).values()];

function withSummary(pattern: RegExp, named: (lines: string[]) => TestResult[]): Reader {
  return (lines) => {
    const summaries = matches(lines, pattern).map(([line]) => line);
    return summaries.length > 0 ? { counts: countsIn(summaries), tests: named(lines) } : undefined;
  };
}

const nodeSpec: Reader = (lines) => {
  const totals = matches(lines, /^ℹ (pass|fail|cancelled|skipped|todo) (\d+)$/);
  if (totals.length === 0) return undefined;
  const tests: TestResult[] = [];
  const suites: { indent: string; name: string }[] = [];
  let repeating = false;
  for (const line of lines) {
    repeating ||= line === "✖ failing tests:";
    const [, indent = "", mark, name = "", directive] =
      /^( *)([▶✔✖﹣⚠]) (.*?)(?: \([\d.]+ms\))?( # .*)?$/.exec(line) ?? [];
    if (!mark || repeating) continue;
    const suite = suites.at(-1);
    const status = directive ? "skipped" : statusOf(mark);
    if (suite?.indent === indent && suite.name === name) suites.pop();
    else if (mark === "▶") suites.push({ indent, name });
    else if (status) tests.push({ name: [...suites.map((each) => each.name), name].join(" > "), status });
  }
  return { counts: countsIn(totals.map(([, word, count]) => `${count} ${word}`)), tests };
};

const vitest = withSummary(/^ +Tests {2}(no tests|\d+ \w+.*\(\d+\))$|^No test files found, exiting/, (lines) =>
  distinct([
    ...results(lines, /^ +(?<status>[✓↓]) (?<name>\S.* > .*?)(?: \d+ms)?$/),
    ...results(lines, /^ +(?<status>FAIL) {2}(?<name>\S.*?)(?: \[ .* \])?$/),
  ]),
);

/** Reads a list in which each test is indented under the titles of its suites. */
function outline(lines: string[], test: RegExp, statusOfMark: (mark: string) => Status | undefined): TestResult[] {
  const suites: string[] = [];
  return lines.flatMap((line) => {
    const depth = line.search(/\S/) / 2 - 1;
    if (depth < 0 || !Number.isInteger(depth) || depth > suites.length) return [];
    const [, mark = "", title] = test.exec(line) ?? [];
    const status = statusOfMark(mark);
    suites.length = depth;
    if (status) return { name: [...suites, title].join(" > "), status };
    suites.push(line.trim());
    return [];
  });
}

const jest = withSummary(/^Tests: +.*\d+ total$|^No tests found, exiting/, (lines) => {
  const listed = outline(lines, /^ +([✓√✕×○✎]) (?:(?<=[○✎] )(?:skipped|todo) )?(.*?)(?: \(\d+ m?s\))?$/, statusOf);
  const failed = results(lines, /^ {2}(?<status>●) (?!Console$)(?<name>.*)$/);
  const names = new Set(listed.map(({ name }) => name));
  const detailed = distinct(failed.map((test) => ({ ...test, name: test.name.replaceAll(" › ", " > ") })));
  return [...listed, ...detailed.filter(({ name }) => !names.has(name))];
});

const MOCHA_TOTAL = /^ {2}\d+ (passing \(\d+m?s?\)|pending|failing)$/;
const mocha = withSummary(MOCHA_TOTAL, (lines) => {
  const list = lines.slice(
    0,
    lines.findIndex((line) => MOCHA_TOTAL.test(line)),
  );
  return outline(list, /^ +([✔✓√-]|\d+\)) (.*?)(?: \(\d+ms\))?$/, (mark) =>
    mark === "-" ? "skipped" : mark.endsWith(")") ? "failed" : statusOf(mark),
  );
});

const pytest: Reader = (lines) => {
  const id = String.raw`(?<name>\S+\.\w+(?:::[^[ ]+(?:\[.*?\](?= - |$))?)?)`;
  const tests = distinct([
    ...results(lines, /^(?<name>\S+::.*?) (?<status>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b/),
    ...results(lines, new RegExp(`^(?<status>PASSED|FAILED|ERROR|XFAIL|XPASS) ${id}(?: .*)?$`)),
    ...results(lines, new RegExp(String.raw`^SUB(?<status>FAILED)\S.*?[)\]] ${id}(?: - .*)?$`)),
  ]);
  const total = /^(=+ )?(no tests ran|\d+ [a-z]+(, \d+ [a-z ]+)*) in [\d.]+s( \(.*\))?( =+)?$/;
  // With -qq it prints no total.
  const isQuiet = lines.some((line) => /^=+ short test summary info =+$/.test(line));
  return withSummary(total, () => tests)(lines) ?? (isQuiet ? reportOf(tests) : undefined);
};

/** A docstring, or what a test prints, stands between its name and its result. */
function verboseUnittest(lines: string[]): TestResult[] {
  let name: string | undefined;
  return lines.flatMap((line) => {
    name = /^\p{IDC}+ \([\p{IDC}.]+\)(?= \.\.\. |$)/u.exec(line)?.[0] ?? name;
    const status = statusOf(/(?:^| \.\.\. )(ok|FAIL|ERROR|skipped|expected failure)(?: ["'].*)?$/.exec(line)?.[1]);
    if (!name || !status) return [];
    const test = { name, status };
    name = undefined;
    return test;
  });
}

const unittest: Reader = (lines) => {
  const totals = matches(lines, /^Ran (\d+) tests? in [\d.]+s$/);
  if (totals.length === 0) return undefined;
  const verdicts = matches(lines, /^(?:OK|FAILED|NO TESTS RAN) \((.*)\)$/).flatMap(([, list = ""]) => list.split(", "));
  const sum = (kinds: RegExp): number =>
    verdicts.filter((each) => kinds.test(each)).reduce((total, each) => total + Number(each.split("=")[1]), 0);
  const tests = distinct(
    [...verboseUnittest(lines), ...results(lines, /^(?<status>FAIL|ERROR): (?<name>[\p{IDC}.]+ \([\p{IDC}.]+\))/u)].map(
      ({ name, status }) => ({ name: name.replace(/^(\S+) \((.*?)(?:\.\1)?\)$/, "$2 > $1"), status }),
    ),
  );
  const skipped = sum(/^(skipped|expected failures)=/);
  // The summary counts each failed subtest, but "Ran" does not.
  const failed = tests.filter(({ status }) => status === "failed").length || sum(/^(failures|errors|unexpected \w+)=/);
  const ran = totals.reduce((total, [, count]) => total + Number(count), 0);
  return { counts: { passed: Math.max(0, ran - skipped - failed), failed, skipped }, tests };
};

/** `go test -json` wraps each line of the usual output. */
function unwrapped(line: string): string {
  const output = line.startsWith('{"Time":') && parseJsonObject(line)?.Output;
  return typeof output === "string" ? output.trimEnd() : line;
}

const go: Reader = (lines) => {
  const tests: TestResult[] = [];
  let pending: TestResult[] = [];
  let packages = 0;
  let silent = false;
  for (const line of lines.map(unwrapped)) {
    pending.push(...results([line], /--- (?<status>PASS|FAIL|SKIP): (?<name>\S+) \([\d.]+s\)$/));
    const [, verdict, name] = /^(ok {2}|FAIL|\? {3})\t(\S+)[\t ]/.exec(line) ?? [];
    if (!verdict) continue;
    packages++;
    tests.push(...pending.map((test) => ({ ...test, name: `${name} > ${test.name}` })));
    if (verdict === "FAIL" && !pending.some(({ status }) => status === "failed"))
      tests.push({ name: `${name}`, status: "failed" });
    // Without -v, a package that passes does not say how many tests it ran.
    silent ||= verdict === "ok  " && pending.length === 0 && !line.includes("[no tests to run]");
    pending = [];
  }
  return packages === 0 || (silent && tests.length === 0) ? undefined : reportOf(tests);
};

const cargo = withSummary(/^test result: \w+\. \d+ passed; \d+ failed; \d+ ignored/, (lines) =>
  results(lines, /^test (?<name>.+?)(?: - should panic)? \.\.\. (?<status>ok|FAILED|ignored)\b/).map((test) => ({
    ...test,
    // A doc test's name holds its line, which moves.
    name: test.name.replace(/^\S+ - (.*?) ?\(line \d+\).*$/, "example of $1"),
  })),
);

export const RUNNERS: Reader[] = [nodeSpec, vitest, jest, mocha, pytest, unittest, go, cargo];
