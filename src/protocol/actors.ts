/** The names in an entry's `by` for what baton does by itself. No token may take one. */
const SYSTEM_ACTORS = [
  "budget",
  "checks",
  "deadline",
  "forge",
  "merge",
  "proof",
  "race",
  "review",
  "steer",
  "sync",
] as const;

export type SystemActor = (typeof SYSTEM_ACTORS)[number];

export const isPerson = (by: string): boolean => !SYSTEM_ACTORS.includes(by as SystemActor);
