// Runs the commands and programs of the guides and of the README's first screen, and compares what they are said to print.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startMockServer } from "../src/testing/index.js";
import { makeCli } from "./support/cli.js";
import { codeBlocks } from "./support/markdown.js";
import { ROOT, scratchProject } from "./support/package.js";
import { commitFiles, git, makeRepository } from "./support/repository.js";
import { bash, call, say, script, write } from "./support/supervise.js";

const TESTS = `import assert from "node:assert";
import test from "node:test";
import { total } from "./cart.js";

test("adds the prices", () => assert.equal(total([2, 3]), 5));
test("an empty cart costs nothing", () => assert.equal(total([]), 0));
`;
const SHOP = {
  "package.json": JSON.stringify({ name: "shop", type: "module", scripts: { test: "node --test" } }),
  "cart.js": "export const total = (prices) => prices.reduce((sum, price) => sum + price);\n",
  "cart.test.js": TESTS,
};
const FIXED = "export const total = (prices) => prices.reduce((sum, price) => sum + price, 0);\n";
const STRICT = `export function total(prices) {
  if (prices.some((price) => price < 0)) throw new RangeError("A price is negative");
  return prices.reduce((sum, price) => sum + price, 0);
}
`;

const blocksOf = (page) => codeBlocks(readFileSync(join(ROOT, page), "utf8"));

test("the first guide leads from init to a proven, merged change", async () => {
  const server = await startMockServer(
    script(
      write("cart.js", FIXED),
      bash("npm test"),
      say("Let an empty cart cost nothing"),
      write("cart.js", STRICT, { expect: "negative price" }),
      say("Let an empty cart cost nothing, and refuse negative prices"),
    ),
  );
  onTestFinished(() => server.close());
  const repository = makeRepository(SHOP);
  const cli = makeCli({ cwd: repository, env: { ANTHROPIC_BASE_URL: server.url, ANTHROPIC_API_KEY: "test" } });

  let printed = "";
  for (const { kind, code: written } of blocksOf("docs/guides/getting-started.md")) {
    const text = written.trimEnd();
    const block = text.includes(" ID") ? text.replaceAll(" ID", ` ${(await cli.json("tasks"))[0].id}`) : text;
    if (kind === "text output") expect(printed).toContain(block);
    if (kind !== "sh") continue;
    const { code, stdout, stderr } = await cli.shell(block);
    expect(code, `${block}\n${stdout}${stderr}`).toBe(0);
    printed = stdout;
  }

  server.assertDone();
  expect(readFileSync(join(repository, "cart.js"), "utf8")).toBe(STRICT);
  expect(git(repository, "log", "--format=%s")).toBe(
    "Let an empty cart cost nothing, and refuse negative prices\nStart",
  );
});

test("the README's proof catches a skipped test, in the words that it shows", async () => {
  const repository = makeRepository(SHOP);
  git(repository, "switch", "-q", "-c", "fix");
  commitFiles(repository, { "cart.test.js": TESTS.replace('test("an', 'test.skip("an') });
  const [command, ...output] = blocksOf("README.md")
    .find(({ kind }) => kind === "text output")
    .code.split("\n");

  const { code, stdout } = await makeCli({ cwd: repository }).shell(command.replace("$ ", ""));

  expect({ code, stdout }).toEqual({ code: 1, stdout: output.join("\n") });
});

test("the steps of building an agent form a program that prints what they show", async () => {
  const order = { order: "7" };
  const server = await startMockServer(
    script(call("look_up", order), call("refund", order, { expect: "teapot" }), say("It is refunded.")),
  );
  onTestFinished(() => server.close());
  const blocks = blocksOf("docs/guides/building-an-agent.md");
  const all = (wanted) => blocks.flatMap(({ kind, code }) => (kind === wanted ? code : [])).join("");
  const cwd = scratchProject();
  writeFileSync(join(cwd, "shop.mjs"), all("js step"));
  const cli = makeCli({ cwd, env: { ANTHROPIC_BASE_URL: server.url, ANTHROPIC_API_KEY: "test" } });

  const ran = await cli.launch(process.execPath, ["shop.mjs"]).result;

  expect(ran).toMatchObject({ code: 0, stdout: all("text output"), stderr: "" });
  server.assertDone();
});
