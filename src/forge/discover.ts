// Completes the `forge` settings from the remote and the usual token. A token goes only to the host that it is for.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { fetchIn } from "../http/fetch.js";
import { type Environment, expandVariables, FORGE_TOKEN_VARIABLES } from "../protocol/environment.js";
import { BatonError } from "../protocol/errors.js";
import type { ForgeSettings } from "../protocol/forge-setting.js";
import type { Forge, ForgeAccess } from "./forge.js";
import { ForgeError } from "./forge-error.js";
import { gitea } from "./gitea.js";
import { GITHUB_URL, github } from "./github.js";
import { REQUEST_TIMEOUT_MS } from "./rest.js";

const RETRY_MS = 10_000;

type Kind = ForgeAccess["kind"];

export const openForge = (access: ForgeAccess, env: Environment): Forge =>
  ({ github, gitea })[access.kind](access, env);

function normalised(address: string | undefined): string | undefined {
  return address && URL.canParse(address) ? new URL(address).href.replace(/\/+$/, "") : undefined;
}

function parseRemote(remote: string): { url: string; repository: string } | undefined {
  const address = remote.includes("://") ? remote : remote.replace(/^([^/:]+):\/?/, "ssh://$1/");
  if (!URL.canParse(address)) return undefined;
  const { protocol, origin, hostname, pathname } = new URL(address);
  const [, folder, repository] = /^(.*)\/([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(pathname) ?? [];
  if (!hostname || !repository) return undefined;
  const host = hostname.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, "");
  const overHttp = /^https?:$/.test(protocol) && host !== "github.com";
  return { url: overHttp ? origin + folder : `https://${host}`, repository };
}

/** The tokens in the environment, each with the forge that it is for. */
function usualTokens(env: Environment): { url?: string; token?: string }[] {
  const enterprise = env.GH_HOST && normalised(`https://${env.GH_HOST}`);
  // A CI job's token is for the server that runs the job.
  const url = env.GITHUB_SERVER_URL ? normalised(env.GITHUB_SERVER_URL) : GITHUB_URL;
  return [
    { url, token: env.GH_TOKEN || env.GITHUB_TOKEN },
    { url: enterprise, token: env.GH_ENTERPRISE_TOKEN || env.GITHUB_ENTERPRISE_TOKEN },
    { url: normalised(env.GITEA_INSTANCE_URL), token: env.GITEA_TOKEN },
  ];
}

/** Without the variables, because `gh` would give those for any host. */
async function loginOfGh(url: string, given: Environment): Promise<string | undefined> {
  if (!url.startsWith("https:")) return undefined;
  const env = Object.fromEntries(Object.entries(given).filter(([name]) => !FORGE_TOKEN_VARIABLES.includes(name)));
  const args = ["auth", "token", "--hostname", new URL(url).host];
  return promisify(execFile)("gh", args, { env, cwd: "/", timeout: REQUEST_TIMEOUT_MS }).then(
    ({ stdout }) => stdout,
    () => undefined,
  );
}

/** Asks with no token. */
async function kindAt(url: string, env: Environment): Promise<Kind> {
  if (url === GITHUB_URL) return "github";
  const ask = (path: string): Promise<Response | undefined> =>
    fetchIn(env)(url + path, { redirect: "manual", signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }).catch(
      () => undefined,
    );
  const [version, meta] = await Promise.all([ask("/api/v1/version"), ask("/api/v3/meta")]);
  const [text] = await Promise.all([version, meta].map((response) => response?.text().catch(() => "")));
  if (meta?.headers.has("x-github-enterprise-version")) return "github";
  if (version?.ok && text?.startsWith('{"version":')) return "gitea";
  if ([version, meta].some((response) => !response || response.status >= 500 || response.status === 429)) {
    const message = `${url} did not answer. Check that it is the forge's address, and try again.`;
    throw new ForgeError("outage", message, { waitMs: RETRY_MS });
  }
  throw new BatonError("config", `${url} does not answer as GitHub or Gitea. If it is one, set forge.kind.`);
}

export async function discoverForge(
  settings: ForgeSettings,
  remoteUrl: string,
  env: Environment,
): Promise<ForgeAccess> {
  const remote = parseRemote(remoteUrl);
  const url = normalised(settings.url ?? remote?.url);
  const sameHost = url && remote && new URL(url).hostname === new URL(remote.url).hostname;
  const repository = settings.repository ?? (sameHost ? remote.repository : undefined);
  if (!url || !repository) {
    const fix = "Set forge.url and forge.repository in .baton/config.yaml.";
    throw new BatonError("config", `The remote names no repository on ${url ?? "a forge"}. ${fix}`);
  }
  const kind = settings.kind ?? (await kindAt(url, env));
  const usual = usualTokens(env).find((each) => each.url === url && each.token)?.token;
  const found = settings.token
    ? expandVariables(settings.token, env)
    : (usual ?? (kind === "github" ? await loginOfGh(url, env) : undefined));
  const token = found?.trim();
  if (token && /^[!-~]+$/.test(token)) return { kind, url, repository, token };
  const fix = settings.token
    ? `Set ${settings.token.slice(2, -1)}, which forge.token names, to the token alone.`
    : url === GITHUB_URL
      ? 'Set GH_TOKEN, or run "gh auth login".'
      : `Set forge.token to a variable that holds one, such as "\${FORGE_TOKEN}".`;
  throw new BatonError("missing_key", `There is no token for ${url}. ${fix}`);
}
