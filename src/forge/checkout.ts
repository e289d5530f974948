// The forge of a user's checkout.
import type { Environment } from "../protocol/environment.js";
import type { Settings } from "../protocol/settings.js";
import type { IssueOrigin } from "../protocol/task.js";
import { discoverForge, openForge } from "./discover.js";
import type { Forge, ForgeAccess } from "./forge.js";
import { issueNumber, issuePrompt } from "./issue-prompt.js";
import { Remote, remoteUrlOf } from "./remote.js";

export interface ForgeSource {
  repository: string;
  settings: Pick<Settings, "forge" | "remote">;
  env: Environment;
}

export interface CheckoutForge {
  access: ForgeAccess;
  forge: Forge;
  remote: Remote;
}

export async function connectForge({ repository, settings, env }: ForgeSource): Promise<CheckoutForge> {
  const url = await remoteUrlOf(repository, settings.remote, env);
  const access = await discoverForge(settings.forge ?? {}, url, env);
  return {
    access,
    forge: openForge(access, env),
    remote: new Remote(repository, { name: settings.remote, url }, access, env),
  };
}

/** The fields of a request for the issue with this number or address. What the user `added` comes after its text. */
export async function readIssue(
  checkout: ForgeSource,
  given: string,
  added = "",
): Promise<{ prompt: string; issue: IssueOrigin }> {
  const { access, forge } = await connectForge(checkout);
  const number = issueNumber(given, access);
  const { prompt, issue } = await issuePrompt(
    forge,
    await forge.issue(number),
    await forge.comments(number),
    checkout.settings.forge?.trusted,
  );
  return { issue, prompt: added ? `${prompt}\n\nThe user adds:\n\n${added}` : prompt };
}
