// Reads a unified diff into numbered lines.
import type { DiffWithRoles } from "../../src/protocol/api.js";
import type { Diff, FileChange } from "../../src/protocol/task.js";

export interface Line {
  kind: "added" | "removed" | "same" | "hunk" | "remark";
  text: string;
  old?: number;
  new?: number;
}

/** In the order in which a change is shown. */
export const ROLES = { code: "Code", check: "Check definitions", test: "Tests", generated: "Generated" };

export interface FileDiff extends FileChange {
  role: keyof typeof ROLES;
  lines: Line[];
}

const KINDS: Record<string, Line["kind"]> = { "+": "added", "-": "removed", " ": "same" };

/** By their names: lockfiles, minified code, source maps and the output of code generators. */
const GENERATED =
  /(?:[.-]lock(?:b|\.json|\.yaml|file)?|(?:^|\/)(?:go\.sum|npm-shrinkwrap\.json)|\.min\.(?:js|css)|\.(?:js|css)\.map|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?|[._]generated\.\w+)$/;

const fingerprints = new WeakMap<FileDiff, string>();

/** Differs when the file's part of the diff does. The hash is FNV-1a. */
export function fingerprint(file: FileDiff): string {
  const known = fingerprints.get(file);
  if (known) return known;
  let hash = 0x811c9dc5;
  for (const { kind, text } of file.lines)
    for (const char of `${kind} ${text}\n`) hash = Math.imul(hash ^ (char.codePointAt(0) ?? 0), 0x01000193);
  const made = `${file.lines.length} ${hash} ${file.path}`;
  fingerprints.set(file, made);
  return made;
}

/** The lines of one file's part of a patch. Of its header only a change of mode remains. */
export function linesOf(patch: string): Line[] {
  const lines: Line[] = [];
  let next: { old: number; new: number } | undefined;
  for (const text of patch.split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(text);
    const kind = KINDS[text.charAt(0)];
    if (hunk) {
      next = { old: Number(hunk[1]), new: Number(hunk[2]) };
      lines.push({ kind: "hunk", text });
    } else if (next && kind) {
      const old = kind === "added" ? undefined : next.old++;
      lines.push({ kind, text: text.slice(1), old, new: kind === "removed" ? undefined : next.new++ });
    } else if (next ? text !== "" : /^(old mode|new mode|new file mode (?!100644))/.test(text)) {
      lines.push({ kind: "remark", text: text.replace(/^\\ /, "") });
    }
  }
  // A carriage return on every line is how the file ends its lines. On some lines only, it is part of the change.
  const code = lines.filter((line) => line.old ?? line.new);
  const unended = lines.some((line) => line.text.startsWith("No newline") && line.kind === "remark") ? 1 : 0;
  if (code.filter((line) => !line.text.endsWith("\r")).length <= Math.min(unended, code.length - 1)) {
    for (const line of code) line.text = line.text.replace(/\r$/, "");
  }
  return lines;
}

/** Git lists files and writes their patches in one order, so no quoted name has to be read. */
export function filesOf({ files, patch, roles }: Diff & Partial<DiffWithRoles>): FileDiff[] {
  const parts: Line[][] = [];
  let lastHeader = "";
  for (const part of patch.split(/(?<=\n)(?=diff --git )/)) {
    const header = part.slice(0, part.indexOf("\n"));
    // A file that becomes a link has two patches under one header.
    parts.push(header === lastHeader ? (parts.pop() ?? []).concat(linesOf(part)) : linesOf(part));
    lastHeader = header;
  }
  const [tests, checks] = [new Set(roles?.test), new Set(roles?.check)];
  const roleOf = (path: string): FileDiff["role"] =>
    checks.has(path) ? "check" : GENERATED.test(path) ? "generated" : tests.has(path) ? "test" : "code";
  const order = Object.keys(ROLES);
  return files
    .map((file, index) => ({ ...file, role: roleOf(file.path), lines: parts[index] ?? [] }))
    .sort((a, b) => order.indexOf(a.role) - order.indexOf(b.role));
}

/** The changed lines that adjoin each of these lines of the new file. */
export function hunksAt(lines: Line[], numbers: Set<number | undefined>): Set<Line> {
  const found = new Set<Line>();
  let run: Line[] = [];
  const end = (next?: Line): void => {
    // A hunk that only removes is named by the line after it.
    const named = run.some(({ kind }) => kind === "added") ? run : [next];
    if (named.some((line) => line?.new !== undefined && numbers.has(line.new))) for (const line of run) found.add(line);
    run = [];
  };
  for (const line of lines) {
    if (line.kind === "added" || line.kind === "removed") run.push(line);
    else if (line.kind !== "remark") end(line);
  }
  end();
  return found;
}
