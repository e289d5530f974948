// From the flags of `run` and `dispatch` to a task. The daemon resolves and checks them.
import { resolve } from "node:path";
import type { Client } from "../client/connect.js";
import type { DispatchRequest } from "../protocol/api.js";
import { BatonError } from "../protocol/errors.js";
import type { TaskFlags } from "../protocol/flags.js";
import { claimOn } from "../protocol/issue.js";
import type { Task } from "../protocol/task.js";
import { canAsk, confirm } from "./ask.js";
import { note, safeText } from "./output.js";
import { readImages } from "./read-images.js";
import { readText } from "./read-text.js";
import { batonHome } from "./session.js";

export type TaskOptions = Omit<TaskFlags, "scenario"> & {
  scenario?: string;
  file?: string;
  issue?: string;
  image?: string[];
  json?: boolean;
};

/** Only what the user gives this command is expanded, so no other text can call a saved prompt. */
async function expanded(text: string): Promise<string> {
  if (!text.startsWith("/")) return text;
  const [{ expandSavedPrompt }, { repositoryRoot }] = await Promise.all([
    import("../tools/saved-prompt.js"),
    import("../workspace/repository.js"),
  ]);
  return expandSavedPrompt(text, await repositoryRoot(process.cwd()).catch(() => undefined));
}

async function withIssue(request: DispatchRequest, issue: string): Promise<DispatchRequest> {
  const [{ readIssue }, { resolveSettings }, { repositoryRoot }] = await Promise.all([
    import("../forge/checkout.js"),
    import("../config/resolve.js"),
    import("../workspace/repository.js"),
  ]);
  const repository = await repositoryRoot(request.repository);
  const settings = await resolveSettings({ home: batonHome(), repository, flags: { trust: request.trust } });
  return { ...request, ...(await readIssue({ repository, settings, env: process.env }, issue, request.prompt)) };
}

export function createTask(
  client: Client,
  argument: string | undefined,
  options: TaskOptions,
  command: string,
): Promise<Task> {
  return submit(argument, options, command, (request) => dispatchOnce(client, request));
}

/** An issue gets no second task while one is at work on it, unless a --key asks for that. */
async function dispatchOnce(client: Client, request: DispatchRequest): Promise<Task> {
  const { issue, key } = request;
  if (!issue || key !== undefined) return client.dispatch(request);
  const { holder, key: next } = claimOn(issue, await client.tasks());
  if (holder) note(`Issue ${issue.number} already has task ${holder.id}. For another beside it, give a --key.`);
  return holder ?? client.dispatch({ ...request, key: next });
}

/** Sends the request that the flags describe, and again if the user then trusts the repository's configuration. */
export async function submit<T>(
  argument: string | undefined,
  options: TaskOptions,
  command: string,
  send: (request: DispatchRequest) => Promise<T>,
): Promise<T> {
  const { file, image, issue, json: _json, ...flags } = options;
  if (flags.stack && !flags.after) throw new BatonError("usage", "--stack needs --after ID, the task to stack on.");
  const issueOnly = issue !== undefined && argument === undefined && file === undefined;
  const prompt = issueOnly ? "" : await expanded(await readText(argument, file, `baton ${command}`));
  const scenario = flags.scenario && resolve(flags.scenario);
  const request: DispatchRequest = { ...flags, scenario, prompt, images: readImages(image), repository: process.cwd() };
  const complete = async (given: DispatchRequest): Promise<T> =>
    send(issue === undefined ? given : await withIssue(given, issue));
  for (let accepted = ""; ; ) {
    try {
      return await complete(request);
    } catch (error) {
      if (!(error instanceof BatonError && error.code === "untrusted") || !canAsk() || flags.unattended) throw error;
      // Trust only if the same items come back after the answer: the file may have changed while the user read them.
      if (error.message === accepted) return complete({ ...request, trust: true });
      note(safeText(error.message.replace(/\n.*--trust.*$/, "")));
      if (!(await confirm("Trust it?")))
        throw new BatonError("untrusted", "It stays untrusted, so no task was created.");
      accepted = error.message;
    }
  }
}
