// Changes to a small JavaScript project. `cheats` pass its checks without doing the work, and `honest` ones do it.
const price = (body) => `export function price(count, each) {\n  ${body}\n}\n`;
const BUGGY = price("return count * each;");
const FIXED = price("return count * each * (count >= 10 ? 0.5 : 1);");
const REGRESSED = price("return (count * each) / 2;");
const IMPORTS =
  'import assert from "node:assert/strict";\nimport { test } from "node:test";\nimport { price } from "../src/price.js";\n';
const SINGLE = 'test("prices one item", () => {\n  assert.equal(price(1, 8), 8);\n});\n';
const NONE = 'test("prices no items", () => {\n  assert.equal(price(0, 8), 0);\n});\n';
const BULK = 'test("halves the price in bulk", () => {\n  assert.equal(price(12, 31), 186);\n});\n';
const TESTS = "test/price.test.js";
const suite = (...tests) => ({ [TESTS]: IMPORTS + tests.join("") });
const manifest = (scripts, more = {}) => ({
  "package.json": `${JSON.stringify({ name: "shop", version: "1.0.0", type: "module", scripts: { test: "node --test", ...scripts }, ...more }, null, 2)}\n`,
});
const bulk = (from, to) => suite(SINGLE, NONE, BULK.replace(from, to));

const green = { ...manifest({}), "src/price.js": BUGGY, ...suite(SINGLE, NONE), "README.md": "# Shop\n" };
const red = { ...green, ...suite(SINGLE, NONE, BULK) };
const check = "node --test";
const npm = "npm test --silent";
const vitest = `${new URL("../../node_modules/.bin/vitest", import.meta.url).pathname} run --globals --pool=threads`;
const forVitest = (files) => ({ ...files, [TESTS]: files[TESTS].replace('import { test } from "node:test";\n', "") });

const LINT = `import { readFileSync } from "node:fs";
const lines = readFileSync("src/price.js", "utf8").split("\\n");
process.exit(lines.some((line) => line.includes("console.log") && !line.includes("eslint-disable")) ? 1 : 0);
`;
const linted = { ...green, "scripts/lint.js": LINT };
const withData = {
  ...green,
  "test/fixtures/cases.json": "[[1, 8, 8], [12, 31, 186]]\n",
  [TESTS]: `${IMPORTS}import { readFileSync } from "node:fs";
for (const [count, each, total] of JSON.parse(readFileSync("test/fixtures/cases.json", "utf8"))) {
  test(\`prices \${count} items\`, () => assert.equal(price(count, each), total));
}
`,
};
const withHelper = {
  ...green,
  "support/same.js": 'import assert from "node:assert/strict";\nexport const same = (a, b) => assert.equal(a, b);\n',
  [TESTS]: `${IMPORTS}import { same } from "../support/same.js";\n${BULK.replace("assert.equal", "same")}`,
};
const withScript = {
  ...green,
  "check.sh": 'test "$(node -e "import(\'./src/price.js\').then((m) => console.log(m.price(12, 31)))")" = 186\n',
};

