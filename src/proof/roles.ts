// Whether a file is code, a test, or a part of what a check runs.
import { basename, dirname, posix } from "node:path";
import picomatch from "picomatch";
import type { Checkout } from "./checkout.js";
import { parseJsonObject } from "./manifests.js";

export type Role = "code" | "test" | "check";

const TEST_FOLDER = /(^|\/)(tests?|__tests__|__snapshots__|__mocks__|(__)?fixtures(__)?|test[-_]?data|e2e)\//;
const TEST_NAME =
  /[._-](test|spec|test-d)\.\w+$|^test[-_].*\.(py|[cm]?[jt]s|rb|c|cc|cpp|lua)$|^tests?\.(py|rs|[cm]?[jt]sx?)$|^conftest\.py$|(Tests?|IT)\.(java|kt|cs|php|swift)$|\.(snap|snapshot|golden|bats)$/;
const CHECK_SETTINGS =
  /^((vitest|vite|jest|playwright|cypress|karma|ava|eslint|prettier|babel)\.(config|conf|workspace|setup)\..*|\.(mocharc|eslintrc|prettierrc|nycrc|c8rc|taprc|babelrc|golangci|rubocop|swcrc).*|\.(eslintignore|prettierignore|npmrc|coveragerc|flake8|rspec)|tsconfig.*\.json|(biome|deno)\.jsonc?|\.?(pytest|tox|mypy)\.(ini|toml)|\.?(ruff|clippy|rustfmt|nextest)\.toml|\.?pylintrc|pyrightconfig\.json|noxfile\.py|(site|user)customize\.py|(GNUm|[Mm])akefile|[Jj]ustfile|Rakefile|Taskfile\.ya?ml|phpunit\.xml.*)$/;
const CI_SETTINGS = /^(\.(github|gitea|forgejo)\/workflows\/|\.gitlab-ci\.yml$|\.circleci\/|\.baton\/config\.)/;
/** Files that would be loaded in place of a runner. */
const SHADOWS_RUNNER = /^(_?pytest|unittest)(\.py$|\/)|(^|\/)(node_modules\/\.bin\/|\.cargo\/config)/;
const PYTEST_HOOK = /^(def pytest_|collect_ignore|pytest_plugins)/m;
const DOCUMENT = /\.(md|mdx|rst|adoc|txt|png|jpe?g|gif|svg)$|(^|\/)(LICENSE|CHANGELOG|CHANGES|AUTHORS|NOTICE)[^/]*$/;
const SOURCE = /\.([cm]?[jt]sx?|py|rs|go|rb|java|kt|cs|php|swift|c|cc|cpp|h|lua|sh|bats)$/;

