// Which environment variables a task's commands get.

export type Environment = Record<string, string | undefined>;

/** Where each provider's key is looked for, in order. */
export const KEY_VARIABLES: Readonly<Record<string, readonly string[]>> = {
  anthropic: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  openai: ["OPENAI_API_KEY"],
  google: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
  openrouter: ["OPENROUTER_API_KEY"],
  deepseek: ["DEEPSEEK_API_KEY"],
  groq: ["GROQ_API_KEY"],
  xai: ["XAI_API_KEY"],
  mistral: ["MISTRAL_API_KEY"],
  azure: ["AZURE_OPENAI_API_KEY"],
  bedrock: ["AWS_BEARER_TOKEN_BEDROCK"],
  "openai-compatible": ["OPENAI_COMPATIBLE_API_KEY"],
};

/** The providers that can log in with the machine's own account. */
export const CLOUDS: readonly string[] = ["azure", "bedrock", "vertex"];
/** The providers that run on the user's own hardware, and cost nothing. */
export const FREE_PROVIDERS: readonly string[] = ["ollama", "lmstudio"];

const AGENT_KEY_VARIABLES = ["CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY"];
const KEYS = new Set([...Object.values(KEY_VARIABLES).flat(), ...AGENT_KEY_VARIABLES]);

export const FORGE_TOKEN_VARIABLES: readonly string[] = [
  "GH_TOKEN",
  "GITHUB_TOKEN",
  "GH_ENTERPRISE_TOKEN",
  "GITHUB_ENTERPRISE_TOKEN",
  "GITEA_TOKEN",
];

// These would point a task's git at the repository that the user's shell was in.
const GIT_LOCATIONS = new Set(["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"]);

/** With these, editors, pagers and password prompts end at once. */
export const NON_INTERACTIVE: Environment = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GPG_TTY: undefined,
  DEBIAN_FRONTEND: "noninteractive",
};

const REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^{}"]*))?\}/g;

/** Replaces each `${NAME}` or `${NAME:-default}` as a shell does: an unset variable gives its default, or nothing. */
export function expandVariables(text: string, env: Environment): string {
  return text.replace(
    REFERENCE,
    (_, name: string, fallback = "") => (Object.hasOwn(env, name) && env[name]) || fallback,
  );
}

/** The variables that the texts in `value` refer to as `${NAME}`. */
export function referredVariables(value: unknown): string[] {
  return [...new Set([...JSON.stringify(value).matchAll(REFERENCE)].map(([, name = ""]) => name))];
}

/** Those that are not set and have no default. */
export function unsetVariables(value: unknown, env: Environment): string[] {
  const required = [...JSON.stringify(value).matchAll(REFERENCE)].flatMap(([, name = "", fallback]) =>
    fallback === undefined ? name : [],
  );
  return [...new Set(required)].filter((name) => !Object.hasOwn(env, name) || env[name] === undefined);
}

/** A shorter value is no token, and may well be that of another variable too. */
const MIN_TOKEN_CHARS = 16;

/** For a task with the setting `forge`: without the variables that hold a forge's token, under whatever name. */
export function withoutForgeTokens(env: Environment, forge: TaskVariables["forge"]): Environment {
  if (!forge) return env;
  const names = [...FORGE_TOKEN_VARIABLES, ...referredVariables(forge.token ?? "")];
  const tokens = names.map((name) => env[name]?.trim() ?? "").filter((token) => token.length >= MIN_TOKEN_CHARS);
  return Object.fromEntries(
    Object.entries(env).filter(([name, value = ""]) => !names.includes(name) && !tokens.includes(value.trim())),
  );
}

/** `BATON_PORT` is the first of these. */
export const PORTS_PER_TASK = 10;

export interface TaskVariables {
  taskId: string;
  port: number | undefined;
  /** `workspace.env`, unexpanded. */
  extra: Record<string, string>;
  /** If the task has this setting, the forge's tokens are withheld too. */
  forge?: { token?: string };
  /** A person is at the command's terminal. */
  interactive?: boolean;
}

/** The environment of set-up, checks, `exec` and an agent's commands: no provider key unless `extra` passes one. */
export function commandEnvironment(env: Environment, task: TaskVariables): Record<string, string> {
  const own: Record<string, string> = { BATON_TASK_ID: task.taskId };
  if (task.port !== undefined) own.BATON_PORT = String(task.port);
  const given = withoutForgeTokens(env, task.forge);
  const result: Record<string, string> = {};
  for (const [name, value] of Object.entries(task.interactive ? given : { ...given, ...NON_INTERACTIVE })) {
    const withheld = name.startsWith("BATON_") || KEYS.has(name) || GIT_LOCATIONS.has(name);
    if (value !== undefined && !withheld) result[name] = value;
  }
  const visible = { ...env, ...own };
  for (const [name, value] of Object.entries(task.extra)) result[name] = expandVariables(value, visible);
  return Object.assign(result, own);
}

/** Whether it can decide which token is found for a forge with these settings. */
export function isForgeVariable(name: string, forge: { token?: string } = {}): boolean {
  return /^(GH|GITHUB|GITEA)_/.test(name) || forge.token === `\${${name}}`;
}
