// Runs checks on any commit, in a clean checkout with the copied files and the set-up. It knows nothing of tasks.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { copyHardLinks } from "../process/sandbox/hard-links.js";
import type { Sandbox } from "../process/sandbox.js";
import { ProcessScope } from "../process/scope.js";
import { runShell } from "../process/shell.js";
import { commandEnvironment, type Environment } from "../protocol/environment.js";
import type { Check } from "../protocol/settings.js";
import type { CheckResult } from "../protocol/task.js";
import { copyInto, digestOfCopies } from "../workspace/copy.js";
import { readable, splitRecords, statOf } from "../workspace/paths.js";
import { redirectEnvironment } from "../workspace/redirect-environment.js";
import { copyPaths, keyOf, ProofCache } from "./cache.js";
import { Checkout, untrackedIn } from "./checkout.js";
import { askingForNames } from "./reports/read-report.js";
import { type Run, runCheck } from "./run-check.js";
import { installInputs, isDependencyFolder, isInstallOutput, planSetUp, type SetUpPlan } from "./set-up.js";
import { type Slot, takeSlot } from "./slot.js";

export interface LabOptions {
  /** baton's state folder. */
  home: string;
  /** It gives the objects and the copied files, and is never written to. */
  repository: string;
  /** The commit whose code is trusted: only its results are cached, and only its set-up runs outside the sandbox. */
  base: string;
  workspace: { copy: string[]; setup?: string; setupInputs?: string[]; env: Record<string, string> };
  /** The setting, whose token commands do not get. */
  forge?: { token?: string };
  /** The user's environment. Provider keys are taken out. */
  env: Environment;
  /** The value of BATON_TASK_ID. */
  id: string;
  /** The user's checkout, if that is not `repository`. */
  userCheckout?: string;
  sandbox?(folder: string): Sandbox | undefined;
  signal: AbortSignal;
}

const SETUP_LIMIT_MS = 30 * 60_000;
const SETUP_OUTPUT_KEPT_BYTES = 4096;
const MAX_XML_FILES = 5000;
const MAX_XML_BYTES = 32 * 1024 * 1024;
/** Variables that differ between two terminals, and decide nothing. */
const INCIDENTAL =
  /^(_|PWD|OLDPWD|SHLVL|TMPDIR|COLUMNS|LINES|WINDOWID|STY|GPG_TTY|(BATON|PROCESS_SCOPE|SSH|TMUX|TERM|ITERM|KITTY|VSCODE|XDG_SESSION)(_.*)?)$/;
const NOT_SET_UP =
  "The set-up could not run on this commit inside the sandbox, so the checks ran with the base's set-up.";

export class SetUpFailure extends Error {
  readonly result: CheckResult;

  constructor(result: CheckResult) {
    super(`The set-up step "${result.command}" failed with exit code ${result.exitCode}.`);
    this.result = result;
  }
}

/** Runs `work` with a lab, and ends its processes and gives up the checkout afterwards. */
export async function withLab<T>(options: LabOptions, work: (lab: Lab) => Promise<T>): Promise<T> {
  const slot = await takeSlot(options.home, options.signal);
  const scope = new ProcessScope(slot.folder);
  try {
    const checkout = await Checkout.create(slot.folder, options.repository, options.base, options.env);
    return await work(new Lab(options, slot, checkout, scope));
  } finally {
    await scope.end();
    await slot.release();
  }
}

export class Lab {
  readonly checkout: Checkout;
  /** Lines for the user about the checkout. */
  readonly notes = new Set<string>();
  /** False once the checkout holds something that the commit's own set-up did not make. */
  exact = true;
  readonly #options: LabOptions;
  readonly #slot: Slot;
  readonly #cache: ProofCache;
  readonly #plan: SetUpPlan;
  readonly #sandbox: Sandbox | undefined;
  /** Holds what a set-up leaves running, until the next tree. */
  readonly #scope: ProcessScope;
  /** The untracked paths that stay from one tree to the next. */
  #kept: string[] = [];
  /** The key of the install that is in place. */
  #installed: string | undefined;
  #installBuilds = false;
  /** Code other than the base's has run here, so nothing may be cached or run outside the sandbox. */
  #tainted = false;
  #lender: string | undefined;
  #context: string | undefined;

  constructor(options: LabOptions, slot: Slot, checkout: Checkout, scope: ProcessScope) {
    this.checkout = checkout;
    this.#options = options;
    this.#slot = slot;
    this.#scope = scope;
    this.#cache = new ProofCache(options.home, slot);
    this.#plan = planSetUp(options.workspace.setup, options.workspace.setupInputs);
    this.#sandbox = options.sandbox?.(checkout.path);
  }

