// The agents that baton knows by name, and what can be said of them without starting them.
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import {
  type Environment,
  expandVariables,
  referredVariables,
  unsetVariables,
  withoutForgeTokens,
} from "../../protocol/environment.js";
import type { Program, Settings } from "../../protocol/settings.js";

interface Preset extends Program {
  npmPackage: string;
  login: string;
  /** The only provider whose models it runs. */
  provider?: string;
}

const PRESETS: Record<string, Preset> = {
  opencode: { command: "opencode", args: ["acp"], npmPackage: "opencode-ai", login: 'Run "opencode auth login"' },
  claude: {
    command: "claude-agent-acp",
    npmPackage: "@agentclientprotocol/claude-agent-acp",
    login: 'Set ANTHROPIC_API_KEY, or run "npx @anthropic-ai/claude-code auth login"',
    provider: "anthropic",
  },
  codex: {
    command: "codex-acp",
    npmPackage: "@agentclientprotocol/codex-acp",
    login: 'Set OPENAI_API_KEY, or run "npx @openai/codex login"',
    provider: "openai",
  },
  gemini: {
    command: "gemini",
    args: ["--acp"],
    npmPackage: "@google/gemini-cli",
    login:
      'Set GEMINI_API_KEY, or run "gemini" and sign in with Vertex AI or a Code Assist licence (personal Google accounts no longer work)',
    provider: "google",
  },
};

export const ACP_PRESETS: readonly string[] = Object.keys(PRESETS);

type AgentSettings = Pick<Settings, "executors" | "model" | "baseUrl"> & Partial<Pick<Settings, "forge" | "workspace">>;

const own = <T>(table: Record<string, T>, name: string): T | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;

export function isAcpAgent({ executor, executors }: Pick<Settings, "executor" | "executors">): boolean {
  if (executor === "native" || executor === "fake") return false;
  return ACP_PRESETS.includes(executor) || Object.hasOwn(executors, executor);
}

/** The agent's command line. A configured entry with a preset's name says where that agent is installed. */
export function programOf(name: string, settings: AgentSettings, env: Environment): Required<Program> | undefined {
  const preset = own(PRESETS, name);
  const program = own(settings.executors, name) ?? preset;
  if (!program) return undefined;
  const expand = (text: string): string => expandVariables(text, env);
  return {
    command: expand(program.command),
    args: (program.args ?? preset?.args ?? []).map(expand),
    env: Object.fromEntries(Object.entries(program.env ?? {}).map(([key, value]) => [key, expand(value)])),
  };
}

export function loginAdvice(name: string): string | undefined {
  return own(PRESETS, name)?.login;
}

/** Why this agent cannot run a task with these settings, with what fixes it. */
export function agentProblem(name: string, settings: AgentSettings, env: Environment): string | undefined {
  return modelProblem(name, settings) ?? programProblem(name, settings, env);
}

export function programProblem(name: string, settings: AgentSettings, env: Environment): string | undefined {
  const program = programOf(name, settings, env);
  if (!program) {
    const names = new Set([...ACP_PRESETS, ...Object.keys(settings.executors)]);
    return `There is no agent "${name}". Use one of ${[...names].join(", ")}, or add it under "executors" in the configuration.`;
  }
  // The task's own variables are set when it starts.
  const unset = unsetVariables(own(settings.executors, name) ?? {}, { ...env, BATON_TASK_ID: "", BATON_PORT: "" });
  if (unset.length > 0) {
    return `The agent "${name}" needs ${unset.join(" and ")}. Set that, or correct "executors.${name}" in the configuration.`;
  }
  const visible = { ...withoutForgeTokens(env, settings.forge), ...settings.workspace?.env };
  const token = referredVariables(own(settings.executors, name) ?? {}).find((each) => env[each] && !(each in visible));
  if (token) {
    return `"executors.${name}" names ${token}, which holds the forge's token. Give the agent another token, or pass this one in "workspace.env".`;
  }
  if (mayExist(program.command, program.env.PATH ?? env.PATH ?? "")) return undefined;
  const fix = own(settings.executors, name)
    ? `Install it, or correct "executors.${name}.command" in the configuration.`
    : `Install it with: npm install -g ${own(PRESETS, name)?.npmPackage}`;
  return `The agent "${name}" needs the program "${program.command}", which was not found. ${fix}`;
}

function modelProblem(name: string, { model, baseUrl }: AgentSettings): string | undefined {
  const preset = own(PRESETS, name);
  if (model && preset?.provider && !model.startsWith(`${preset.provider}/`)) {
    return `The agent "${name}" cannot run ${model}. Use --model ${preset.provider}/ID, or leave the model to the agent.`;
  }
  if (baseUrl && !preset) {
    return `baton cannot pass --base-url to the agent "${name}". Set the address in that agent's own settings.`;
  }
  if (baseUrl && !model) return "--base-url needs --model, which says whose address it is.";
  return undefined;
}

function mayExist(command: string, path: string): boolean {
  if (isAbsolute(command)) return isProgram(command);
  // A relative path is looked up in the worktree, which is not there yet.
  if (command.includes("/")) return true;
  return path.split(delimiter).some((folder) => folder !== "" && isProgram(join(folder, command)));
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
