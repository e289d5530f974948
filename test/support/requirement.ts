/**
 * Whether a suite can run, for `describe.runIf`. It says what is skipped and how to get it; in CI a skip is a failure.
 */
export function requirement(met, what, howToGet) {
  if (met) return true;
  const message = `Missing: ${what}. ${howToGet}`;
  if (process.env.CI) throw new Error(message);
  console.warn(`Skipped. ${message}`);
  return false;
}

/** The same for a suite that needs a large install. `npm test` leaves it to CI; `npx vitest run PATH` runs it. */
export function largeInstall(met, what, howToGet) {
  if (process.env.CI || process.env.npm_lifecycle_event !== "test") return requirement(met, what, howToGet);
  console.warn(`Left to CI: the suite that needs ${what}. "npx vitest run" includes it.`);
  return false;
}
