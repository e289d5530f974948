import { type Context, Hono } from "hono";
import { MAX_PAGE_ENTRIES } from "../protocol/api.js";
import type { Environment } from "../protocol/environment.js";
import type { Task } from "../protocol/task.js";
import { emptyUsage } from "../protocol/usage.js";
import { retrySpec } from "../supervisor/retry.js";
import type { Caller } from "./access.js";
import {
  continueBody,
  dispatchBody,
  doneBody,
  envBody,
  pullRequestBody,
  readBody,
  retargetBody,
  retryBody,
  revokeBody,
  steerBody,
  syncBody,
  wholeNumber,
} from "./bodies.js";
import type { BrowserTerminal } from "./browser-terminal.js";
import { streamEvents, whileConnected } from "./event-streams.js";
import type { RouteDeps } from "./route-deps.js";

const MAX_WAIT_MS = 24 * 60 * 60_000;

export function taskRoutes(deps: RouteDeps, browser: BrowserTerminal): Hono<Caller> {
  const { supervisor } = deps;
  const { queries, core } = supervisor;
  const idOf = (context: Context): Promise<string> => queries.resolve(context.req.param("id") ?? "");
  /** After a restart, or once it has ended, a task has no environment of its own. */
  const envIfLost = (context: Context, id: string): Environment | undefined =>
    core.environments.has(id) ? undefined : browser.envFor(context);
  const routes = new Hono<Caller>();

  routes.get("/", async (c) => c.json(await queries.tasks(wholeNumber(c, "limit"), c.req.query("live") === "true")));
  routes.get("/:id", async (c) => c.json(await queries.task(await idOf(c))));
  routes.get("/:id/spec", async (c) => c.json((await core.writer.read(await idOf(c))).spec));
  routes.get("/:id/grants", async (c) => c.json(await supervisor.repositoryGrants(await idOf(c))));

  routes.get("/:id/diff", async (c) => {
    const [id, query] = [await idOf(c), { turn: wholeNumber(c, "turn"), sinceTurn: wholeNumber(c, "sinceTurn") }];
    return c.json(await (c.req.query("roles") === "true" ? queries.diffWithRoles(id, query) : queries.diff(id, query)));
  });

  routes.get("/:id/image", async (c) => {
    const { path = "", base } = c.req.query();
    const { bytes, type } = await queries.image(await idOf(c), path, wholeNumber(c, "turn"), base === "true");
    const headers = { "content-type": type, "x-content-type-options": "nosniff", "cache-control": "no-store" };
    return c.body(new Uint8Array(bytes), 200, headers);
  });

  routes.get("/:id/log", async (c) => {
    const limit = Math.min(wholeNumber(c, "limit") ?? MAX_PAGE_ENTRIES, MAX_PAGE_ENTRIES);
    return c.json(await core.store.entries(await idOf(c), wholeNumber(c, "after") ?? 0, limit));
  });

  routes.get("/:id/events", async (c) => {
    const id = await idOf(c);
    // A browser's EventSource reconnects to the same address, and names its cursor in this header.
    const resumed = Number(c.req.header("last-event-id"));
    const after = Number.isSafeInteger(resumed) && resumed > 0 ? resumed : (wholeNumber(c, "after") ?? 0);
    return streamEvents(c, (signal) => core.feed.ofTask(id, after, signal, c.req.query("draft") === "true"));
  });

  routes.get("/:id/wait", async (c) => {
    const signal = whileConnected(c, Math.min(wholeNumber(c, "timeoutMs") ?? MAX_WAIT_MS, MAX_WAIT_MS));
    return c.json(await queries.wait(await idOf(c), signal));
  });

  routes.post("/", async (c) => {
    const request = await browser.complete(c, await readBody(c, dispatchBody));
    const dispatch = async (): Promise<Task> => supervisor.dispatch(await deps.prepareDispatch(request), request.env);
    const { key, repository } = request;
    // The task that the key started may itself be in the way by now, as with --branch.
    const known = async (error: unknown): Promise<Task> =>
      (key && (await supervisor.findByKey(repository, key))) || Promise.reject(error);
    return c.json(await dispatch().catch(known), 201);
  });

  routes.post("/:id/retry", async (c) => {
    const request = await readBody(c, retryBody);
    const task = await core.writer.read(await idOf(c));
    const env = request.env ?? envIfLost(c, task.id) ?? core.environments.of(task.id);
    const changes = await deps.prepareContinue({ ...task, usage: emptyUsage() }, request, env);
    return c.json(await supervisor.dispatch(await retrySpec(core, task, changes), env), 201);
  });

  routes.post("/:id/retarget", async (c) => {
    const request = await readBody(c, retargetBody);
    return c.json(await supervisor.retarget(await idOf(c), request, c.var.actor));
  });

  routes.post("/:id/pull-request", async (c) => {
    const { draft, env } = await readBody(c, pullRequestBody);
    const task = await queries.upForReview(await idOf(c), "publish");
    const request = { by: c.var.actor, draft, settings: await deps.preparePublish(task) };
    return c.json(await supervisor.publish(task.id, request, whileConnected(c), env ?? envIfLost(c, task.id)));
  });

  routes.post("/:id/steer", async (c) => {
    const { text } = await readBody(c, steerBody);
    return c.json(await supervisor.command(await idOf(c), { type: "steer", text, by: c.var.actor }));
  });

  for (const type of ["interrupt", "verify", "stop"] as const) {
    routes.post(`/:id/${type}`, async (c) => {
      const { env } = await readBody(c, envBody);
      return c.json(await supervisor.command(await idOf(c), { type, by: c.var.actor }, env));
    });
  }

  routes.post("/:id/continue", async (c) => {
    const request = await readBody(c, continueBody);
    const task = await queries.upForReview(await idOf(c), "continue");
    const { text, images, fromTurn, env = envIfLost(c, task.id) } = request;
    const changes = await deps.prepareContinue(task, request, env ?? core.environments.of(task.id));
    return c.json(
      await supervisor.command(task.id, { type: "continue", text, images, fromTurn, by: c.var.actor, ...changes }, env),
    );
  });

  routes.post("/:id/sync", async (c) => {
    const { onto, env } = await readBody(c, syncBody);
    return c.json(await supervisor.sync(await idOf(c), onto, c.var.actor, env));
  });

  routes.post("/:id/done", async (c) => {
    const { env, ...options } = await readBody(c, doneBody);
    return c.json(await supervisor.done(await idOf(c), options, c.var.actor, whileConnected(c), env));
  });

  routes.post("/:id/env", async (c) => {
    const { env = browser.envFor(c) } = await readBody(c, envBody);
    return c.json(await supervisor.supplyEnvironment(await idOf(c), env));
  });

  routes.post("/:id/revoke", async (c) => {
    const { rule } = await readBody(c, revokeBody);
    return c.json(await supervisor.repositoryGrants(await idOf(c), rule));
  });

  return routes;
}
