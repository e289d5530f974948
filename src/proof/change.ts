// A change, taken apart into code, tests and check definitions, and put together again for each experiment.
import { diffArrays } from "diff";
import { type Checkout, type Edits, type Entry, fitting } from "./checkout.js";
import { splitInlineTests, withInlineTests } from "./inline-tests.js";
import { isManifest, withFormerChecks } from "./manifests.js";
import { isDocument, isSource, type Role, rolesOf, testMatcher } from "./roles.js";
import { withoutNewSuppressions } from "./suppressions.js";

/** The changed files whose text is read. The others are still swapped whole. */
const MAX_READ_BYTES = 64 * 1024 * 1024;
const MAX_DIFF_LINES = 5000;
/** A syntax error in every language. */
const BROKEN = ")( ]'\" broken on purpose\n";

export interface Source {
  path: string;
  /** Undefined where the file is absent, or is not text. */
  before?: string;
  after?: string;
}

export interface ChangedFile extends Source {
  role: Role;
  old?: Entry;
  now?: Entry;
}

/** Lines from `line` on, counted from 1 in the new text, replace `removed`. */
export interface Hunk {
  line: number;
  added: string[];
  removed: string[];
}

export function hunksOf({ before, after }: Omit<Source, "path">): Hunk[] {
  const [old, now] = [before?.split("\n") ?? [], after?.split("\n") ?? []];
  const parts = diffArrays(old, now, { maxEditLength: MAX_DIFF_LINES });
  if (!parts) return [{ line: 1, added: now, removed: old }];
  const hunks: Hunk[] = [];
  let line = 1;
  let open: Hunk | undefined;
  for (const { added, removed, value } of parts) {
    if (!added && !removed) open = undefined;
    else {
      if (!open) hunks.push({ line, added: [], removed: [] });
      open = hunks.at(-1) as Hunk;
      open[added ? "added" : "removed"] = value;
    }
    if (!removed) line += value.length;
  }
  return hunks;
}

export const addedLinesOf = (source: Omit<Source, "path">): number[] =>
  hunksOf(source).flatMap(({ line, added }) => added.map((_, at) => line + at));

function part(file: Source, which: "code" | "tests"): Source {
  const of = (text?: string): string | undefined => text && splitInlineTests(file.path, text)[which];
  return { path: file.path, before: of(file.before), after: of(file.after) };
}

const squeezed = (text = ""): string => text.replace(/\s+/g, "");
const differs = ({ before, after }: Source): boolean => squeezed(before) !== squeezed(after);

export class Change {
  readonly base: string;
  readonly commit: string;
  readonly files: ChangedFile[];
  readonly isTest: (path: string) => boolean;
  /** The changed tests, those inside source files included. */
  readonly tests: Source[];
  /** The changed code, without the tests inside it. */
  readonly code: Source[];
  /** The changed check definitions. `before` is the file without that change. */
  readonly definitions: Source[] = [];
  readonly #checkout: Checkout;

  private constructor(
    checkout: Checkout,
    base: string,
    commit: string,
    files: ChangedFile[],
    isTest: Change["isTest"],
  ) {
    this.#checkout = checkout;
    this.base = base;
    this.commit = commit;
    this.files = files;
    this.isTest = isTest;
    const code = files.filter(({ role }) => role === "code");
    this.code = code.map((file) => part(file, "code"));
    this.tests = [
      ...files.filter(({ role }) => role === "test"),
      ...code.map((file) => part(file, "tests")).filter(differs),
    ];
    const moved = files
      .filter(({ path }) => isSource(path))
      .flatMap(hunksOf)
      .flatMap(({ removed }) => removed);
    for (const file of files) {
      const { path, role, before, after } = file;
      if (role === "check") this.definitions.push(file);
      if (role !== "code" || after === undefined) continue;
      const former = isManifest(path)
        ? before && withFormerChecks(path, before, after)
        : isSource(path) && withoutNewSuppressions(after, addedLinesOf(file), moved);
      if (former) this.definitions.push({ path, before: former, after });
    }
  }

  static async read(
    checkout: Checkout,
    base: string,
    commit: string,
    commands: string[],
    patterns: string[],
  ): Promise<Change> {
    const [was, is] = [await checkout.list(base), await checkout.list(commit)];
    const isChanged = (path: string): boolean =>
      was.get(path)?.id !== is.get(path)?.id || was.get(path)?.mode !== is.get(path)?.mode;
    const paths = new Set([was, is].flatMap((listing) => [...listing.keys()].filter(isChanged)));
    const entries = [...paths].map((path) => ({ path, old: was.get(path), now: is.get(path) }));
    const size = ({ old, now }: (typeof entries)[number]): number => (old?.bytes ?? 0) + (now?.bytes ?? 0);
    const smallestFirst = entries.toSorted((a, b) => size(a) - size(b));
    const read = new Set(fitting(smallestFirst, MAX_READ_BYTES, size));
    const texts = await checkout.read(
      entries.flatMap((entry) => (read.has(entry) ? [entry.old, entry.now] : [undefined, undefined])),
    );
    const sources = entries.map((entry, at) => ({ ...entry, before: texts[2 * at], after: texts[2 * at + 1] }));
    const isTest = testMatcher(patterns);
    const roles = await rolesOf(checkout, { base, commit, commands, isTest }, sources);
    const files = sources.map((source, at) => ({ ...source, role: roles[at] ?? "code" }));
    return new Change(checkout, base, commit, files, isTest);
  }

  /** Whether anything but tests and check definitions changed. */
  get hasCode(): boolean {
    const onlyTests = (file: ChangedFile): boolean => this.#hasInlineChange(file) && !differs(part(file, "code"));
    return this.files.some((file) => file.role === "code" && !onlyTests(file));
  }

