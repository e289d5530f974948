// The folder and the ports of one clean checkout.
import { randomBytes, randomInt } from "node:crypto";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { createServer, type Server } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { readOrEmpty } from "../process/attempt.js";
import { identityOf } from "../process/process-table.js";
import { removeFolder } from "../process/remove-folder.js";
import { endRecordedProcesses } from "../process/scope.js";
import { PORTS_PER_TASK } from "../protocol/environment.js";
import { statOf } from "../workspace/paths.js";

// Between the tasks' ports and those that Linux hands to outgoing connections.
const FIRST_PORT = 32_100;
/** Each needs a block of ports, so this also bounds the checkouts of a machine. More wait their turn. */
const MAX_CHECKOUTS = 60;
const WAIT_MS = 500;
/** How long a new folder may be without the file that names its owner. */
const UNOWNED_MS = 60_000;

export interface Slot {
  /** Occurs in the path of `folder` and nowhere else. All ids have one length. */
  id: string;
  folder: string;
  port: number;
  /** Ends what ran in it. The folder goes afterwards, because a large one takes seconds and nobody needs to wait. */
  release(): Promise<void>;
}

function listenOn(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).once("error", () => resolve(undefined));
    server.unref().listen(port, "127.0.0.1", () => resolve(server));
  });
}

const close = (server: Server | undefined): Promise<unknown> =>
  new Promise((resolve) => (server ? server.close(resolve) : resolve(undefined)));

/** A block is held by listening on the port after it: that binds every process, and ends with ours. */
async function takePorts(signal: AbortSignal): Promise<{ port: number; lock: Server }> {
  for (let tried = 1, block = randomInt(MAX_CHECKOUTS); ; tried++, block = (block + 1) % MAX_CHECKOUTS) {
    const port = FIRST_PORT + block * (PORTS_PER_TASK + 1);
    const lock = await listenOn(port + PORTS_PER_TASK);
    if (lock) {
      const probes = await Promise.all(Array.from({ length: PORTS_PER_TASK }, (_, index) => listenOn(port + index)));
      await Promise.all(probes.map(close));
      if (probes.every(Boolean)) return { port, lock };
      await close(lock);
    }
    if (tried % MAX_CHECKOUTS === 0) await delay(WAIT_MS, undefined, { signal });
  }
}

/** What cannot be removed now is tried again by a later sweep. */
const discard = (folder: string): Promise<void> => removeFolder(folder).catch(() => {});

const checkoutsOf = (home: string): string => join(home, "proof", "checkouts");

/** Removes the checkouts of processes that have died, and ends what ran in them. */
export async function sweepCheckouts(home: string): Promise<void> {
  for (const id of await readdir(checkoutsOf(home)).catch(() => [])) {
    const folder = join(checkoutsOf(home), id);
    const [pid, identity] = readOrEmpty(join(folder, "owner")).split("\n");
    const isNew = Date.now() - (statOf(folder)?.mtimeMs ?? 0) < UNOWNED_MS;
    if (identity ? identityOf(Number(pid)) === identity : isNew) continue;
    await endRecordedProcesses(folder);
    await discard(folder);
  }
}

export async function takeSlot(home: string, signal: AbortSignal): Promise<Slot> {
  await sweepCheckouts(home);
  mkdirSync(checkoutsOf(home), { recursive: true, mode: 0o700 });
  const { port, lock } = await takePorts(signal);
  const id = randomBytes(8).toString("hex");
  const folder = join(realpathSync(checkoutsOf(home)), id);
  const release = (): Promise<void> =>
    endRecordedProcesses(folder).finally(() => void discard(folder).then(() => close(lock)));
  try {
    mkdirSync(folder);
    writeFileSync(join(folder, "owner"), `${process.pid}\n${identityOf(process.pid)}`);
  } catch (error) {
    await release();
    throw error;
  }
  return { id, folder, port, release };
}
