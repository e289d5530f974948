// Fetches GitHub's descriptions of its REST and GraphQL APIs: `node test/forge/install-descriptions.mjs`.
// Their packages unpack to over 400 MB, so only these files are kept, in a cache outside the checkout.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGES = [
  { folder: "rest", name: "@octokit/openapi", version: "24.0.0", keep: "package/generated/api.github.com.json" },
  { folder: "schema", name: "@octokit/graphql-schema", version: "16.0.0", keep: "package/schema.json" },
  { folder: "graphql", name: "graphql", version: "16.11.0", keep: "package" },
];

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "baton");
/** It exists only once an install is whole. */
export const descriptionsFolder = join(cache, `github-api-${PACKAGES.map(({ version }) => version).join("-")}`);

if (process.argv[1] === fileURLToPath(import.meta.url) && !existsSync(descriptionsFolder)) {
  mkdirSync(cache, { recursive: true });
  const partial = mkdtempSync(join(cache, "installing-"));
  const run = (command, ...args) => execFileSync(command, args, { cwd: partial, encoding: "utf8" }).trim();
  try {
    for (const { folder, name, version, keep } of PACKAGES) {
      const archive = run("npm", "pack", "--loglevel=error", `${name}@${version}`);
      mkdirSync(join(partial, folder));
      run("tar", "-xzf", archive, "-C", folder, "--strip-components=1", keep);
      rmSync(join(partial, archive));
    }
    // Another clone may have finished first.
    if (!existsSync(descriptionsFolder)) renameSync(partial, descriptionsFolder);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
