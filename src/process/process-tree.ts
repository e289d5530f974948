import { setTimeout as delay } from "node:timers/promises";
import { type ProcessInfo, snapshot } from "./process-table.js";

const GRACE_MS = 2000;
const GIVE_UP_MS = 10_000;
const FIRST_POLL_MS = 5;
const LONGEST_POLL_MS = 200;

/** The evidence that a process descends from one that we started. */
export interface ProcessTree {
  /** Text in the environment that all of them inherit. */
  marker: string;
  /** Processes that are known to belong. */
  identities: Set<string>;
  /** The sessions that we made. Session ids are reused, so one counts only while a known member is in it. */
  sessions: Set<number>;
}

export function processesInTree(tree: ProcessTree, processes: ProcessInfo[]): ProcessInfo[] {
  const others = processes.filter(({ pid }) => pid !== process.pid);
  const members = new Set(
    others.filter((each) => tree.identities.has(each.identity) || each.environment().includes(tree.marker)),
  );
  // A set's iterator also visits what is added on the way.
  for (const { pid, session } of members) {
    const ownsSession = session === pid || tree.sessions.has(session);
    for (const other of others) {
      if (other.parent === pid || (ownsSession && other.session === session)) members.add(other);
    }
  }
  return [...members];
}

/** Whether the signal was sent. A negative pid names a process group. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/** Sends every member SIGTERM, then SIGKILL after a grace period, and resolves when none is left. */
export async function endProcessTree(tree: ProcessTree): Promise<void> {
  const asked = new Set<string>();
  const outOfReach = new Set<string>();
  let emptyLists = 0;
  for (let waitedMs = 0, pollMs = FIRST_POLL_MS; waitedMs < GIVE_UP_MS; ) {
    const members = processesInTree(tree, await snapshot()).filter(({ identity }) => !outOfReach.has(identity));
    // One list can miss a process that is just forking away or replacing its program.
    emptyLists = members.length === 0 ? emptyLists + 1 : 0;
    if (emptyLists === 2) return;
    for (const { pid, identity } of members) {
      // Remember it now: its parent, which may be its only link to the tree, is about to exit.
      tree.identities.add(identity);
      if (waitedMs >= GRACE_MS) sendSignal(pid, "SIGKILL");
      else if (asked.has(identity)) continue;
      else if (sendSignal(pid, "SIGTERM")) sendSignal(pid, "SIGCONT");
      else outOfReach.add(identity);
      asked.add(identity);
    }
    if (members.length === 0) pollMs = FIRST_POLL_MS;
    await delay(pollMs);
    waitedMs += pollMs;
    pollMs = Math.min(pollMs * 2, LONGEST_POLL_MS);
  }
}
