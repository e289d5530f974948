// The daemon's HTTP routes and event streams. It checks callers and bodies, and leaves every decision to the supervisor.
import { type Context, Hono, type Next } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { MAX_BODY_BYTES } from "../protocol/api.js";
import type { Environment } from "../protocol/environment.js";
import { BatonError, errorBody } from "../protocol/errors.js";
import { type Caller, requireCaller, requireOwnHost } from "./access.js";
import { check, costQuery, doneAllBody, issueBody, readBody, replyBody } from "./bodies.js";
import { BrowserTerminal } from "./browser-terminal.js";
import { consoleRoutes, pathWithoutScope } from "./console.js";
import { streamEvents, whileConnected } from "./event-streams.js";
import { raceRoutes } from "./race-routes.js";
import type { RouteDeps } from "./route-deps.js";
import { taskRoutes } from "./task-routes.js";

function tooLarge(): never {
  throw new BatonError("too_large", `The request's body is over the limit of ${MAX_BODY_BYTES / 1024 / 1024} MiB.`);
}

/** To count a body of unknown length, `bodyLimit` copies the request, which fails on the Node adapter's lightweight Request. */
function withRealRequest({ req }: Context, next: Next): Promise<void> {
  if (req.header("content-length") === undefined) {
    const { url, method, headers, body, signal } = req.raw;
    const init = { method, headers, body, signal, duplex: "half" as const };
    req.raw = new Request(url, init);
  }
  return next();
}

export function createApp(deps: RouteDeps): Hono<Caller> {
  const { supervisor, access, sessions } = deps;
  const { core, queries } = supervisor;
  const app = new Hono<Caller>({ getPath: pathWithoutScope });

  app.onError((error, c) => {
    const { code, message } = errorBody(error);
    const failure = new BatonError(code, message);
    if (failure.code === "internal") core.log(`${c.req.method} ${c.req.path}: ${error.stack ?? error.message}`);
    return c.json({ error: { code: failure.code, message: failure.message } }, failure.status as ContentfulStatusCode);
  });
  app.notFound((c) =>
    c.json({ error: { code: "not_found", message: `There is no route ${c.req.method} ${c.req.path}.` } }, 404),
  );

  app.get("/v1/health", (c) => c.json({ ok: true, pid: deps.about.pid }));
  app.get("/v1/health/ready", async (c) => {
    const [outcome] = await Promise.allSettled([deps.ready?.()]);
    return outcome.status === "fulfilled" ? c.json({ ok: true }) : c.json({ ok: false }, 503);
  });
  app.use(requireOwnHost(access));
  app.use("/v1/*", requireCaller(access, sessions));
  app.post("/v1/*", withRealRequest, bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge }));

  const browser = new BrowserTerminal(deps);
  const onLink = (env: Environment | undefined): void => browser.remember(env);
  app.route("/", consoleRoutes(sessions, onLink));
  if (deps.routes) app.route("/v1", deps.routes);
  app.route("/v1/tasks", taskRoutes(deps, browser));
  app.route("/v1/races", raceRoutes(deps, browser));
  app.get("/v1/status", async (c) => c.json({ ...deps.about, ...(await queries.load()) }));
  app.get("/v1/inbox", async (c) => c.json(await core.store.openTickets()));
  app.get("/v1/cost", async (c) => c.json(await queries.cost(check(c.req.query(), costQuery))));
  app.get("/v1/events", (c) => streamEvents(c, (signal) => core.feed.ofBoard(signal)));
  app.post("/v1/prune", async (c) => c.json(await supervisor.prune()));

  app.post("/v1/issue", async (c) => {
    const fix = 'Run "baton dispatch --issue" in your checkout.';
    if (!deps.readIssue) throw new BatonError("refused", `A fleet's API server cannot read an issue. ${fix}`);
    const request = await readBody(c, issueBody);
    return c.json(await deps.readIssue(await browser.complete(c, request)));
  });

  app.post("/v1/done", async (c) => {
    const { ids, env, ...options } = await readBody(c, doneAllBody);
    const whole = await Promise.all(ids.map((id) => queries.resolve(id)));
    return c.json(await supervisor.doneAll([...new Set(whole)], options, c.var.actor, whileConnected(c), env));
  });

  app.post("/v1/tickets/:id/reply", async (c) => {
    const { reply, env } = await readBody(c, replyBody);
    const [, task, name] = /^([^:]+):(.+)$/.exec(c.req.param("id")) ?? [];
    if (task === undefined || name === undefined) {
      throw new BatonError("usage", 'A ticket\'s id looks like TASK:perm-1. "baton inbox" lists the open ones.');
    }
    return c.json(await supervisor.reply(await queries.resolve(task), name, reply, c.var.actor, env));
  });

  // The daemon shuts down after this response is sent.
  app.post("/v1/shutdown", (c) => {
    whileConnected(c).addEventListener("abort", deps.shutdown);
    return c.json({ ok: true });
  });

  return app;
}
