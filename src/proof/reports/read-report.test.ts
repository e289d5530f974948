// Each sample is a real runner's output, without its stack traces.
import { expect, test } from "vitest";
import { readReport } from "./read-report.js";

const MATH = ["passed math > adds", "failed math > breaks", "skipped math > later"];
const GO = [
  "=== RUN   TestA",
  "no newline--- PASS: TestA (0.00s)",
  "--- FAIL: TestB (0.00s)",
  "    --- SKIP: TestB/x_y (0.00s)",
  "FAIL\tex/m\t0.009s",
];
const GO_NAMES = ["passed ex/m > TestA", "failed ex/m > TestB", "skipped ex/m > TestB/x_y"];

test.each([
  ["jest", "FAIL ./a.test.js\n  ● math › breaks\n\nTests:       1 failed, 1 skipped, 1 passed, 3 total", [MATH[1]]],
  [
    "jest --verbose",
    `FAIL ./a.test.js
  math
    ✓ adds (5 ms)
    ✕ breaks (26 ms)
    ○ skipped later

  ● math › breaks

Tests:       1 failed, 1 skipped, 1 passed, 3 total`,
    MATH,
  ],
  [
    "vitest",
    " FAIL  a.test.js > math > breaks\n Test Files  1 failed (1)\n      Tests  1 failed | 1 passed | 1 skipped (3)",
    ["failed a.test.js > math > breaks"],
  ],
  [
    "mocha",
    "  math\n    ✔ adds\n    1) breaks\n    - later\n\n  1 passing (22ms)\n  1 pending\n  1 failing\n\n  1) math\n       breaks:",
    MATH,
  ],
  [
    "mocha's TAP",
    "ok 1 math adds\nnot ok 2 math breaks\n  1 == 2\nok 3 math later # SKIP -\n# tests 2\n# pass 1\n# fail 1\n1..3",
    MATH.map((each) => each.replace(" > ", " ")),
  ],
  [
    "tape",
    `TAP version 13
# math
ok 1 adds
not ok 2 breaks
  ---
    operator: equal
  ...
ok 3 later # SKIP

1..3
# tests 3
# pass  2
# fail  1`,
    MATH,
  ],
  [
    "JUnit XML",
    `<testsuite name="Mocha Tests" tests="3">
<testcase classname="math" name="adds" time="0"/>
<testcase classname="math" name="breaks" time="0.001"><failure>1 == 2</failure></testcase>
<testcase classname="math" name="later" time="0"><skipped/></testcase>
</testsuite>`,
    MATH,
  ],
  [
    "pytest",
    `PASSED test_q.py::test_t[a b]
XFAIL test_p.py::T::test_x - reason: 
FAILED test_q.py::test_t[x - [y] z] - AssertionError: assert 'x - [y] z' == '...
1 failed, 1 passed, 1 xfailed in 0.47s`,
    ["passed test_q.py::test_t[a b]", "skipped test_p.py::T::test_x", "failed test_q.py::test_t[x - [y] z]"],
  ],
  [
    "pytest -qq, with subtests",
    `=========================== short test summary info ============================
PASSED test_p.py::T::test_bad
XFAIL test_p.py::T::test_x
XPASS test_q.py::test_xp why
SUBFAILED(i=1) test_p.py::T::test_bad - AssertionError: None`,
    ["failed test_p.py::T::test_bad", "skipped test_p.py::T::test_x", "passed test_q.py::test_xp"],
  ],
  [
    "unittest -v",
    `test_bad (test_p.T.test_bad) ... 
  test_bad (test_p.T.test_bad) (i=1) ... FAIL
  test_bad (test_p.T.test_bad) (i=2) ... FAIL
test_doc (test_p.T.test_doc)
A docstring. ... hi
ok
test_skip (test_p.T.test_skip) ... skipped 'no'
FAIL: test_bad (test_p.T.test_bad) (i=1)
FAIL: test_bad (test_p.T.test_bad) (i=2)
Ran 3 tests in 0.002s

FAILED (failures=2, skipped=1)`,
    ["failed test_p.T > test_bad", "passed test_p.T > test_doc", "skipped test_p.T > test_skip"],
  ],
  [
    "unittest -v, with names beyond ASCII",
    `test_straße (test_p.Maß.test_straße) ... FAIL
test_価格 (test_p.Maß.test_価格) ... ok
test_é (test_p.Maß.test_é) ... skipped 'no'
FAIL: test_straße (test_p.Maß.test_straße)
Ran 3 tests in 0.002s

FAILED (failures=1, skipped=1)`,
    ["failed test_p.Maß > test_straße", "passed test_p.Maß > test_価格", "skipped test_p.Maß > test_é"],
  ],
  ["go test", GO.join("\n"), GO_NAMES],
  [
    "go test -json",
    GO.map((line) => JSON.stringify({ Time: "2026", Action: "output", Output: `${line}\n` })).join("\n"),
    GO_NAMES,
  ],
  [
    "cargo test",
    `test i ... ignored, why
test p - should panic ... FAILED
test result: FAILED. 0 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
test src/lib.rs - f (line 1) ... ok
test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.21s`,
    ["skipped i", "failed p", "passed example of f"],
  ],
])("reads %s", async (_, output, names) => {
  const report = await readReport(output);
  expect(report?.counts).toEqual({ passed: 1, failed: 1, skipped: 1 });
  expect(report?.tests.map(({ status, name }) => `${status} ${name}`)).toEqual(names);
});

test("output that is no runner's has no report", async () => {
  expect(await readReport("ok\n3 files passed\n  ✓ built\n")).toBeUndefined();
});
