// It only starts tasks, and keeps no state: the daemon and the issues' comments know what has been started.
import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { checkRuleFlags, resolveSettings } from "../../config/resolve.js";
import { tryLock } from "../../daemon/home.js";
import { type CheckoutForge, connectForge } from "../../forge/checkout.js";
import { ForgeError } from "../../forge/forge-error.js";
import { judgeLabelled, startedByLabel } from "../../forge/labelled-issue.js";
import { ruleProblem } from "../../policy/rules.js";
import { formatDuration } from "../../protocol/duration.js";
import { BatonError, messageOf } from "../../protocol/errors.js";
import { pollMs } from "../../protocol/forge-setting.js";
import { holdsItsIssue, isForIssue } from "../../protocol/issue.js";
import type { Settings } from "../../protocol/settings.js";
import type { Task } from "../../protocol/task.js";
import { repositoryRoot } from "../../workspace/repository.js";
import type { TaskOptions } from "../create-task.js";
import { colors, note, print } from "../output.js";
import { warn } from "../report-task.js";
import { safeJson } from "../safe-text.js";
import { batonHome, openClient } from "../session.js";
import { oneLine } from "../view/text.js";

type WatchOptions = Omit<TaskOptions, "file" | "image" | "issue"> & { label?: string; once?: boolean };

const LOCK_RETRY_MS = 100;

const failsWith = (error: unknown, ...problems: ForgeError["problem"][]): error is ForgeError =>
  error instanceof ForgeError && problems.includes(error.problem);

class Watcher {
  readonly #client = openClient();
  readonly #repository: string;
  readonly #options: WatchOptions;
  #settings: Settings;
  #connection: CheckoutForge | undefined;
  #daemonPid: number | undefined;
  /** The last warning about each issue, and under 0 about the whole, so that none is repeated at every look. */
  readonly #warned = new Map<number, string>();

  constructor(repository: string, settings: Settings, options: WatchOptions) {
    this.#repository = repository;
    this.#settings = settings;
    this.#options = options;
  }

  get #label(): string {
    return this.#options.label ?? "baton";
  }

  /** It ends only if its first look finds a fault that waiting cannot cure. */
  async forEver(): Promise<never> {
    for (let first = true; ; first = false) {
      let waitMs = 0;
      try {
        await this.look();
        if (first || this.#warned.delete(0))
          note(
            colors.dim(
              `Watching for the label "${this.#label}", every ${formatDuration(pollMs(this.#settings.forge))}.`,
            ),
          );
      } catch (error) {
        if (first && !(error instanceof BatonError && error.code === "unreachable") && !failsWith(error, "rate_limit"))
          throw error;
        if (error instanceof ForgeError) waitMs = error.waitMs ?? 0;
        // The log-in of gh may be renewed meanwhile.
        if (failsWith(error, "token")) this.#connection = undefined;
        this.#warn(0, `${messageOf(error)} baton keeps trying.`);
      }
      await pause(Math.max(waitMs, pollMs(this.#settings.forge)));
    }
  }

  /** Says whether every issue could be dealt with. */
  async look(): Promise<boolean> {
    await this.#reviveDaemon();
    const settings = await resolveSettings({ home: batonHome(), repository: this.#repository, flags: {} });
    const place = ({ forge, remote }: Settings): string => JSON.stringify([forge, remote]);
    if (place(settings) !== place(this.#settings)) this.#connection = undefined;
    this.#settings = settings;
    this.#connection ??= await connectForge({ repository: this.#repository, settings, env: process.env });
    const { url, repository } = this.#connection.access;
    // The watchers of one machine take turns, because a forge cannot refuse the second of two equal comments.
    const name = `watch-${createHash("sha256").update(`${url}/${repository}`).digest("hex").slice(0, 12)}.lock`;
    for (; ; await pause(LOCK_RETRY_MS)) {
      const release = tryLock(batonHome(), name);
      if (release) return this.#startTasks(this.#connection).finally(release);
    }
  }

  /** Asking starts a daemon that has died. A new one needs the keys and the token of this environment again. */
  async #reviveDaemon(): Promise<void> {
    const { pid, mode } = await this.#client.status();
    if (pid === this.#daemonPid || mode === "fleet") return;
    for (const task of await this.#client.tasks({ live: true }))
      if (startedByLabel(task) && task.repository === this.#repository)
        await this.#client.wait(task.id, { timeoutMs: 0 });
    this.#daemonPid = pid;
  }

  async #startTasks({ forge, remote }: CheckoutForge): Promise<boolean> {
    const issues = await forge.issues(this.#label);
    const atWork = issues.length > 0 ? (await this.#client.tasks({ live: true })).filter(holdsItsIssue) : [];
    let all: Promise<Task[]> | undefined;
    let start: Promise<{ base: string; target: string }> | undefined;
    const tasksOf = async (issue: { url: string }): Promise<Task[]> => {
      all ??= this.#client.tasks();
      return (await all).filter((task) => isForIssue(task, issue));
    };
    const watching = { forge, label: this.#label, trusted: this.#settings.forge?.trusted, tasksOf };
    // Trust was given once, at the start. It must not extend to what the file becomes later.
    const { label: _label, once: _once, json: _json, trust: _trust, scenario, ...flags } = this.#options;
    let allWell = true;
    for (const { number } of issues.filter((issue) => !atWork.some((task) => isForIssue(task, issue)))) {
      try {
        const verdict = await judgeLabelled(watching, number);
        if (verdict && "held" in verdict) this.#warn(number, `Issue ${number} gets no task. ${verdict.held}`);
        else if (verdict) {
          start ??= this.#startingPoint(remote);
          const request = { ...flags, ...verdict, ...(await start), scenario: scenario && resolve(scenario) };
          this.#report(await this.#client.dispatch({ ...request, repository: this.#repository }));
        }
      } catch (error) {
        if (failsWith(error, "rate_limit", "token")) throw error;
        if (this.#options.once && error instanceof BatonError && error.exitCode === 2 && error.code !== "too_large")
          throw error;
        this.#warn(number, `Issue ${number} has no task yet. ${messageOf(error)}`);
        allWell = false;
      }
    }
    return allWell;
  }

  async #startingPoint(remote: CheckoutForge["remote"]): Promise<{ base: string; target: string }> {
    const name = this.#settings.remote;
    const given = this.#options.base;
    const target = given?.startsWith(`${name}/`)
      ? given.slice(name.length + 1)
      : (given ?? (await remote.defaultBranch()));
    const [base] = target ? await remote.tips(target) : [];
    if (target && base) return { base, target };
    throw new BatonError(
      "usage",
      `${name} has no ${target ? `branch ${target}` : "default branch"}. Name one of its branches with --base.`,
    );
  }

  #report(task: Task): void {
    print(
      this.#options.json
        ? safeJson(task)
        : oneLine(`${task.id} issue ${task.issue?.number}: ${task.prompt.split("\n")[0]}`),
    );
    for (const text of task.notes) warn(text);
  }

  #warn(about: number, text: string): void {
    if (this.#warned.get(about) !== text) warn(text);
    this.#warned.set(about, text);
  }
}

export async function run(_args: string[], options: WatchOptions): Promise<number> {
  checkRuleFlags(options, ruleProblem);
  const repository = await repositoryRoot(process.cwd());
  const settings = await resolveSettings({ home: batonHome(), repository, flags: { trust: options.trust } });
  const watcher = new Watcher(repository, settings, options);
  if (!options.once) return watcher.forEver();
  return (await watcher.look()) ? 0 : 1;
}