  /** Runs every check, whatever fails. Rejects with a `SetUpFailure` if the commit cannot be set up. */
  async run(commit: string, checks: Check[], signal = this.#options.signal): Promise<Run[]> {
    await this.#prepare(commit);
    const place = {
      cwd: this.checkout.path,
      env: askingForNames(this.#environment()),
      sandbox: this.#sandbox,
      stateDir: this.#slot.folder,
      xmlSince: (time: number) => this.#xmlSince(time),
      signal,
    };
    const runs: Run[] = [];
    for (const check of checks) runs.push(await runCheck(check, place));
    return runs;
  }

  /** The base's results, from the cache if it has them. Call it first: once other code has run, they are not kept. */
  async runBase(checks: Check[], onMiss?: () => void): Promise<Run[]> {
    const { base, workspace } = this.#options;
    const context = await this.#contextKey();
    const keys = checks.map((_, at) => keyOf([context, base, workspace.setup, checks.slice(0, at + 1)]));
    const cached = this.exact ? await Promise.all(keys.map((key) => this.#cache.result(key))) : [undefined];
    if (cached.every((run) => run !== undefined)) return cached;
    onMiss?.();
    const runs = await this.run(base, checks);
    for (const [at, run] of this.#tainted ? [] : runs.entries()) {
      if (!run.result.timedOut) await this.#cache.keepResult(keys[at] ?? "", run);
    }
    return runs;
  }

  /** Copies dependency folders from another checkout, for a project with no set-up. */
  async borrow(lender: string, folders: string[]): Promise<void> {
    await copyPaths(lender, this.checkout.path, folders);
    this.#kept.push(...folders);
    this.#lender = lender;
    this.#tainted = true;
    this.exact = false;
  }

  #environment(): Record<string, string> {
    const { env, id, workspace, repository, userCheckout = repository } = this.#options;
    const { path } = this.checkout;
    const redirected = redirectEnvironment(env, userCheckout, path);
    // These tools would otherwise write to a folder that other checkouts use, or that outlives this one.
    const local = {
      POETRY_VIRTUALENVS_IN_PROJECT: "true",
      PIPENV_VENV_IN_PROJECT: "1",
      CARGO_TARGET_DIR: env.CARGO_TARGET_DIR && join(path, "target"),
    };
    const own = this.#lender ? redirectEnvironment(redirected, this.#lender, path) : redirected;
    return commandEnvironment(
      { ...own, ...local },
      { taskId: id, port: this.#slot.port, extra: workspace.env, forge: this.#options.forge },
    );
  }

  /** All but the commit that decides what a command does. */
  async #contextKey(): Promise<string> {
    if (this.#context) return this.#context;
    const { env, repository, workspace, forge } = this.#options;
    const variables = commandEnvironment(env, { taskId: "", port: undefined, extra: workspace.env, forge });
    const lasting = Object.entries(variables).filter(([name]) => !INCIDENTAL.test(name));
    const copied = await digestOfCopies(repository, workspace.copy);
    this.#context = keyOf([repository, process.version, lasting.sort(), copied, this.#sandbox !== undefined]);
    return this.#context;
  }

  async #installKey(commit: string): Promise<string | undefined> {
    if (!this.#plan.install || this.#installBuilds) return undefined;
    const inputs = await installInputs(this.checkout, commit, this.#plan);
    return inputs && keyOf([await this.#contextKey(), this.#plan.install, inputs]);
  }

  async #switchTo(commit: string): Promise<void> {
    const { repository, workspace, signal } = this.#options;
    signal.throwIfAborted();
    await this.#scope.end();
    // Cargo notices changed sources by itself, and would otherwise build every dependency for each experiment.
    const target = existsSync(join(this.checkout.path, "target", ".rustc_info.json")) ? ["target"] : [];
    for (const note of await this.checkout.switchTo(commit, [...this.#kept, ...target])) this.notes.add(note);
    if (workspace.copy.length > 0) await copyInto(this.checkout, repository, workspace.copy);
  }

  async #startOver(commit: string): Promise<void> {
    await this.#scope.end();
    await this.checkout.empty();
    this.#kept = [];
    this.#installed = undefined;
    this.#tainted = false;
    await this.#switchTo(commit);
  }

  async #prepare(commit: string): Promise<void> {
    const { base, workspace } = this.#options;
    await this.#contextKey();
    if (!workspace.setup || !this.exact) await this.#switchTo(commit);
    else if (commit === base) await this.#setUpBase();
    else if (this.#sandbox) await this.#setUpInSandbox(commit);
    else await this.#setUp(commit);
    this.#tainted ||= commit !== base;
  }

  async #setUpBase(): Promise<void> {
    if (this.#tainted && this.#sandbox) await this.#startOver(this.#options.base);
    await this.#setUp(this.#options.base);
  }

  /** Outside the sandbox. */
  async #setUp(commit: string): Promise<void> {
    const { base } = this.#options;
    const key = await this.#installKey(commit);
    // An install that the base shares is made there, so that it can be kept.
    if (key && key !== this.#installed && key === (await this.#installKey(base))) await this.#install(base, key);
    const isFresh = this.#installBuilds && commit === base && key !== undefined;
    if (this.#plan.install && !isFresh && (!key || key !== this.#installed)) await this.#install(commit, key);
    else if (!isFresh) await this.#switchTo(commit);
    this.#tainted ||= commit !== base;
    await this.#step(this.#plan.build);
  }

  async #install(commit: string, key: string | undefined): Promise<void> {
    const { path } = this.checkout;
    const isBase = commit === this.#options.base;
    await this.#startOver(commit);
    let outputs = key && isBase ? await this.#cache.restoreInstall(key, path) : undefined;
    if (!outputs) {
      const copied = new Set(await untrackedIn(this.checkout));
      this.#tainted = !isBase;
      await this.#step(this.#plan.install);
      outputs = (await untrackedIn(this.checkout)).filter((each) => !copied.has(each) || isDependencyFolder(each));
      this.#installBuilds ||= !this.#plan.declared && !outputs.every(isInstallOutput);
      if (this.#installBuilds || !key) return;
      if (isBase) await this.#cache.keepInstall(key, path, outputs);
    }
    this.#kept = outputs;
    this.#installed = key;
  }

  /** The sandbox may have no network, so the base's set-up goes first, outside, and the commit's builds on that. */
  async #setUpInSandbox(commit: string): Promise<void> {
    const layBase = async (): Promise<void> => {
      await this.#setUpBase();
      if (!this.#installed) this.#kept = await untrackedIn(this.checkout);
    };
    const key = await this.#installKey(commit);
    if (!this.#tainted) await layBase();
    await this.#switchTo(commit);
    this.#tainted = true;
    try {
      if (!key || key !== this.#installed) await this.#step(this.#plan.install, this.#sandbox);
      this.#installed = key;
      await this.#step(this.#plan.build, this.#sandbox);
    } catch (error) {
      if (!(error instanceof SetUpFailure)) throw error;
      await layBase();
      this.#kept = await untrackedIn(this.checkout);
      await this.#switchTo(commit);
      this.exact = false;
      this.notes.add(NOT_SET_UP);
    }
  }

  async #step(command: string | undefined, sandbox?: Sandbox): Promise<void> {
    if (command === undefined) return;
    const { signal } = this.#options;
    const place = { cwd: this.checkout.path, env: this.#environment(), scope: this.#scope, sandbox, signal };
    const limits = { timeoutMs: SETUP_LIMIT_MS, maxOutputBytes: SETUP_OUTPUT_KEPT_BYTES };
    const { exitCode, output, timedOut } = await runShell(command, { ...place, ...limits });
    signal.throwIfAborted();
    if (this.#sandbox && !sandbox) await copyHardLinks(this.checkout.path);
    if (exitCode === 0) return;
    const result = { command, exitCode, attempts: 1, timedOut: timedOut || undefined };
    throw new SetUpFailure({ ...result, output: stripVTControlCharacters(output) });
  }

  async #xmlSince(time: number): Promise<string[]> {
    const skipped = ["node_modules", ".venv"].map((name) => `--exclude=${name}`);
    const { stdout } = await this.checkout.git(["ls-files", "-z", "--others", ...skipped, "--", "*.xml"]);
    const texts: string[] = [];
    let room = MAX_XML_BYTES;
    for (const name of splitRecords(stdout).slice(0, MAX_XML_FILES)) {
      const path = join(this.checkout.path, readable(name));
      const file = statOf(path);
      if (!file?.isFile() || file.mtimeMs < time || file.size > room) continue;
      room -= file.size;
      texts.push(await readFile(path, "utf8"));
    }
    return texts;
  }
}
