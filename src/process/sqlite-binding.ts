import { BatonError, messageOf } from "../protocol/errors.js";

// npm 12 runs a package's script only if it is allowed: by a flag in a global install, and by package.json in a project.
const FIX =
  'Run "npm rebuild --global --allow-scripts=better-sqlite3 better-sqlite3". If baton is installed in a project, ' +
  'run "npm rebuild better-sqlite3" there, on npm 12 after "npm approve-scripts better-sqlite3".';

/** The usual cause is a change of Node's version since the install, or an install with its scripts switched off. */
export function bindingError(cause: unknown): BatonError | undefined {
  if (!/better_sqlite3\.node/.test(messageOf(cause))) return undefined;
  return new BatonError("config", `SQLite's binding is not built for Node.js ${process.versions.node}. ${FIX}`, {
    cause,
  });
}
