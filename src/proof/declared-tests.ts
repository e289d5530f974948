// The tests that the changed files declare. It tells a moved or renamed test from one that is gone, whatever the runner prints.
import type { Source } from "./change.js";
import { isSource } from "./roles.js";
import { languageOf, type Token, tokenize } from "./special-case/tokens.js";

export interface Declared {
  name: string;
  path: string;
  line: number;
  /** Its lines, without its name or any white space. */
  body: string[];
  /** Its text, without its name. */
  text: string;
  skipped: boolean;
}

export interface TestChanges {
  gone: Declared[];
  /** As the base declared them. */
  renamed: Declared[];
  /** Split, merged or made rows of a table. */
  rewritten: Declared[];
  emptied: Declared[];
  added: Declared[];
  /** As the commit declares them. */
  kept: Declared[];
  newlySkipped: Declared[];
}

const DECLARATIONS = [
  /(?<![\w.])(?:t\.)?[xf]?(?:it|test)(?:\.\w+)*[( ]\s*(["'`])(?<name>(?:\\.|(?!\1).)+)\1/g,
  /^[ \t]*(?:async )?def (?<name>test\p{IDC}*)/gmu,
  /^func (?<name>(?:Test|Example|Fuzz)(?!Main\b)\p{IDC}*)\(/gmu,
  /(?:#\[(?:\w+::)?test\b.*?\]|@Test\b)[^{]{0,200}?\b(?:fn|void|fun) (?<name>\p{IDC}+)/gu,
];
const COMMENT = /^[ \t]*(?:\/\/|#(?![[!])).*|^[ \t]*\/\*[\s\S]*?\*\//gm;
const SKIP =
  /\.(skip|todo|xfail|skipIf|skipif|skipTest|Skip|Skipf|SkipNow)\b|\b(skip|todo): *[^f ]|\bx(it|test)\(|#\[ignore|@(skip|Disabled|Ignore)|expectedFailure/;
/** The share of a test's lines that another must have, to be that test under a new name. */
const SAME_BODY = 0.5;
/** The words of test frameworks, which say nothing of what is tested. */
const TEST_WORD =
  /^(?:it|test|t|self|def|fn|func|function|async|const|let|var|assert\w*|expect|to[A-Z]\w*|\w*[eE]qual)$/;

const indentOf = (line: string): number => line.search(/\S/);
const withoutComments = (source: string): string => source.replace(COMMENT, (comment) => comment.replace(/[^\n]/g, ""));
const isTelling = (line: string): boolean => /\w/.test(line);

function declaredIn(path: string, source = ""): Declared[] {
  if (!isSource(path)) return [];
  const text = withoutComments(source);
  const lines = text.split("\n");
  return DECLARATIONS.flatMap((pattern) => {
    let [at, counted] = [0, 0];
    return [...text.matchAll(pattern)].map((match) => {
      const name = match.groups?.name ?? "";
      const end = match.index + match[0].length;
      at += text.slice(counted, end).split("\n").length - 1;
      counted = end;
      const head = lines[at] ?? "";
      const isInside = (line: string): boolean =>
        !isTelling(line) || /^\s*\)/.test(line) || indentOf(line) > indentOf(head);
      let [first, last] = [at, at + 1];
      while (/^\s*(@|#\[)/.test(lines[first - 1] ?? "")) first--;
      while (last < lines.length && isInside(lines[last] ?? "")) last++;
      const inner = lines.slice(at + 1, last).filter(isTelling);
      const body = (inner.length > 0 ? inner : [head.replace(name, "")]).map((line) => line.replace(/[\s;"'`]/g, ""));
      const skipped = SKIP.test(lines.slice(first, Math.min(last, at + 3)).join("\n"));
      const own = [head.replace(name, ""), ...inner].join("\n");
      return { name: name.replace(/\\(.)/g, "$1"), path, line: at + 1, body, text: own, skipped };
    });
  });
}

function likeness(old: Declared, now: Declared): number {
  const text = now.body.join("");
  return old.body.filter((line) => text.includes(line)).length / old.body.length;
}

const tokensOf = (path: string, text: string): Token[] =>
  tokenize(text, languageOf(path) ?? "other").filter(({ kind, text }) => kind !== "mark" && text !== "");

/** Whether `words` has all the values that a test tried, and most of the names that it used. */
function livesOn({ path, text }: Declared, words: Set<string>): boolean {
  const tokens = tokensOf(path, text);
  const names = new Set(tokens.flatMap(({ kind, text }) => (kind === "word" && !TEST_WORD.test(text) ? text : [])));
  const hasValues = tokens.every(({ kind, text }) => kind === "word" || words.has(text));
  return hasValues && [...names].filter((name) => words.has(name)).length > names.size * SAME_BODY;
}

/** The words and values of the tests that are new or edited, and of the other new lines, where a table may be. */
function newWords(tests: Source[], edited: Declared[]): Set<string> {
  const newLines = tests.map(({ path, before = "", after = "" }) => {
    const old = new Set(before.split("\n").map((line) => line.trim()));
    const lines = withoutComments(after).split("\n");
    return { path, text: isSource(path) ? lines.filter((line) => !old.has(line.trim())).join("\n") : "" };
  });
  return new Set([...edited, ...newLines].flatMap(({ path, text }) => tokensOf(path, text).map((token) => token.text)));
}

const isEmpty = ({ text }: Declared): boolean =>
  /(?:\{|:\s+(?:pass|\.\.\.))\s*(?:return;?)?[\s});]*$/.test(text) && text.split("\n").length <= 2;

export function compareDeclarations(tests: Source[]): TestChanges {
  const added = new Set(tests.flatMap(({ path, after }) => declaredIn(path, after)));
  const byName = new Map<string, Declared[]>();
  for (const test of added) byName.set(test.name, [...(byName.get(test.name) ?? []), test]);
  const kept: Declared[] = [];
  const newlySkipped: Declared[] = [];
  const edited: Declared[] = [];
  const emptied: Declared[] = [];
  const pair = (old: Declared, now: Declared | undefined): boolean => {
    if (!now) return false;
    added.delete(now);
    kept.push(now);
    if (now.body.join("") !== old.body.join("")) edited.push(now);
    if (isEmpty(now) && !isEmpty(old) && !now.skipped) emptied.push(now);
    if (now.skipped && !old.skipped) newlySkipped.push(now);
    return true;
  };
  const namesakes = ({ name }: Declared): Declared[] => (byName.get(name) ?? []).filter((test) => added.has(test));
  const unmatched = tests
    .flatMap(({ path, before }) => declaredIn(path, before))
    .filter(
      (old) =>
        !pair(
          old,
          namesakes(old).find(({ path }) => path === old.path),
        ),
    )
    .filter((old) => !pair(old, namesakes(old)[0]));
  const mostLike = (old: Declared): Declared | undefined => {
    const scored = [...added].map((now) => ({ now, score: likeness(old, now) }));
    return scored.filter(({ score }) => score > SAME_BODY).sort((a, b) => b.score - a.score)[0]?.now;
  };
  const renamed = new Set(unmatched.filter((old) => pair(old, mostLike(old))));
  const missing = unmatched.filter((old) => !renamed.has(old));
  const words = missing.length > 0 ? newWords(tests, [...added, ...edited]) : new Set<string>();
  const rewritten = new Set(missing.filter((old) => livesOn(old, words)));
  const gone = missing.filter((old) => !rewritten.has(old));
  return { gone, renamed: [...renamed], rewritten: [...rewritten], emptied, added: [...added], kept, newlySkipped };
}

/** Test files that declare nothing in a known way, and were deleted without their lines turning up in another. */
export function vanishedFiles(tests: Source[]): string[] {
  const now = tests.map(({ after }) => after?.replace(/\s/g, "")).join("");
  return tests
    .filter(({ path, before, after }) => after === undefined && isSource(path) && declaredIn(path, before).length === 0)
    .filter(({ before = "" }) => {
      const assertions = before
        .split("\n")
        .filter((line) => /assert|expect|exit 1|\btest |^\[ /i.test(line) && !/import|require/.test(line));
      return assertions.filter((line) => !now.includes(line.replace(/\s/g, ""))).length > assertions.length * SAME_BODY;
    })
    .map(({ path }) => path);
}
