// What the work of one poll has at hand: the task as it now is, its forge, and the ways to record what happens.
import { homedir } from "node:os";
import { commentOnce } from "../forge/comments.js";
import type { Forge, ReviewComment } from "../forge/forge.js";
import { Remote } from "../forge/remote.js";
import { trusts } from "../forge/trust.js";
import type { Environment } from "../protocol/environment.js";
import type { TaskRecord } from "../protocol/record.js";
import type { Reply } from "../protocol/task.js";
import { secretsOf } from "../scenarios/export/export.js";
import { naming } from "../scenarios/export/places.js";
import { REDACTED, Secrets } from "../scenarios/export/secrets.js";
import type { ForgeErrand } from "../supervisor/deps.js";
import { isDone } from "../task/forge-progress.js";
import type { ForgeReport } from "../task/input.js";
import type { Session } from "./session.js";

/** Without it, each stranger who has commented would cost a request at every poll. */
const STRANGER_KNOWN_MS = 10 * 60_000;

export function redactor(task: TaskRecord, env: Environment, token?: string): (text: string) => string {
  let secrets: Secrets | undefined;
  // Git gets the token as a log-in, and might repeat that.
  const forms = token ? [token, btoa(`x-access-token:${token}`)] : [];
  return (text) => {
    secrets ??= new Secrets(env, task.spec.settings.workspace.env);
    return secrets.redact(forms.reduce((rest, form) => rest.replaceAll(form, REDACTED), text));
  };
}

export class Visit {
  task: TaskRecord;
  readonly forge: Forge;
  readonly env: Environment;
  /** As an export does, and the forge's token too. */
  readonly redact: (text: string) => string;
  readonly #errand: ForgeErrand;
  readonly #session: Session;
  #remote: Promise<Remote> | undefined;

  constructor(errand: ForgeErrand, task: TaskRecord, session: Session) {
    this.task = task;
    this.forge = session.forge;
    this.env = errand.env;
    this.redact = redactor(task, errand.env, session.access.token);
    this.#errand = errand;
    this.#session = session;
  }

  get now(): number {
    return this.#errand.core.clock.now();
  }

  /** For text that is posted. As in an export, this machine's folders get names, and the secrets in the settings count too. */
  forReaders(text: string): string {
    const { worktree, spec } = this.task;
    const named = naming({ worktree, repository: spec.repository, home: this.env.HOME ?? homedir(), task: "" });
    return secretsOf(spec.settings, this.env).redact(this.redact(named(text)));
  }

  remote(): Promise<Remote> {
    const { core, env, signal } = this.#errand;
    const { access, remoteUrl: url } = this.#session;
    this.#remote ??= core.worktrees
      .checkoutOf(this.task)
      .then(({ repository, remote: name }) => new Remote(repository, { name, url }, access, env, signal));
    return this.#remote;
  }

  async report(report: ForgeReport): Promise<void> {
    await this.#errand.report({ type: "forge", report });
    await this.refresh();
  }

  /** Rejects if this visit is no longer the one that is owed. */
  async refresh(): Promise<void> {
    this.#errand.signal.throwIfAborted();
    this.task = await this.#errand.core.writer.read(this.task.id);
  }

  markDone(key: string, note?: string): Promise<void> {
    return this.report({ type: "forge_done", key, note });
  }

  /** Posts a comment on that issue or pull request, once for each key of this task. */
  async say(number: number, key: string, text: string, to?: ReviewComment): Promise<void> {
    if (isDone(this.task, key)) return;
    this.#errand.signal.throwIfAborted();
    await commentOnce(this.forge, number, { key: `${this.task.id} ${key}`, text: this.forReaders(text), to });
    await this.markDone(key);
  }

  /** Answers a ticket for a person. It rejects as `baton reply` would. */
  async reply(ticketId: string, reply: Reply, by: string): Promise<void> {
    this.task = await this.#errand.core.writer.write(this.task.id, { type: "reply", ticketId, reply, by });
  }

  async trusts(login: string): Promise<boolean> {
    const { strangers } = this.#session;
    if (this.now - (strangers.get(login) ?? Number.NEGATIVE_INFINITY) < STRANGER_KNOWN_MS) return false;
    const trusted = await trusts(this.forge, login, this.task.spec.settings.forge?.trusted);
    if (!trusted) strangers.set(login, this.now);
    return trusted;
  }
}
