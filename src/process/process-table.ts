import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { readOrEmpty } from "./attempt.js";

export interface ProcessInfo {
  pid: number;
  parent: number;
  /** Its session; without /proc, its process group. */
  session: number;
  /** The pid with its start time. Unlike a pid, it is never used again. */
  identity: string;
  /** Its environment when it started, or "" where that cannot be read. */
  environment(): string;
}

const MAX_PS_OUTPUT_BYTES = 256 * 1024 * 1024;
const PS_LINE = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\S+\s+\S+\s+\d+\s+[\d:]+\s+\d+)\s(.*)$/;

let bootId: string | undefined;
let nextSnapshot: Promise<ProcessInfo[]> | undefined;

function hasProc(): boolean {
  return process.platform === "linux" && existsSync("/proc/self/stat");
}

function fromProc(pid: number): ProcessInfo[] {
  const stat = readOrEmpty(`/proc/${pid}/stat`, "latin1");
  // The program's name comes first, in parentheses, and may itself hold spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [state, parent, , session] = fields;
  if (!stat || state === "Z" || state === "X") return [];
  bootId ??= readOrEmpty("/proc/sys/kernel/random/boot_id").trim();
  let environment: string | undefined;
  return [
    {
      pid,
      parent: Number(parent),
      session: Number(session),
      identity: `${pid} ${fields[19]} ${bootId}`,
      environment: () => (environment ??= readOrEmpty(`/proc/${pid}/environ`, "latin1")),
    },
  ];
}

function fromPs(...selection: string[]): ProcessInfo[] {
  const columns = ["pid", "ppid", "pgid", "stat", "lstart", "command"].flatMap((name) => ["-o", `${name}=`]);
  let text: string;
  try {
    text = execFileSync("ps", [...selection, ...columns], {
      encoding: "latin1",
      env: { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" },
      maxBuffer: MAX_PS_OUTPUT_BYTES,
      stdio: ["ignore", "pipe", "ignore"],
    });
  } catch {
    return [];
  }
  return text.split("\n").flatMap((line) => {
    const [, pid, parent, group, state, started, rest = ""] = PS_LINE.exec(line) ?? [];
    if (!pid || state?.startsWith("Z")) return [];
    const identity = `${pid} ${started}`;
    return { pid: Number(pid), parent: Number(parent), session: Number(group), identity, environment: () => rest };
  });
}

export function identityOf(pid: number): string | undefined {
  return (hasProc() ? fromProc(pid) : fromPs("-p", String(pid)))[0]?.identity;
}

/** Leaves out session 0, which holds the kernel's threads and a container's first processes, but none that a scope started. */
export function listProcesses(): ProcessInfo[] {
  if (!hasProc()) return fromPs("axeww");
  const all = readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? fromProc(Number(name)) : []));
  return all.filter(({ session }) => session !== 0);
}

/** A list made after this call. Calls in the same turn of the event loop share one. */
export function snapshot(): Promise<ProcessInfo[]> {
  nextSnapshot ??= setImmediate().then(() => {
    nextSnapshot = undefined;
    return listProcesses();
  });
  return nextSnapshot;
}
