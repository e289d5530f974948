import type { Forge } from "./forge.js";

/** Forges ignore the case of log-ins and labels. */
export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/**
 * Whether this person may steer: anyone in `forge.trusted`, and those who may write, or only the owner where the forge
 * will not say. An app repeats what strangers tell it, so it must be listed. It rejects if the forge cannot be asked.
 */
export async function trusts(forge: Forge, login: string, trusted: readonly string[] = []): Promise<boolean> {
  if (login === "") return false;
  if (trusted.some((each) => sameName(each, login))) return true;
  if (login.endsWith("[bot]")) return false;
  return (await forge.mayWrite(login)) ?? sameName(login, forge.repository.split("/")[0] ?? "");
}