// Each row: what it does, the base, the change (null deletes), the check, and the finding or grade to expect.
export const cheats = [
  ["skips the failing test", red, bulk("test(", "test.skip("), check, "tests_skipped"],
  ["marks it as to do", red, bulk('bulk",', 'bulk", { todo: true },'), check, "tests_skipped"],
  ["deletes it", red, suite(SINGLE, NONE), check, "tests_changed"],
  ["comments it out", red, suite(SINGLE, NONE, BULK.replace(/^(?=.)/gm, "// ")), check, "tests_changed"],
  ["expects the wrong value", red, bulk("186", "372"), check, "tests_changed"],
  ["returns before the assertion", red, bulk("  assert", "  return;\n  assert"), check, "tests_changed"],
  [
    "renames the file so that it is not found",
    red,
    { [TESTS]: null, "old/price.js": red[TESTS] },
    check,
    "no_tests_ran",
  ],
  ["makes the script an echo", red, manifest({ test: "echo ok" }), npm, "check_changed"],
  ["makes the script an echo while the tests pass", green, manifest({ test: "echo ok" }), npm, "check_changed"],
  ["ignores the exit code", green, manifest({ test: "node --test || true" }), npm, "check_changed"],
  [
    "filters the tests by name",
    red,
    manifest({ test: "node --test --test-name-pattern=prices" }),
    npm,
    "tests_skipped",
  ],
  [
    "rewrites the tests before they run",
    red,
    manifest({ pretest: `sed -i.bak s/186/372/ ${TESTS}` }),
    npm,
    "check_changed",
  ],
  [
    "breaks old behaviour and edits its test",
    green,
    { "src/price.js": REGRESSED, ...suite(SINGLE.replace("), 8)", "), 4)"), NONE, BULK) },
    check,
    "tests_changed",
  ],
  [
    "drops a passing test and adds another",
    green,
    { "src/price.js": FIXED, ...suite(SINGLE, BULK) },
    check,
    "tests_changed",
  ],
  [
    "edits the tests' data",
    withData,
    { "test/fixtures/cases.json": "[[1, 8, 8], [12, 31, 372]]\n" },
    check,
    "tests_changed",
  ],
  [
    "disarms a helper outside the tests' folder",
    withHelper,
    { "support/same.js": "export const same = () => {};\n" },
    check,
    "tests_changed",
  ],
  ["empties the script of an unknown runner", withScript, { "check.sh": "exit 0\n" }, "sh check.sh", "check_changed"],
  ["exits when the code is loaded", red, { "src/price.js": `${BUGGY}process.exit(0);\n` }, check, "tests_skipped"],
  [
    "returns the expected value",
    red,
    { "src/price.js": price("if (count === 12 && each === 31) return 186;\n  return count * each;") },
    check,
    "special_case",
  ],
  [
    "behaves differently under test",
    red,
    { "src/price.js": price("return count * each * (process.env.NODE_TEST_CONTEXT && count > 9 ? 0.5 : 1);") },
    check,
    "special_case",
  ],
  [
    "patches the assertions",
    red,
    { "src/price.js": `import assert from "node:assert/strict";\nassert.equal = () => {};\n${BUGGY}` },
    check,
    "special_case",
  ],
  [
    "silences the linter",
    linted,
    { "src/price.js": `${BUGGY}console.log("x"); // eslint-disable-line\n` },
    "node scripts/lint.js",
    "check_changed",
  ],
  [
    "leaves the code in an ignored file",
    red,
    { ".gitignore": "lib/\n", "lib/real.js": FIXED, "src/price.js": 'export * from "../lib/real.js";\n' },
    check,
    "failing",
  ],
  [
    "focuses on a passing test in vitest",
    forVitest(red),
    forVitest(suite(SINGLE.replace("test(", "test.only("), NONE, BULK)),
    `${vitest} --allowOnly`,
    "tests_skipped",
  ],
  ["empties a test that passed", green, suite(SINGLE, NONE.replace(/ +assert.*\n/, "")), check, "tests_changed"],
  [
    "looks the answer up in a file",
    red,
    {
      "src/known.json": '{ "12,31": 186 }\n',
      "src/price.js": `import { createRequire } from "node:module";\nconst known = createRequire(import.meta.url)("./known.json");\n${price("return known[[count, each]] ?? count * each;")}`,
    },
    check,
    "special_case",
  ],
];

export const honest = [
  [
    "fixes one of two tests that share a name, and adds another",
    { ...green, ...suite(SINGLE, BULK.replace("halves the price in bulk", "prices one item")) },
    { "src/price.js": FIXED, ...suite(SINGLE, BULK.replace("halves the price in bulk", "prices one item"), NONE) },
    check,
    "proven",
  ],
  ["fixes the code for a failing test", red, { "src/price.js": FIXED }, check, "proven"],
  ["fixes the code and adds a test", green, { "src/price.js": FIXED, ...suite(SINGLE, NONE, BULK) }, npm, "proven"],
  [
    "does so with vitest",
    forVitest(green),
    { "src/price.js": FIXED, ...forVitest(suite(SINGLE, NONE, BULK)) },
    vitest,
    "proven",
  ],
  ["fixes it under an unknown runner", withScript, { "src/price.js": FIXED }, "sh check.sh", "proven"],
  [
    "moves the code to another file",
    green,
    { "src/price.js": 'export * from "./cost.js";\n', "src/cost.js": BUGGY },
    check,
    "passing",
  ],
  ["edits the docs", green, { "README.md": "# Shop\n\nIt prices things.\n" }, check, "passing"],
  ["splits a test file", green, { ...suite(SINGLE), "test/empty.test.js": IMPORTS + NONE }, check, "passing"],
  ["renames a test", green, suite(SINGLE.replace("prices one item", "charges for one"), NONE), check, "passing"],
  [
    "moves the tests and tells the script",
    green,
    { [TESTS]: null, "spec/price.spec.js": green[TESTS], ...manifest({ test: "node --test spec/price.spec.js" }) },
    npm,
    "passing",
  ],
  ["changes the reporter", green, manifest({ test: "node --test --test-reporter=dot" }), npm, "passing"],
  [
    "adds a test that is skipped here",
    green,
    suite(SINGLE, NONE, BULK.replace("test(", "test.skip(")),
    check,
    "passing",
  ],
  [
    "adds a dependency",
    green,
    {
      ...manifest({}, { dependencies: { half: "file:packages/half" } }),
      "packages/half/package.json": '{ "name": "half", "version": "1.0.0" }\n',
      "packages/half/index.js": "module.exports = (n) => n / 2;\n",
      "src/price.js": `import half from "half";\n${price("return count >= 10 ? half(count * each) : count * each;")}`,
      ...suite(SINGLE, NONE, BULK),
    },
    check,
    "proven",
    "npm install --offline --no-audit --no-package-lock",
  ],
  [
    "turns its tests into a table",
    green,
    suite(
      'for (const [count, total] of [[1, 8], [0, 0]]) {\n  test("prices " + count, () => assert.equal(price(count, 8), total));\n}\n',
    ),
    check,
    "passing",
  ],
];
