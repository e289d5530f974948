import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { BoundedOutput } from "../process/bounded-output.js";
import { sendSignal } from "../process/process-tree.js";
import { searchFolders } from "../process/programs.js";
import { type RawPath, recordSplitter } from "./paths.js";
import { WorkspaceError } from "./workspace-error.js";

export type Environment = Record<string, string | undefined>;

/** A folder with its git directory pinned, so that nothing in the folder can redirect git. */
export interface Pinned {
  path: string;
  gitDir: string;
}

export interface GitOptions {
  input?: string | Buffer;
  /** The user's environment, where it matters: for filters, credentials and hooks. */
  env?: Environment;
  variables?: Environment;
  config?: Record<string, string>;
  /** Runs as the user's own command would, hooks included. */
  asUser?: boolean;
  /** The exit codes besides 0 that are not thrown. */
  allow?: number[] | "any";
  /** Stops git once it has printed this much. */
  cutAtBytes?: number;
  /** Takes each NUL-ended record as it comes, in place of `stdout`, so that a large listing is never held whole. */
  onRecord?: (record: RawPath) => void;
  /** Stops git, and the filters and hooks that it has started. */
  signal?: AbortSignal;
  /** Takes over git's standard input, for a command that answers while it reads. */
  converse?: (child: ChildProcessWithoutNullStreams) => void;
}

export interface GitResult {
  code: number;
  stdout: Buffer;
  /** `stdout` without its last line end. */
  text: string;
  stderr: string;
  /** Something other than baton ended it, so its exit code answers no question. */
  killed: boolean;
}

const TIMEOUT_MS = 30 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const ERROR_KEPT_BYTES = 8 * 1024;
const LAST_OUTPUT_WAIT_MS = 200;
const LOCK_WAITS_MS = [20, 50, 100, 200, 400, 800];
/** The last pattern matches a worktree that another process is still creating. */
const BUSY = /\.lock': File exists|could not lock config file .*: File exists|failed to read .*commondir/;

const OWN_CONFIG = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "",
  "core.quotePath": "false",
  "core.safecrlf": "false",
  "core.ignoreStat": "false",
  "core.splitIndex": "false",
  "core.logAllRefUpdates": "true",
  "color.ui": "false",
  "diff.orderFile": "/dev/null",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "rerere.enabled": "false",
  "submodule.recurse": "false",
  "i18n.commitEncoding": "UTF-8",
};

/** Variables that would point git elsewhere, or change what it reads and prints. */
const REDIRECTING =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|.*OBJECT_DIRECTOR.*|(SHALLOW|GRAFT)_FILE|CONFIG|CONFIG_PARAMETERS|EXTERNAL_DIFF|DIFF_OPTS|.*_PATHSPECS|.*_DATE|TRACE.*)$/;

/** Told to ignore case on a disk that does not, git takes a renamed file for a deleted one. */
function caseSetting(place: string | Pinned): Record<string, string> {
  return typeof place === "string" || existsSync(`${place.path}/.GIT`) ? {} : { "core.ignoreCase": "false" };
}

function environment(place: string | Pinned, options: GitOptions): Environment {
  const env = Object.fromEntries(Object.entries(options.env ?? process.env).filter(([key]) => !REDIRECTING.test(key)));
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  const own: Record<string, string> = options.asUser ? {} : { ...OWN_CONFIG, ...caseSetting(place) };
  for (const [key, value] of Object.entries({ ...own, ...options.config })) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return Object.assign(env, typeof place === "string" ? {} : { GIT_DIR: place.gitDir, GIT_WORK_TREE: place.path }, {
    PATH: searchFolders(env.PATH ?? process.env.PATH).join(delimiter),
    LANGUAGE: "en",
    GIT_CONFIG_COUNT: String(count),
    GIT_OPTIONAL_LOCKS: "0",
    GIT_EDITOR: ":",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
    SSH_ASKPASS_REQUIRE: "never",
    GCM_INTERACTIVE: "never",
    ...options.variables,
  });
}

