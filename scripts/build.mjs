// Builds dist/ from a clone, and first installs what the build needs. With --if-stale, a current dist/ is kept.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const SOURCES = ["src", "console", "scripts", "package.json", "package-lock.json"];
const BUILT_LAST = join(root, "dist", "types", "index.d.ts");

function run(command, args, env = process.env) {
  const { status } = spawnSync(command, args, { cwd: root, env, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function install() {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const names = Object.keys({ ...dependencies, ...devDependencies });
  if (names.every((name) => existsSync(join(root, "node_modules", name)))) return;
  console.error("Installing dependencies…");
  // A global install from a git URL passes its own settings down, and they would leave out the build's tools or be refused.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_config_(global|location|prefix|allow_scripts)$/i.test(name),
  );
  const env = Object.fromEntries(inherited);
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], env);
  if (process.env.npm_lifecycle_event === "prepare") return;
  console.error("Setting up SQLite (it compiles for about two minutes where no prebuilt binary can be fetched)…");
  run("npm", ["rebuild", "better-sqlite3"], env);
}

function newestChange(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(path).map((name) => newestChange(join(path, name))));
}

install();
const current = SOURCES.every((source) => newestChange(join(root, source)) < newestChange(BUILT_LAST));
if (!(process.argv.includes("--if-stale") && current)) {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  await (await import("./bundle.mjs")).bundle();
  run(process.execPath, [join(root, "node_modules", "typescript", "bin", "tsc"), "--noCheck"]);
}
