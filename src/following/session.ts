// A forge with its token, kept between polls: it holds the ETags, and knows of a rate limit.
import { discoverForge, openForge } from "../forge/discover.js";
import type { Forge, ForgeAccess } from "../forge/forge.js";
import { remoteUrlOf } from "../forge/remote.js";
import { type Environment, isForgeVariable } from "../protocol/environment.js";
import type { TaskRecord } from "../protocol/record.js";

const MAX_SESSIONS = 200;
/** These decide how the forge is reached, and where `gh` finds its log-in. */
const ROUTE_VARIABLE = /_PROXY$|^HOME$/i;

export interface Session {
  forge: Forge;
  access: ForgeAccess;
  remoteUrl: string;
  /** When each was found not to be trusted. */
  strangers: Map<string, number>;
}

function keyOf({ spec }: TaskRecord, env: Environment): string {
  const { forge = {}, remote } = spec.settings;
  const variables = Object.entries(env).filter(([name]) => isForgeVariable(name, forge) || ROUTE_VARIABLE.test(name));
  return JSON.stringify([spec.remoteUrl ?? spec.repository, remote, forge, variables.sort()]);
}

async function open({ spec }: TaskRecord, env: Environment): Promise<Session> {
  const remoteUrl = spec.remoteUrl ?? (await remoteUrlOf(spec.repository, spec.settings.remote, env));
  const access = await discoverForge(spec.settings.forge ?? {}, remoteUrl, env);
  return { forge: openForge(access, env), access, remoteUrl, strangers: new Map() };
}

/** Tasks with the same settings and token share one. */
export class Sessions {
  readonly #known = new Map<string, Promise<Session>>();

  of(task: TaskRecord, env: Environment): Promise<Session> {
    const key = keyOf(task, env);
    if (!this.#known.has(key) && this.#known.size >= MAX_SESSIONS) this.#known.clear();
    const session = this.#known.get(key) ?? open(task, env);
    this.#known.set(key, session);
    session.catch(() => this.#known.delete(key));
    return session;
  }

  /** The next one looks for the remote and the token again. */
  forget(task: TaskRecord, env: Environment): void {
    this.#known.delete(keyOf(task, env));
  }
}
