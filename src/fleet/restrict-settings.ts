// A task's settings come from someone else's machine. This stops them from sending a worker's keys and variables elsewhere.

import { isDeepStrictEqual } from "node:util";
import {
  CLOUDS,
  type Environment,
  FORGE_TOKEN_VARIABLES,
  KEY_VARIABLES,
  referredVariables,
  withoutForgeTokens,
} from "../protocol/environment.js";
import { ALL_SETTINGS, mapSettings, type ProviderSettings, type Settings } from "../protocol/settings.js";

/** Variables that hold no secret and that `workspace.env` often refers to. */
const HARMLESS = new Set(["PATH", "HOME", "USER", "TMPDIR", "LANG", "SHELL", "BATON_PORT", "BATON_TASK_ID"]);
/** Variables that redirect an agent's own requests. */
const REDIRECTING = /(BASE_URL|API_BASE|_PROXY|_ENDPOINT)$/i;

export interface Restricted {
  settings: Settings;
  env: Environment;
  /** The worker's variables that this task does not get. */
  withheld: string[];
  /** A setting that an agent with a login of its own must not be given. */
  redirect?: string;
}

const providerOf = (model: string | undefined): string => model?.split("/")[0] ?? "";

function entryOf<T>(table: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

/** Every address that the settings name for a provider. */
function addressesOf({ model, baseUrl, approver, reviewer, providers }: Settings): { provider: string; url: string }[] {
  const named = [
    { provider: providerOf(model), url: baseUrl },
    ...[approver, reviewer].map((judge) => ({ provider: providerOf(judge?.model), url: judge?.baseUrl })),
    ...Object.entries(providers).map(([provider, { baseUrl: url }]) => ({ provider, url })),
  ];
  return named.flatMap(({ provider, url }) => (url === undefined ? [] : [{ provider, url: url.replace(/\/+$/, "") }]));
}

/** The task's entries that are missing from the worker's configuration, or differ from it. */
function foreignIn<T>(task: Record<string, T>, own: Record<string, T>): [string, T][] {
  return Object.entries(task).filter(([name, entry]) => !isDeepStrictEqual(entry, entryOf(own, name)));
}

function ownProviders({ providers, model, baseUrl }: Settings): Record<string, ProviderSettings> {
  const provider = providerOf(model);
  return baseUrl === undefined ? providers : { ...providers, [provider]: { ...entryOf(providers, provider), baseUrl } };
}

/** A task hides only the usual tokens and the one that it names, so the worker's own is taken out here. */
function withoutOwnToken({ forge, workspace }: Settings, own: Settings, env: Environment): Environment {
  if (!forge) return env;
  const kept = withoutForgeTokens(env, own.forge);
  const needed = [...FORGE_TOKEN_VARIABLES, ...referredVariables([forge.token, workspace.env])];
  return Object.fromEntries(Object.entries(env).filter(([name]) => name in kept || needed.includes(name)));
}

/**
 * The worker's own providers and agents win. A provider at any other address gets no key, and a variable is
 * withheld from a task that refers to it anywhere but in an entry that the worker has too.
 */
export function restrictSettings(given: Settings, own: Settings, workerEnv: Environment): Restricted {
  const providers = ownProviders(own);
  const theirs = Object.fromEntries(
    Object.entries(given.providers)
      .filter(([name]) => !Object.hasOwn(providers, name))
      // A key command runs outside every rule and sandbox, so only the worker's own count.
      .map(([name, { keyCommand: _, keyFolder: __, ...entry }]) => [name, entry]),
  );
  const known = addressesOf(own);
  const foreign = addressesOf({ ...given, providers: theirs }).filter(
    (address) => !known.some((ours) => isDeepStrictEqual(ours, address)),
  );
  const distrusted = new Set(foreign.map(({ provider }) => provider));
  const variables = foreignIn(given.workspace.env, own.workspace.env);
  const expanding = ALL_SETTINGS.map(({ name, worker }) =>
    typeof worker === "function" ? foreignIn(worker(given[name]), worker(own[name])) : [],
  );
  const referred = referredVariables([foreign, theirs, expanding]);
  const keys = [...distrusted].flatMap((provider) => entryOf(KEY_VARIABLES, provider) ?? []);
  const withheld = [...new Set([...referred, ...keys])].filter(
    (name) => !HARMLESS.has(name) && entryOf(workerEnv, name),
  );

  const offered: Settings["providers"] = { ...theirs, ...providers };
  for (const name of distrusted) {
    // Custom headers hold keys too.
    const own = entryOf(providers, name);
    if (own) offered[name] = { ...own, headers: undefined, keyCommand: undefined };
    if (CLOUDS.includes(name)) offered[name] = { ...offered[name], login: false };
  }
  const takesOwnModel = given.executor === "native" && !given.scenario && given.baseUrl === undefined;
  return {
    settings: {
      ...mapSettings(({ name, worker }) => (worker === "own" ? own : given)[name]),
      model: given.model ?? (takesOwnModel ? own.model : undefined),
      providers: offered,
    },
    env: Object.fromEntries(
      Object.entries(withoutOwnToken(given, own, workerEnv)).filter(([name]) => !withheld.includes(name)),
    ),
    withheld,
    redirect:
      given.baseUrl !== undefined && distrusted.has(providerOf(given.model))
        ? "the task's base URL"
        : variables.find(([name]) => REDIRECTING.test(name))?.[0],
  };
}
