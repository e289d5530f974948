import { expect, test } from "vitest";
import { compareDeclarations } from "./declared-tests.js";

test.each([
  ["test_a.py", "test_", (name, call) => `def ${name}():\n    assert ${call}\n`],
  ["a_test.go", "Test", (name, call) => `func ${name}(t *testing.T) {\n\tcheck(t, ${call})\n}\n`],
  ["tests/a.rs", "test_", (name, call) => `#[test]\nfn ${name}() {\n    assert!(${call});\n}\n`],
])("%s: tests whose names differ only beyond ASCII are told apart", (path, prefix, declare) => {
  const before = declare(`${prefix}価格`, "price(3) == 30");
  const after = declare(`${prefix}数量`, "count() > 0");

  const { gone, added } = compareDeclarations([{ path, before, after }]);

  expect([gone, added].map((tests) => tests.map(({ name }) => name))).toEqual([[`${prefix}価格`], [`${prefix}数量`]]);
});
