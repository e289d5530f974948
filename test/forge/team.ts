import { vi } from "vitest";
import { byBaton } from "../../src/forge/comments.js";
import { openForge } from "../../src/forge/discover.js";
import { makeCli } from "../support/cli.js";
import { git, makeRepository, writeFiles } from "../support/repository.js";
import { pushFirst } from "./conformance.js";
import type { Host } from "./host.js";

export const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 120_000, interval: 250 });

/** A repository on a forge, and a checkout of it whose baton has the owner's token. */
export async function startTeam(host: Host, { settings = {}, env = {} } = {}) {
  const hosted = await host.create();
  const { kind, url, repository, token } = hosted.access;
  const cwd = makeRepository();
  git(cwd, "remote", "add", "origin", hosted.remote);
  await pushFirst(hosted, cwd);
  const cli = makeCli({ cwd, env: { LOGIN: token, ...env } });
  const config = { forge: { kind, url, repository, token: `\${LOGIN}`, poll: "500ms", ...settings } };
  writeFiles(cli.home, { "config.yaml": JSON.stringify(config) });
  const forge = openForge(hosted.access, {});
  return {
    ...hosted,
    cli,
    config,
    forge,
    /** What baton has written there. */
    said: async (number: number) => (await forge.comments(number)).filter(byBaton).map(({ body }) => body),
    async labelled(title: string, body = "", author = hosted.owner) {
      const number = await author.openIssue(title, body);
      await hosted.owner.label(number, "baton");
      return number;
    },
    /** In a later second, because forges keep no finer time. */
    async labelAgain(number: number) {
      await hosted.owner.unlabel(number, "baton");
      await new Promise((resolve) => setTimeout(resolve, 1010 - (Date.now() % 1000)));
      await hosted.owner.label(number, "baton");
    },
    /** The tasks that one look starts. */
    async look(...flags: string[]) {
      const { code, stdout, stderr } = await cli.run("watch", "--once", "--json", ...flags);
      return { code, stderr, started: stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : [])) };
    },
  };
}
