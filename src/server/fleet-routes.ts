// Where an API server's routes differ: it sees no user's checkout, so clients resolve and merge on their own machines.
import { Hono } from "hono";
import * as z from "zod";
import type { RemoteDispatchRequest } from "../protocol/api.js";
import { BatonError } from "../protocol/errors.js";
import type { TaskSpec } from "../protocol/task.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import type { Caller } from "./access.js";
import { check, readBody, readJson, remoteDispatchBody } from "./bodies.js";
import { commitId, specBody } from "./spec-body.js";

const mergeStepBody = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("sync"), onto: commitId }),
  z.strictObject({ type: z.literal("accept"), commit: commitId, merged: commitId }),
]);

interface FleetRouteDeps {
  supervisor: Supervisor;
  resolve(request: RemoteDispatchRequest): Promise<TaskSpec>;
  /** Refuses what no worker could run. */
  admit(spec: TaskSpec): Promise<void>;
  /** Whether the caller has the token of this machine's `daemon.json`. */
  isOperator(actor: string): boolean;
}

export function fleetRoutes({ supervisor, resolve, admit, isOperator }: FleetRouteDeps): Hono<Caller> {
  const { queries, core } = supervisor;
  const routes = new Hono<Caller>();

  routes.post("/tasks", async (c) => {
    const body = await readJson(c);
    if (body instanceof Object && "repository" in body) {
      const fix = 'Dispatch with the baton command, or send "remoteUrl" in place of "repository".';
      throw new BatonError("usage", `A fleet's API server cannot see your checkout. ${fix}`);
    }
    const unresolved = body instanceof Object && "remoteUrl" in body;
    const spec = unresolved ? await resolve(check(body, remoteDispatchBody)) : check(body, specBody).spec;
    await admit(spec);
    return c.json(await supervisor.dispatch(spec), 201);
  });

  routes.post("/tasks/:id/:action{continue|retry}", async (c, next) => {
    const body = await readJson(c);
    if (body instanceof Object && "scenario" in body && typeof body.scenario === "string") {
      throw new BatonError("usage", "A fleet's API server cannot read your files. Send the scenario's content.");
    }
    await next();
  });

  routes.get("/tasks/:id/record", async (c) =>
    c.json(await core.writer.read(await queries.resolve(c.req.param("id")))),
  );

  routes.post("/tasks/:id/merge-step", async (c) => {
    const step = await readBody(c, mergeStepBody);
    const { id, head } = await queries.upForReview(await queries.resolve(c.req.param("id")), "accept");
    const by = c.var.actor;
    if (step.type === "sync") return c.json(await supervisor.command(id, { ...step, by, agent: false }));
    if (step.commit === head) return c.json(await supervisor.command(id, { ...step, by }));
    throw new BatonError(
      "refused",
      `Task ${id} has changed since commit ${step.commit.slice(0, 10)}, and stays up for review.`,
    );
  });

  routes.post("/shutdown", async (c, next) => {
    if (!isOperator(c.var.actor)) {
      throw new BatonError(
        "forbidden",
        'An API server is stopped from its own machine, with "baton agentd stop" or SIGTERM.',
      );
    }
    await next();
  });

  return routes;
}
