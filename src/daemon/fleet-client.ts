// What a fleet's client does on its own machine, because only there is the checkout: resolving a request, and merging.
import type { Client } from "../client/connect.js";
import { type ConnectOptions, Link } from "../client/link.js";
import { hasBranch, isPushed, remoteUrlOf } from "../fleet/remote.js";
import type { DispatchRequest } from "../protocol/api.js";
import { BatonError } from "../protocol/errors.js";
import { type Settings, scriptsAgent } from "../protocol/settings.js";
import type { TaskSpec } from "../protocol/task.js";
import { FleetMerger } from "./fleet-merge.js";
import { preflight } from "./preflight.js";
import { prepareDispatch, readScenario } from "./prepare.js";

/** Keys, agents and the sandbox are the workers'. A scenario is the same everywhere. */
async function checkScenarioFits(settings: Settings): Promise<void> {
  if (!scriptsAgent(settings)) return;
  await preflight({ ...settings, sandbox: false, approver: undefined }, {}, []);
}

/** `remoteName` takes the place of the configured one. */
export async function resolveRequest(request: DispatchRequest, home: string, remoteName?: string): Promise<TaskSpec> {
  if (request.autoMerge && !request.pr) {
    const fix = 'Add --pr, so that the forge merges, or run "baton done ID --merge" in your checkout.';
    throw new BatonError("usage", `A fleet cannot merge by itself, because only your machine has the checkout. ${fix}`);
  }
  if (request.includeUncommitted) {
    const fix = "Commit and push them, and leave out --include-uncommitted.";
    throw new BatonError(
      "usage",
      `A fleet's workers get only what is in the remote, so not your uncommitted edits. ${fix}`,
    );
  }
  // With no key in sight, a task that names no model leaves the choice to its worker.
  const env = { PATH: process.env.PATH, HOME: process.env.HOME };
  const spec = await prepareDispatch({ ...request, env }, { home, env, defaults: {}, preflight: checkScenarioFits });
  const { repository, base, target, settings } = spec;
  const remote = remoteName ?? settings.remote;
  const remoteUrl = await remoteUrlOf(repository, remote);
  if (remoteUrl === undefined) {
    const fix = `Add it with "git remote add ${remote} URL", or name another with "remote" in the configuration.`;
    throw new BatonError(
      "usage",
      `Workers get the code from the remote "${remote}", which this repository lacks. ${fix}`,
    );
  }
  if (spec.branch !== undefined && (await hasBranch(repository, remote, spec.branch))) {
    throw new BatonError(
      "usage",
      `The branch "${spec.branch}" already exists in ${remote}. Name another with --branch.`,
    );
  }
  if (!spec.after && !(await isPushed(repository, remote, base))) {
    const fix = `Push it${target ? ` with "git push ${remote} ${target}"` : ""}, or start from a pushed commit with --base.`;
    throw new BatonError(
      "usage",
      `The commit ${base.slice(0, 10)} is not in ${remote}, so no worker can get it. ${fix}`,
    );
  }
  const notes =
    settings.workspace.copy.length > 0
      ? ["The files of workspace.copy stay on this machine, so the task does not have them."]
      : [];
  return { ...spec, remoteUrl, notes: [...spec.notes, ...notes] };
}

/** The methods of a client that differ for a fleet. `home` holds the user's configuration. */
export function fleetMethods(
  client: Client,
  options: ConnectOptions,
  home: string,
): Pick<Client, "dispatch" | "continue" | "retry" | "done" | "doneAll"> {
  const merger = new FleetMerger(client, new Link(options), home);
  return {
    dispatch: async (request) =>
      client.dispatch("spec" in request ? request : { spec: await resolveRequest(request, home) }),
    continue: async (id, text, changes) =>
      client.continue(id, text, { ...changes, scenario: (await readScenario(changes?.scenario))?.content }),
    retry: async (id, changes) =>
      client.retry(id, { ...changes, scenario: (await readScenario(changes?.scenario))?.content }),
    done: (id, request) => (request?.merge ? merger.merge(id, request) : client.done(id, request)),
    doneAll: (ids, request) => (request?.merge ? merger.mergeAll(ids, request) : client.doneAll(ids, request)),
  };
}
