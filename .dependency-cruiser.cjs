// Which folder of src/ may import which. docs/architecture.md gives the reasons.
// daemon/ and cli/ wire the others together, so only the rules below restrict them.
const MAY_IMPORT = {
  protocol: [],
  http: ["protocol"],
  process: ["protocol", "http"],
  agent: ["protocol"],
  providers: ["protocol", "http"],
  policy: ["protocol"],
  task: ["protocol"],
  store: ["protocol"],
  config: ["protocol"],
  tools: ["protocol", "http", "process", "team"],
  team: ["protocol", "agent"],
  workspace: ["protocol", "process"],
  proof: ["protocol", "process", "workspace"],
  forge: ["protocol", "http", "workspace"],
  client: ["protocol", "process"],
  executors: ["protocol", "team", "agent", "tools", "providers", "process", "http"],
  supervisor: ["protocol", "http", "task", "store", "policy", "workspace", "process", "proof"],
  fleet: ["protocol", "task", "supervisor", "store", "workspace", "tools"],
  server: ["protocol", "supervisor"],
  scenarios: ["protocol", "config", "task", "supervisor", "executors", "workspace"],
  following: ["protocol", "task", "supervisor", "forge", "workspace", "scenarios"],
  evaluation: ["protocol", "config", "process", "workspace", "proof", "client", "daemon"],
  testing: ["protocol", "scenarios", "task", "store", "supervisor", "executors", "agent", "tools"],
};

module.exports = {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([folder, others]) => ({
      name: `${folder}-imports`,
      severity: "error",
      from: { path: `^src/${folder}/` },
      to: { path: "^src/", pathNot: `^src/(${[folder, ...others].join("|")})/` },
    })),
    { name: "nothing-imports-cli", severity: "error", from: { pathNot: "^src/cli/" }, to: { path: "^src/cli/" } },
    {
      name: "nothing-imports-testing",
      severity: "error",
      from: { pathNot: "^src/testing/" },
      to: { path: "^src/testing/" },
    },
    {
      name: "console-imports",
      severity: "error",
      from: { path: "^console/" },
      to: { path: "^src/", pathNot: "^src/protocol/" },
    },
    {
      name: "pure-folders-do-no-io",
      severity: "error",
      from: { path: "^src/(protocol|task|policy|agent)/" },
      to: { dependencyTypes: ["core"], pathNot: "^(node:)?(path|crypto|events)$" },
    },
    // Type-only and dynamic imports count too.
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
  ],
  options: {
    exclude: "\\.test\\.ts$",
    doNotFollow: "node_modules",
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