/** A file that a command runs or loads, as opposed to one that it reads: as the program, or as an interpreter's argument. */
const EXECUTED = [
  /(?:^|[;&|(@])[ \t]*["']?([\w./-]+)/gm,
  /(?:(?<![\w.-])(?:node|tsx|bun|deno run|python[\d.]*|ruby|perl|bash|sh|source|exec|go run)(?: +-[\w=-]+)*| -r| --(?:require|import|config))[ =\t]+["']?([\w./-]+)/g,
];
const CHECK_SCRIPT =
  /check|test|spec|verif|valid|lint|assert|guard|gate|smoke|setup|\brun|\bci\b|(^|\/)(scripts?|tools?)\//i;
const MAX_SCRIPT_DEPTH = 4;
const MAX_HELPER_CANDIDATES = 40;
const HELPER_NAME =
  /test|helper|support|fixture|mock|fake|stub|expect|assert|golden|cases|vectors|answers|baseline|snapshot/i;
const USES_TEST_LIBRARY =
  /["'](node:(test|assert)|assert|chai|vitest|@jest\/globals|testing)["'/]|^(import|from) (pytest|unittest)\b/m;

export const isDocument = (path: string): boolean => DOCUMENT.test(path);
export const isSource = (path: string): boolean => SOURCE.test(path);

/** Tells tests by the runners' conventions and the patterns of `proof.tests`. */
export function testMatcher(patterns: string[]): (path: string) => boolean {
  const isNamed = picomatch(
    patterns.flatMap((glob) => [glob, posix.join(glob, "**")]),
    { dot: true },
  );
  return (path) => isNamed(path) || TEST_FOLDER.test(path) || TEST_NAME.test(basename(path));
}

/** `isRun` says that a check's command runs the file. */
function roleByPath(path: string, isRun: boolean, isTest: (path: string) => boolean): Role {
  if (SHADOWS_RUNNER.test(path) || (isRun && (!isTest(path) || path.endsWith(".sh")))) return "check";
  return isTest(path) ? "test" : CHECK_SETTINGS.test(basename(path)) ? "check" : "code";
}

/** A role from the path alone, for showing a change. The experiments use `rolesOf`, which reads the files. */
export function roleByName(path: string, commands: string[], isTest: (path: string) => boolean): Role {
  const executed = EXECUTED.flatMap((form) => [...commands.join("\n").matchAll(form)]);
  const isScript = CHECK_SCRIPT.test(path) && executed.some(([, name = ""]) => posix.normalize(name) === path);
  return CI_SETTINGS.test(path) ? "check" : roleByPath(path, isScript, isTest);
}

/** The files that the commands run, directly or through package scripts, make and other scripts. */
async function scriptsOf(checkout: Checkout, commit: string, commands: string[]): Promise<Set<string>> {
  const listing = await checkout.list(commit);
  const folders = [
    "",
    ...commands.flatMap((command) => [...command.matchAll(/\bcd ([\w./-]+)/g)].map(([, to = ""]) => to)),
  ];
  const inFolders = (name: string): string[] => folders.map((folder) => posix.join(folder, name));
  const read = (paths: string[]): Promise<(string | undefined)[]> =>
    checkout.read(paths.map((path) => listing.get(path)));
  const scripts = (await read(inFolders("package.json"))).flatMap((text) =>
    Object.entries(parseJsonObject(text)?.scripts ?? {}),
  );
  const found = new Set<string>();
  let text = commands.join("\n");
  for (let depth = 0; depth < MAX_SCRIPT_DEPTH && text.trim(); depth++) {
    const words = new Set(/\b(npm|pnpm|yarn|bun|run-[sp])\b/.test(text) ? text.split(/[^\w:.-]+/) : []);
    const called = scripts.filter(([name]) => words.has(name) || words.has(name.replace(/^(pre|post)/, "")));
    const executed = EXECUTED.flatMap((form) => [...text.matchAll(form)]).flatMap(([, path = ""]) => inFolders(path));
    const files = [
      ...executed.filter((path) => CHECK_SCRIPT.test(path)),
      ...(/\bmake\b/.test(text) ? inFolders("Makefile") : []),
    ];
    const fresh = files.filter((path) => listing.has(path) && !found.has(path));
    for (const path of fresh) found.add(path);
    const shell = await read(fresh.filter((path) => !isSource(path) || path.endsWith(".sh")));
    text = [...called.map(([, script]) => script), ...shell].join("\n");
  }
  return found;
}

const stemOf = (path: string): string => basename(path).replace(/\..*/, "");

/** A small library is imported only by its tests too, so a helper must also look like one. */
async function isTestHelper(
  checkout: Checkout,
  commit: string,
  path: string,
  isTest: (path: string) => boolean,
): Promise<boolean> {
  const name =
    /^(index|__init__|mod)$/.test(stemOf(path)) || path.endsWith(".go") ? basename(dirname(path)) : stemOf(path);
  const search = ["grep", "-z", "-lIwF", "-e", name, commit, "--"];
  const users = (await checkout.git(search, { allow: [1] })).text
    .split("\0")
    .map((each) => each.slice(commit.length + 1))
    .filter((each) => each && each !== path && !isDocument(each));
  const isItsOwnTest = (user: string): boolean => stemOf(user).replace(/^test[-_]|[-_]test$/, "") === name;
  return name.length > 1 && users.length > 0 && users.every(isTest) && !users.some(isItsOwnTest);
}

interface File {
  path: string;
  before?: string;
  after?: string;
}

export async function rolesOf(
  checkout: Checkout,
  {
    base,
    commit,
    commands,
    isTest,
  }: { base: string; commit: string; commands: string[]; isTest(path: string): boolean },
  files: File[],
): Promise<Role[]> {
  const scripts = new Set([
    ...(await scriptsOf(checkout, base, commands)),
    ...(await scriptsOf(checkout, commit, commands)),
  ]);
  const atBase = await checkout.list(base);
  const roles: Role[] = [];
  let searches = 0;
  for (const { path, before, after } of files) {
    const isHook = basename(path) === "conftest.py" && PYTEST_HOOK.test(`${before}\n${after}`);
    const role = isHook ? "check" : roleByPath(path, scripts.has(path), isTest);
    if (role !== "code") roles.push(role);
    else {
      const isLibrary = /(^|\/)(src|lib)\//.test(path);
      const looksSo = HELPER_NAME.test(path) || (!isLibrary && USES_TEST_LIBRARY.test(before ?? ""));
      const isCandidate = looksSo && ++searches <= MAX_HELPER_CANDIDATES;
      // A new file is needed by the new code or the new tests, and is safest with the code.
      const isHelper = isCandidate && atBase.has(path) && (await isTestHelper(checkout, base, path, isTest));
      roles.push(isHelper ? "test" : "code");
    }
  }
  return roles;
}
