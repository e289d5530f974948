import { BatonError } from "../protocol/errors.js";

/** "rate_limit" and "outage" pass by themselves. The others need a person. */
type Problem = "rate_limit" | "outage" | "token" | "missing" | "refused";

interface Details {
  waitMs?: number;
  status?: number;
  reason?: string;
}

export class ForgeError extends BatonError {
  readonly problem: Problem;
  /** How long to wait before asking again. Undefined if waiting does not help. */
  readonly waitMs: number | undefined;
  readonly httpStatus: number | undefined;
  /** The forge's own words. */
  readonly reason: string;

  constructor(problem: Problem, message: string, { waitMs, status, reason = "" }: Details = {}) {
    super(problem === "outage" ? "unreachable" : "refused", message);
    this.problem = problem;
    this.waitMs = waitMs;
    this.httpStatus = status;
    this.reason = reason;
  }
}

/** For `catch`: undefined if the forge refused with one of these statuses. A rate limit is no such answer. */
export function refusedWith(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    const fits = error instanceof ForgeError && error.waitMs === undefined && statuses.includes(error.httpStatus ?? 0);
    if (!fits) throw error;
    return undefined;
  };
}