function notStarted(cwd: string, error: NodeJS.ErrnoException): WorkspaceError {
  if (!existsSync(cwd))
    return new WorkspaceError(
      "usage",
      `The folder ${cwd} does not exist. If a task's checkout has moved, run "baton retarget ID" in the new one.`,
    );
  if (error.code === "ENOENT") return new WorkspaceError("usage", "git is not on PATH. Install git and try again.");
  return new WorkspaceError("refused", `git could not start in ${cwd}: ${error.message}`);
}

function runOnce(cwd: string, args: string[], env: Environment, options: GitOptions): Promise<GitResult> {
  return new Promise<GitResult>((resolve, reject) => {
    // A session of its own leaves it no terminal to prompt on.
    const child = spawn("git", args, { cwd, env, detached: true });
    child.on("error", reject);
    const { pid } = child;
    if (pid === undefined) return;
    const chunks: Buffer[] = [];
    const stderr = new BoundedOutput(ERROR_KEPT_BYTES);
    let bytes = 0;
    let stopped: { code: number; why: string } | undefined;
    const stop = (code: number, why: string): void => {
      if (!stopped && child.exitCode === null) sendSignal(-pid, "SIGTERM");
      stopped ??= { code, why };
    };
    const timer = setTimeout(stop, TIMEOUT_MS, 124, `It was stopped after ${TIMEOUT_MS / 60_000} minutes.`);
    const abort = (): void => stop(130, "It was stopped.");
    options.signal?.addEventListener("abort", abort);
    const settle = (code: number | null): void => {
      clearTimeout(timer);
      options.signal?.removeEventListener("abort", abort);
      const stdout = Buffer.concat(chunks);
      resolve({
        code: stopped?.code ?? code ?? 128,
        stdout,
        get text() {
          return stdout.toString().replace(/\n$/, "");
        },
        stderr: stopped?.why ?? stderr.text().trim(),
        killed: code === null && !stopped,
      });
    };
    const split = options.onRecord && recordSplitter(options.onRecord);
    child.stdout.on("data", (chunk: Buffer) => {
      if (stopped) return;
      if (split) return split(chunk);
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > (options.cutAtBytes ?? Infinity)) stop(0, "");
      else if (bytes > MAX_OUTPUT_BYTES) stop(128, `It printed more than ${MAX_OUTPUT_BYTES} bytes.`);
    });
    child.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
    child.stdin.on("error", () => {});
    if (options.converse) options.converse(child);
    else child.stdin.end(options.input);
    child.once("close", settle);
    // The background child of a hook, a filter or ssh can keep standard error open indefinitely.
    child.once("exit", (code) => {
      const soon = (): unknown => setTimeout(() => setImmediate(settle, code), LAST_OUTPUT_WAIT_MS).unref();
      if (child.stdout.readableEnded || options.asUser) soon();
      else child.stdout.once("end", soon);
    });
  }).catch((error) => Promise.reject(notStarted(cwd, error)));
}

/** Runs git with no prompt, hook or file monitor, and waits a moment for another git's lock. */
export async function git(place: string | Pinned, args: string[], options: GitOptions = {}): Promise<GitResult> {
  const cwd = typeof place === "string" ? place : place.path;
  const env = environment(place, options);
  options.signal?.throwIfAborted();
  let result = await runOnce(cwd, args, env, options);
  for (const waitMs of options.asUser ? [] : LOCK_WAITS_MS) {
    if (result.code === 0 || !BUSY.test(result.stderr)) break;
    await delay(waitMs);
    result = await runOnce(cwd, args, env, options);
  }
  if (result.code !== 0) options.signal?.throwIfAborted();
  if (result.killed) throw new WorkspaceError("refused", `git ${args[0]} was killed in ${cwd}. Try again.`);
  if (result.code === 0 || options.allow === "any" || options.allow?.includes(result.code)) return result;
  throw new WorkspaceError("refused", `git ${args[0]} failed in ${cwd}: ${complaint(result)}`);
}

export function complaint(result: GitResult): string {
  return result.stderr || result.text.slice(0, ERROR_KEPT_BYTES) || `exit code ${result.code}`;
}
