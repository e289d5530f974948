import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT } from "./support/package.js";
import { git, makeRepository, scratchFolder, writeFiles } from "./support/repository.js";
import { largeInstall } from "./support/requirement.js";

const installs = test.runIf(largeInstall(true, "fresh installs of the package"));
const INSTALL_LIMIT = { timeout: 900_000 };

/** The project as a clone would have it, uncommitted changes included. */
function freshClone() {
  const names = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  return makeRepository(
    Object.fromEntries(
      names
        .filter((name) => name && existsSync(join(ROOT, name)))
        .map((name) => [name, readFileSync(join(ROOT, name))]),
    ),
  );
}

/** A user's shell. SQLite's installer finds this checkout's binary where it would find a download, so none compiles. */
function userShell() {
  const prebuilds = scratchFolder();
  const sqlite = join(ROOT, "node_modules", "better-sqlite3");
  const { version } = JSON.parse(readFileSync(join(sqlite, "package.json"), "utf8"));
  const archive = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  execFileSync("tar", ["-czf", join(prebuilds, archive), "-C", sqlite, "build/Release/better_sqlite3.node"]);
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_(config_local_prefix|package|lifecycle)|BATON_|VITEST|NODE_ENV)/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    npm_config_better_sqlite3_local_prebuilds: prebuilds,
    npm_config_prefer_offline: "true",
  };
  return async (cwd, command, ...args) => {
    const { stdout, stderr } = await promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 });
    return stdout + stderr;
  };
}

installs("on a fresh clone npm start runs the demo, and its tarball installs elsewhere", INSTALL_LIMIT, async () => {
  const [run, clone, project] = [userShell(), freshClone(), scratchFolder()];
  expect(await run(clone, "npm", "start")).toMatch(/scripted/i);
  expect(git(clone, "status", "--porcelain")).toBe("");

  await run(clone, "npm", "pack", "--pack-destination", project);
  const { name, version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  writeFiles(project, {
    "package.json": '{ "type": "module", "allowScripts": { "better-sqlite3": true } }',
    "use.ts": `import { Agent, Runner } from "baton-agents";
      import { getModel } from "baton-agents/providers";
      import { startSupervisor } from "baton-agents/supervisor";
      import { scriptedModel } from "baton-agents/testing";
      const { streamFn, model } = scriptedModel({ conversations: [] });
      export const all = [new Agent({ streamFn }), new Runner({ streamFn, model }), getModel, startSupervisor];
      // @ts-expect-error Types must arrive as more than "any".
      new Agent({ streamFn: 1 });`,
  });
  await run(project, "npm", "install", "--engine-strict", `./${name}-${version}.tgz`);
  expect(await run(project, "node_modules/.bin/baton", "demo")).toMatch(/scripted/i);
  expect(existsSync(join(project, "node_modules", name, "dist/console/index.html"))).toBe(true);

  for (const types of ["@types/node", "undici-types"])
    cpSync(join(ROOT, "node_modules", types), join(project, "node_modules", types), { recursive: true });
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  expect(
    await run(
      project,
      process.execPath,
      tsc,
      "--noEmit",
      "--strict",
      "--module",
      "nodenext",
      "--types",
      "node",
      "use.ts",
    ),
  ).toBe("");
});

installs("installed globally from a git URL, the demo runs", INSTALL_LIMIT, async () => {
  const [run, clone, prefix] = [userShell(), freshClone(), scratchFolder()];
  const allowed = ["--allow-scripts=better-sqlite3", "--allow-git=root"];
  await run(
    prefix,
    "npm",
    "install",
    "--global",
    "--install-links",
    ...allowed,
    "--prefix",
    prefix,
    `git+${pathToFileURL(clone)}`,
  );

  expect(await run(prefix, join(prefix, "bin", "baton"), "demo")).toMatch(/scripted/i);
});
