// What a terminal gives to a request of the command line, for a request that comes from the console's page.
import type { Context } from "hono";
import type { DispatchRequest, IssueRequest } from "../protocol/api.js";
import type { Environment } from "../protocol/environment.js";
import type { RouteDeps } from "./route-deps.js";

const isBrowser = ({ req }: Context): boolean => req.header("authorization") === undefined;

export class BrowserTerminal {
  readonly #deps: RouteDeps;
  /** That of the last `baton console`. It is kept in memory only. */
  #env: Environment | undefined;

  constructor(deps: RouteDeps) {
    this.#deps = deps;
  }

  remember(env: Environment | undefined): void {
    if (this.#deps.about.mode === "local") this.#env = env ?? this.#env;
  }

  /** Other callers have no environment but the one that they send. */
  envFor(context: Context): Environment | undefined {
    return isBrowser(context) ? this.#env : undefined;
  }

  async complete<T extends DispatchRequest | IssueRequest>(context: Context, request: T): Promise<T> {
    if (!isBrowser(context)) return request;
    const { prompt: given, repository, issue } = request;
    // The text of an issue must not call a saved prompt.
    const isUsers = given !== undefined && typeof issue !== "object";
    const prompt = (isUsers && (await this.#deps.expandPrompt?.(given, repository))) || given;
    return { ...request, prompt, env: request.env ?? this.#env };
  }
}
