// The routes under /v1/races.
import { Hono } from "hono";
import { BatonError } from "../protocol/errors.js";
import { judgeRace } from "../supervisor/racing/judge.js";
import { startRace } from "../supervisor/racing/start.js";
import type { Caller } from "./access.js";
import { envBody, raceBody, readBody } from "./bodies.js";
import type { BrowserTerminal } from "./browser-terminal.js";
import { whileConnected } from "./event-streams.js";
import type { RouteDeps } from "./route-deps.js";

export function raceRoutes(deps: RouteDeps, browser: BrowserTerminal): Hono<Caller> {
  const { supervisor } = deps;
  const routes = new Hono<Caller>();

  routes.post("/", async (c) => {
    if (deps.about.mode === "fleet") {
      const why = "its results are tried against each other in one checkout";
      throw new BatonError("refused", `A fleet cannot hold a race, because ${why}. Use a daemon on this machine.`);
    }
    const request = await browser.complete(c, await readBody(c, raceBody));
    return c.json(await startRace(supervisor, (each) => deps.prepareDispatch(each), request), 201);
  });

  routes.post("/:group/rank", async (c) => {
    const { env } = await readBody(c, envBody);
    return c.json(await judgeRace(supervisor.core, c.req.param("group"), whileConnected(c), env));
  });

  return routes;
}
