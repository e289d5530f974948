import * as z from "zod";
import { overlay, setting } from "./declare-setting.js";
import { parseDuration } from "./duration.js";

const DEFAULT_POLL = "30s";
const POLL_FIX = "write a duration, such as 30s or 5m.";

function isDuration(text: string): boolean {
  try {
    return parseDuration(text) > 0;
  } catch {
    return false;
  }
}

const forge = z
  .strictObject({
    kind: z.enum(["github", "gitea"]),
    url: z
      .string()
      .regex(
        /^https?:\/\/[^\s@?#$/][^\s@?#$]*$/,
        'write the address of its web pages, such as "https://git.example.com".',
      ),
    repository: z.string().regex(/^\w[\w.-]*\/(?!\.\.?$)[\w.-]+$/, 'write it as owner/name, such as "team/app".'),
    // Settings are stored with each task, so the token itself may not be one.
    token: z.string().regex(/^\$\{[A-Za-z_]\w*\}$/, `name a variable that holds it, such as "\${FORGE_TOKEN}".`),
    trusted: z
      .array(z.string().regex(/^[\w.-]+(\[bot\])?$/, 'write a log-in with no "@", such as "octocat".'))
      .describe("Who may steer, besides those who may write to the repository."),
    poll: z
      .string({ error: POLL_FIX })
      .refine(isDuration, POLL_FIX)
      .describe(`How often the forge is asked for news. Default: ${DEFAULT_POLL}.`),
    tickets: z.boolean().describe("Whether a ticket is also a comment, which trusted people can answer."),
  })
  .partial()
  .describe("Where pull requests are opened. Default: found from the remote and the usual token.");

export type ForgeSettings = z.infer<typeof forge>;

export const pollMs = (settings: ForgeSettings | undefined): number => parseDuration(settings?.poll ?? DEFAULT_POLL);

export const forgeSetting = setting(forge.optional(), undefined, {
  // Another address starts afresh, so that the token of the first is not sent there, nor its log-ins trusted.
  merge: (now = {}, written) => overlay(written.url === undefined || written.url === now.url ? now : {}, written),
  trust: "sends your token and code to this forge",
  worker: (value) => (value?.token ? { [value.url ?? ""]: value.token } : {}),
  secrets: false,
});
