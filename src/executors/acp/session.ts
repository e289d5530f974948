// Starts an agent and opens its session: loaded where it can be, else new, and set to ask and to use the task's model.

import * as acp from "@agentclientprotocol/sdk";
import { runningSandbox, type Sandbox } from "../../process/sandbox.js";
import { ProcessScope } from "../../process/scope.js";
import { commandEnvironment, withoutForgeTokens } from "../../protocol/environment.js";
import { BatonError, messageOf } from "../../protocol/errors.js";
import type { StartRequest } from "../../protocol/executor.js";
import type { Program, Settings } from "../../protocol/settings.js";
import { type AgentHandlers, AgentProcess, type AgentProgram } from "./agent-process.js";
import { type AgentQuirks, quirksOf } from "./agent-quirks.js";
import { type AskHandlers, type AskServer, startAskServer } from "./ask-server.js";
import { confine } from "./confinement.js";
import type { Launch } from "./launch.js";
import type { Prompt } from "./pending-prompt.js";
import { loginAdvice, programOf } from "./presets.js";
import { configureSession } from "./session-options.js";
import { fieldsOf } from "./tool-call.js";

const AUTH_REQUIRED = -32000;

export type AgentRequest = StartRequest & { settings: Settings; env: NonNullable<StartRequest["env"]> };

interface SessionHandlers extends AskHandlers, AgentHandlers {
  notice(text: string): void;
}

/** The provider keys that this task's agent is given. */
export function keysOf({ env, settings }: AgentRequest): Record<string, string> {
  const { keys } = quirksOf(settings.executor);
  return Object.fromEntries(
    Object.entries(withoutForgeTokens(env, settings.forge)).flatMap(([name, value]) =>
      value && keys.test(name) ? [[name, value]] : [],
    ),
  );
}

export class Session {
  id = "";
  loaded = false;
  /** It takes a further prompt while it works on one. */
  queuesPrompts = false;
  /** It reads a denial's reason from the response itself, as `baton acp` does. */
  takesReasons = false;
  #seesImages = false;
  readonly #request: AgentRequest;
  readonly #quirks: AgentQuirks;
  readonly #handlers: SessionHandlers;
  readonly #scope: ProcessScope;
  #process: AgentProcess | undefined;
  #sandbox: Sandbox | undefined;
  #askServer: AskServer | undefined;
  #launched: Launch = {};
  #adapter = { name: "", version: "" };
  #authMethods: acp.AuthMethod[] = [];
  #ended: Promise<void> | undefined;

  constructor(request: AgentRequest, handlers: SessionHandlers) {
    this.#request = request;
    this.#quirks = quirksOf(request.settings.executor);
    this.#handlers = handlers;
    this.#scope = new ProcessScope(request.stateDir);
  }

  get gone(): boolean {
    return this.#process?.gone ?? true;
  }

  async open(earlier: string | undefined, timeoutMs: number): Promise<void> {
    let hung = false;
    const timer = setTimeout(() => {
      hung = true;
      void this.end();
    }, timeoutMs);
    try {
      this.#askServer = await startAskServer(this.#quirks.askTool, this.#handlers, this.#request.settings?.plan);
      await this.#launch(earlier, this.#askServer.entry, false);
    } catch (error) {
      const failure = hung ? this.#hung(timeoutMs) : await this.explain(error);
      await this.end();
      this.#askServer?.close();
      throw failure;
    } finally {
      clearTimeout(timer);
    }
  }

