// Runs the tests of one solution on the code of another.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Check } from "../protocol/settings.js";
import { Change, hunksOf, type Source } from "./change.js";
import { Experiments, type Failure } from "./experiments.js";
import { declaredName } from "./findings.js";
import { type Lab, type LabOptions, withLab } from "./lab.js";
import { isManifest } from "./manifests.js";
import { dependencyFoldersIn } from "./not-in-commit.js";

interface Solution {
  base: string;
  commit: string;
}

export interface RivalRequest extends LabOptions {
  commit: string;
  rivals: Solution[];
  /** A name that it mentions is one that every solution must have. */
  prompt: string;
  checks: Check[];
  /** The patterns of `proof.tests`. */
  tests: string[];
  /** With no set-up, it lends its dependency folders. */
  worktree: string;
}

/** A failure counts only if it shows this often, so that a flaky test decides nothing. */
const RUNS = 2;
const DECLARATIONS = [
  /\b(?:function\*?|class|def|fn|func|struct|enum|interface|trait)\s+(?:\([^)]*\)\s*)?(\w+)/g,
  /^(?:export\s+|pub\s+)?(?:const|let|var|type|static)\s+(\w+)/g,
  /\bexports\.(\w+)\s*=/g,
  /^(\w+)\s*=/g,
  /^\s+(?:(?:public|static|async|get)\s+)*(?!(?:if|for|while|switch|catch)\b)(\w+)\([^)]*\)[^;={]*\{/g,
];
const DEPENDENCY = /^\s*"?([@a-z][\w./-]*)(?:": "[\^~>\d]|": "\w+:|\s*[<>~=]=|\s*= ["{]|",?\s*$|\s*$)/i;
const NEXT_TEST = /\n\s*(?:(?:test|it|describe)[.(]|(?:async )?def test|func Test|#\[test\]|@Test\b)/;

const wordsOf = (text: string): Set<string> => new Set(text.match(/\w+/g));
const stemOf = (path: string): string => basename(path).replace(/\..*/, "");
const addedLines = (source: Source): string[] => hunksOf(source).flatMap(({ added }) => added);

/** The packages that a manifest or a list of requirements gains. */
function dependenciesAddedTo(source: Source): string[] {
  if (!isManifest(source.path) && !/requirements[^/]*\.txt$/.test(source.path)) return [];
  const known = new Set(source.before?.match(/[@\w][\w./-]*/g));
  return addedLines(source).flatMap((line) => {
    const name = DEPENDENCY.exec(line)?.[1];
    return name && !known.has(name) ? name : [];
  });
}

/** The modules, packages and declarations that the change brings. */
function namesIntroducedBy({ code, files }: Change): string[] {
  const modules = files.filter(({ role, old }) => role === "code" && !old).map(({ path }) => stemOf(path));
  const declared = code.flatMap((source) => {
    const known = wordsOf(source.before ?? "");
    const matches = addedLines(source).flatMap((line) => DECLARATIONS.flatMap((each) => [...line.matchAll(each)]));
    return matches.flatMap(([, name = ""]) => (known.has(name) ? [] : name));
  });
  return [...modules, ...code.flatMap(dependenciesAddedTo), ...declared].filter(Boolean);
}

/** The source of a test, or of all changed tests where it cannot be told apart, as when a file does not load. */
function sourceOf(test: string, sources: Source[]): string {
  const name = declaredName(test);
  for (const { after = "" } of sources) {
    const at = [`"${name}"`, `'${name}'`, `\`${name}\``, ` ${name}(`].map((text) => after.indexOf(text));
    const start = at.find((index) => index >= 0);
    if (start !== undefined) return after.slice(start).split(NEXT_TEST)[0] ?? "";
  }
  return sources.map(({ after }) => after).join("\n");
}

function usesAny(source: string, names: string[]): boolean {
  const words = wordsOf(source);
  return names.some((name) => (/^\w+$/.test(name) ? words.has(name) : source.includes(name)));
}

const namesIn = (failures: Failure[]): string[] =>
  failures.flatMap(({ command, tests }) => (tests.length > 0 ? tests : [command]));

async function failuresByRival(request: RivalRequest, lab: Lab): Promise<string[][]> {
  const { checks, worktree, workspace } = request;
  const commands = checks.map(({ command }) => command);
  const read = ({ base, commit }: Solution): Promise<Change> =>
    Change.read(lab.checkout, base, commit, commands, request.tests);
  const folders = workspace.setup || !existsSync(worktree) ? [] : await dependencyFoldersIn(worktree);
  if (folders.length > 0) await lab.borrow(worktree, folders);

  const experiments = new Experiments(lab, checks, request.base);
  const own = await read(request);
  const code = await own.newCode({ tests: true });
  const ownText = [request.prompt, ...own.code.flatMap(({ path, after }) => (after ? [path, after] : []))].join("\n");
  const failed: string[][] = [];
  for (const solution of request.rivals) {
    const rival = await read(solution);
    const tests = rival.files.filter(({ role }) => role === "test");
    const tree = await lab.checkout.derive(code, new Map(tests.map(({ path, now }) => [path, now])));
    const failing = tree === code ? [] : namesIn(await experiments.failures(tree, "a rival's tests", RUNS));
    const foreign = namesIntroducedBy(rival).filter((name) => !usesAny(ownText, [name]));
    const applicable = failing.filter((test) => !usesAny(sourceOf(test, tests), foreign));
    const anyway = applicable.length > 0 ? namesIn(await experiments.failures(code, "the base's tests", 1)) : [];
    failed.push(applicable.filter((test) => !anyway.includes(test)));
  }
  return failed;
}

/** For each rival, those of its tests that the commit fails. A test that uses a name which only the rival has is left out. */
export function failedRivalTests(request: RivalRequest): Promise<string[][]> {
  return withLab(request, (lab) => failuresByRival(request, lab));
}