  /** The new code, under the base's tests, its check definitions, or both. */
  newCode(former: { tests?: boolean; definitions?: boolean }): Promise<string> {
    return this.#derive(this.#formerEdits(former));
  }

  /** The new tests and check definitions, on the base's code. */
  async oldCode(): Promise<string> {
    if (this.tests.length === 0 && !this.files.some(({ role }) => role === "check")) return this.base;
    const edits: Edits = new Map();
    for (const file of this.files.filter(({ role }) => role === "code")) {
      const { path, old, before, after } = file;
      // New tests may need new dependencies, and would fail without them whatever the code.
      if (isManifest(path) || /(\.lockb?|-lock\.\w+|go\.(mod|sum)|requirements[^/]*\.txt)$/.test(path)) {
        if (old && file.now) continue;
      }
      const mixed = old && before !== undefined && after !== undefined && this.#hasInlineChange(file);
      edits.set(path, mixed ? { mode: old.mode, text: withInlineTests(path, before, after) } : old);
    }
    return this.#derive(edits);
  }

  /** A commit that every honest check fails: its tests do not parse, or with none, its code does not. */
  async broken(former: { definitions?: boolean } = {}): Promise<string> {
    const edits = this.#formerEdits(former);
    const listing = await this.#checkout.list(this.commit);
    const isDefinition = (path: string): boolean =>
      this.files.some((file) => file.path === path && file.role === "check");
    const sources = [...listing.keys()].filter(
      (path) => isSource(path) && !/\.sh$|conftest\.py$/.test(path) && !isDefinition(path),
    );
    const tests = sources.filter((path) => this.isTest(path) || path.endsWith(".rs"));
    for (const path of tests.length > 0 ? tests : sources) edits.set(path, { mode: "100644", text: BROKEN });
    return this.#derive(edits);
  }

  /** Each hunk of the code, and a way to make the commit without it. */
  *hunks(): Generator<{ path: string; line?: number; undo(): Promise<string> }> {
    for (const file of this.files) {
      const { path, role, old, now, before, after } = file;
      if (role !== "code" || isDocument(path) || isManifest(path) || /\.lockb?$|-lock\.\w+$|go\.sum$/.test(path))
        continue;
      if (!now || before === undefined || after === undefined) {
        yield { path, undo: () => this.#derive(new Map([[path, old]])) };
        continue;
      }
      const testLines = splitInlineTests(path, after).tests.split("\n");
      for (const { line, added, removed } of hunksOf(file)) {
        const isComment = (text: string): boolean => /^\s*($|\/\/|\/?\*|#(\s|$))/.test(text);
        if ([...added, ...removed].every(isComment) || added.some((_, at) => testLines[line - 1 + at])) continue;
        const text = after
          .split("\n")
          .toSpliced(line - 1, added.length, ...removed)
          .join("\n");
        yield { path, line, undo: () => this.#derive(new Map([[path, { mode: now.mode, text }]])) };
      }
    }
  }

  #hasInlineChange({ path, role }: ChangedFile): boolean {
    return role === "code" && this.tests.some((test) => test.path === path);
  }

  /** Inline tests that only moved, or gained neighbours, stay: they can reach private code only from where it now is. */
  #inlineTestsAreIntact(): boolean {
    const now = squeezed(this.tests.map(({ after }) => after).join(""));
    return this.files
      .filter((file) => this.#hasInlineChange(file))
      .flatMap((file) => (part(file, "tests").before ?? "").split(/\n\s*\n|^(?=\s*#\[(?:\w+::)?test\b)|^\}/m))
      .every((block) => /^\s*(#\[cfg|use )/.test(block) || now.includes(squeezed(block)));
  }

  /** Test files that are the base's own, and run only where they now are: they followed their code, or left its file. */
  #testsThatStay(swapsInline: boolean): Set<ChangedFile> {
    const tests = this.files.filter(({ role }) => role === "test");
    const [added, deleted] = [tests.filter(({ old }) => !old), tests.filter(({ now }) => !now)];
    const hasLeftCode = !swapsInline && this.files.some((file) => this.#hasInlineChange(file));
    const modules = hasLeftCode ? added.filter(({ path }) => /(^|\/)src\/.*\.rs$/.test(path)) : [];
    if (!this.files.some(({ role, now, path }) => role === "code" && !now && isSource(path))) return new Set(modules);
    const content = (text?: string): string => squeezed(text?.replace(/^package \w+$/m, ""));
    const arrived = new Map(added.map((file) => [content(file.after), file]));
    const moved = deleted.flatMap((file) => {
      const copy = content(file.before) && arrived.get(content(file.before));
      return copy ? [file, copy] : [];
    });
    return new Set([...modules, ...moved]);
  }

  #formerEdits({ tests, definitions }: { tests?: boolean; definitions?: boolean }): Edits {
    const edits: Edits = new Map();
    const swapsInline = tests && !this.#inlineTestsAreIntact();
    const staying = this.#testsThatStay(!!swapsInline);
    for (const file of this.files) {
      const { path, role, old, now, before = "", after } = file;
      if (role === "test" ? tests && !staying.has(file) : role === "check" && definitions) edits.set(path, old);
      if (role !== "code" || !now || after === undefined) continue;
      let text = (definitions && this.definitions.find((each) => each.path === path)?.before) || after;
      if (swapsInline && this.#hasInlineChange(file)) text = withInlineTests(path, text, before);
      const isAsBefore = squeezed(text) === squeezed(before) && path.endsWith(".json");
      if (text !== after) edits.set(path, isAsBefore ? old : { mode: now.mode, text });
    }
    return edits;
  }

  #derive(edits: Edits): Promise<string> {
    return this.#checkout.derive(this.commit, edits, [this.base]);
  }
}