  async prompt({ text, images }: Prompt): Promise<acp.PromptResponse> {
    if (images.length > 0 && !this.#seesImages)
      this.#handlers.notice("The agent takes no images, so it got only the text.");
    // baton may have committed or merged since the last prompt.
    if (this.#sandbox) runningSandbox(this.#scope, this.#sandbox)?.refreshGit();
    const prompt: acp.ContentBlock[] = [{ type: "text", text }, ...(this.#seesImages ? images : [])];
    const response = await this.#agent.request("session/prompt", { sessionId: this.id, prompt });
    const failure = response.stopReason === "end_turn" && this.#launched.failure?.(this.id);
    if (failure) throw new Error(failure);
    return response;
  }

  cancel(): void {
    this.#agent.notify("session/cancel", { sessionId: this.id }).catch(() => {});
  }

  end(): Promise<void> {
    this.#ended ??= (this.#process?.end() ?? this.#scope.end()).finally(() => this.#askServer?.close());
    return this.#ended;
  }

  /** A failed request in words for a person. */
  async explain(error: unknown): Promise<BatonError> {
    if (error instanceof BatonError) return error;
    const name = this.#request.settings.executor;
    if (isAuthError(error)) {
      const offered = this.#authMethods.map((method) => method.description || method.name).join("; ");
      const advice = loginAdvice(name) ?? `Log in with its own command${offered && ` (${offered})`}`;
      return new BatonError("missing_key", `The agent "${name}" is not logged in. ${advice}.`);
    }
    if (this.#process?.gone) return new BatonError("refused", `The agent "${name}" ${await this.#process.obituary()}`);
    const { data } = fieldsOf(error);
    const detail = [data, fieldsOf(data).details, fieldsOf(data).message].find((each) => typeof each === "string");
    return new BatonError(
      "refused",
      `The agent "${name}" failed: ${[messageOf(error), detail].filter(Boolean).join(": ")}`,
    );
  }

  get #agent(): acp.ClientContext {
    if (!this.#process) throw new Error("The agent has not been started.");
    return this.#process.agent;
  }

  #hung(timeoutMs: number): BatonError {
    const said = this.#process?.stderr;
    const problem = `The agent "${this.#request.settings.executor}" did not open a session within ${timeoutMs / 1000} s.`;
    const fix = "Run its command by hand, to see whether it speaks ACP or waits for a login.";
    return new BatonError("timeout", `${problem} ${fix}${said ? ` It wrote:\n${said}` : ""}`);
  }

  async #launch(earlier: string | undefined, askServer: acp.McpServer, withKey: boolean): Promise<void> {
    if (this.#ended) throw new BatonError("refused", "The task was stopped while its agent started.");
    const { cwd } = this.#request;
    const { program, launch } = this.#command(withKey);
    this.#launched = launch;
    this.#process = new AgentProcess(program, cwd, this.#scope, this.#handlers);
    const canLoad = await this.#initialize();
    const methodId = launch.keyLogin?.(this.#adapter.name);
    if (withKey && methodId) await this.#agent.request("authenticate", { methodId });
    const options: acp.NewSessionRequest = { cwd, mcpServers: [askServer], _meta: launch.meta };
    try {
      const loaded = earlier && canLoad ? await this.#load({ ...options, sessionId: earlier }) : undefined;
      const session = loaded ?? (await this.#agent.request("session/new", options));
      this.id = session.sessionId;
      this.loaded = loaded !== undefined;
      const { executor, model, thinking } = this.#request.settings;
      const wanted = { mode: this.#quirks.mode, model, modelIsSet: launch.setsModel, thinking };
      const notices = [this.#unconfirmed(), ...(await configureSession(this.#agent, session, executor, wanted))];
      for (const notice of [...notices, launch.notice]) if (notice) this.#handlers.notice(notice);
    } catch (error) {
      if (withKey || !methodId || !isAuthError(error)) throw error;
      await this.#process.end();
      return this.#launch(earlier, askServer, true);
    }
  }

  /** A notice, unless the program that answered is known to obey what it was launched with. */
  #unconfirmed(): string | undefined {
    // Another baton passes every request on.
    if (this.takesReasons) return undefined;
    const { name, version } = this.#adapter;
    const { adapters } = this.#quirks;
    const agent = `The agent "${this.#request.settings.executor}" (${`${name} ${version}`.trim() || "which gives no name"})`;
    const asks = this.#launched.asks ? this.#launched.asks(name, this.id) : true;
    if (asks === false) {
      const fix = "See whether managed settings forbid it, or use another --executor.";
      throw new BatonError("refused", `${agent} did not accept the setting that makes it ask before it acts. ${fix}`);
    }
    if (asks && adapters.includes(name)) return undefined;
    const doubts = "asks before it acts, ignores the repository's settings or keeps keys from its commands";
    return `${agent} may act unchecked: baton could not confirm that it ${doubts}. Rules see only what it asks about.`;
  }

  #command(withKey: boolean): { program: AgentProgram; launch: Launch } {
    const { taskId, cwd, env: userEnv, commandEnv, settings } = this.#request;
    const base =
      commandEnv ?? commandEnvironment(userEnv, { taskId, port: undefined, extra: {}, forge: settings.forge });
    // Only `workspace.env` can pass the forge's token, and then it is in `base`.
    const visible = settings.forge ? { ...base, ...withoutForgeTokens(userEnv, settings.forge) } : userEnv;
    const variables = { ...visible, BATON_TASK_ID: taskId, BATON_PORT: base.BATON_PORT };
    const program = programOf(settings.executor, settings, variables) as Required<Program>;
    const all = Object.entries({ ...base, ...keysOf(this.#request), ...program.env });
    const given = Object.fromEntries(all.filter(([name]) => !/^BATON_(?!TASK_ID$|PORT$)/.test(name)));
    const [, provider, id] = /^([^/]+)\/(.+)$/.exec(settings.model ?? "") ?? [];
    const model = provider && id ? { provider, id } : undefined;
    const scratch = (): string => this.#scope.temporaryFolder();
    const own = Object.keys(given).filter(
      (name) => /^[A-Z_]\w*$/.test(name) && this.#quirks.keys.test(name) && given[name] !== base[name],
    );
    const askPort = this.#askServer?.port ?? 0;
    const { env, baseUrl, sandbox } = settings.sandbox
      ? confine({ request: this.#request, env: given, own, launchFolder: scratch(), askPort })
      : { env: given, baseUrl: settings.baseUrl, sandbox: undefined };
    this.#sandbox = sandbox;
    const withheld = Object.fromEntries(own.map((name) => [name, base[name]]));
    const launch = this.#quirks.launch({
      command: program.command,
      withKey,
      sandboxed: sandbox !== undefined,
      cwd,
      env,
      withheld,
      model,
      baseUrl,
      scratch,
    });
    sandbox?.writable?.push(...(launch.writes ?? []));
    const args = [...program.args, ...(launch.args ?? [])];
    return { program: { command: program.command, args, env: { ...env, ...launch.env, PWD: cwd }, sandbox }, launch };
  }

  async #initialize(): Promise<boolean> {
    const hello: acp.InitializeRequest = {
      protocolVersion: acp.PROTOCOL_VERSION,
      // Without notices, Codex writes its warnings into its reply.
      clientCapabilities: { session: { notices: {} }, _meta: { baton: {} } },
    };
    const { protocolVersion, agentCapabilities, agentInfo, authMethods } = await this.#agent.request(
      "initialize",
      hello,
    );
    if (protocolVersion !== acp.PROTOCOL_VERSION) {
      const versions = `speaks version ${protocolVersion} of ACP, and baton version ${acp.PROTOCOL_VERSION}`;
      throw new BatonError(
        "refused",
        `The agent "${this.#request.settings.executor}" ${versions}. Update the older one.`,
      );
    }
    if (agentInfo) this.#adapter = agentInfo;
    this.#authMethods = authMethods ?? [];
    const extras = fieldsOf(agentCapabilities?._meta?.baton ?? agentCapabilities?._meta?.claudeCode);
    this.queuesPrompts = extras.promptQueueing === true;
    this.#seesImages = agentCapabilities?.promptCapabilities?.image === true;
    this.takesReasons = extras.denialReasons === true;
    return agentCapabilities?.loadSession === true;
  }

  async #load(request: acp.LoadSessionRequest): Promise<acp.NewSessionResponse | undefined> {
    try {
      return { ...(await this.#agent.request("session/load", request)), sessionId: request.sessionId };
    } catch (error) {
      if (isAuthError(error) || this.gone) throw error;
      return undefined;
    }
  }
}

function isAuthError(error: unknown): boolean {
  return fieldsOf(error).code === AUTH_REQUIRED;
}
