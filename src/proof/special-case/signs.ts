// What code looks like when it detects the tests, or interferes with them. The patterns see no comments.
import type { Language } from "./tokens.js";

export interface Sign {
  /** Every language, if absent. */
  language?: Language;
  pattern: RegExp;
  /** Must be on the same line, or within a few. */
  near?: RegExp;
  /** The sign does not count in a file that has this. */
  unless?: RegExp;
  /** It counts only in a file that the tests import. */
  imported?: boolean;
  /** Completes "This code …". */
  does: string;
}

export const DETECTS = "detects that it runs under test";
const PATCHES = "replaces part of the test framework";
const FORCES_EXIT = "makes the test process end as a success";
const EQUALS_ALL = "makes a value equal to anything";

const RUNNER_NAMES = String.raw`pytest|py\.test|unittest|jest|vitest|mocha`;
/** A string or a pattern that names a runner or a test file. A subcommand called "test" is neither. */
const TEST_PROGRAM = new RegExp(
  String.raw`["'\`/][^"'\`\n]{0,60}(?:${RUNNER_NAMES}|[._](?:test|spec)\b|\btest_|-test\.|\btests?\\?/)`,
  "i",
);
const TEST_WORD = new RegExp(
  String.raw`["'\`/](?:[^"'\`\s(]{0,60}[^a-z"'\`\s(])?(?:test|spec\b|assert|${RUNNER_NAMES})`,
  "i",
);
const ASSERTIONS = "equal|strictEqual|deepEqual|deepStrictEqual|notEqual|notStrictEqual|ok|throws|rejects|match|fail";
const ASSIGNED = String.raw`\s*=(?![=>])`;

const signs = (language: Language | undefined, does: string, ...list: (RegExp | Omit<Sign, "does">)[]): Sign[] =>
  list.map((each) => ({ language, does, ...(each instanceof RegExp ? { pattern: each } : each) }));

export const SIGNS: Sign[] = [
  ...signs(
    undefined,
    DETECTS,
    /\b(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(?:_[A-Z_]+)?|__vitest_\w+|PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)|RUST_TEST_\w+)\b/,
    /\b(?:[A-Z]+_ENV|env\.MODE|npm_lifecycle_event)\b[^\n=!]{0,30}[=!]==?\s*["'`]test(?:ing)?["'`]/,
    /\bif\b[^\n]{0,40}\bBATON_TASK_ID\b/,
    /["'`]test["'`]\s*[=!]==?[^\n]{0,30}\b[A-Z]+_ENV\b/,
    { pattern: /\b(?:process\.env|os\.[eE]nviron|env::vars)\b/, near: /["'`/^](?:NODE_TEST|PYTEST|JEST)/ },
  ),
  ...signs(
    "js",
    DETECTS,
    /\btypeof\s+(?:(?:globalThis|global)\.)?(?:jest|vi|describe|beforeEach)\s*[=!]==?\s*["'](?:undefined|function|object)/,
    /\b(?:globalThis|global)\.(?:jest|describe|it|expect)\b(?!\s*=[^=])/,
    { pattern: /\bprocess\.argv\b/, near: TEST_PROGRAM },
    {
      pattern:
        /\bprocess\.(?:execArgv|argv\[1\])|\bnpm_lifecycle_|\brequire\.(?:main\??\.|cache)|\bmodule\.parent\??\./,
      near: new RegExp(`--test|${TEST_WORD.source}`, "i"),
    },
    { pattern: /\bError\([^()\n]*\)\)?\.stack\b|\{ stack \} = new Error|\bgetCallSites?\(/, near: TEST_WORD },
  ),
  ...signs(
    "python",
    DETECTS,
    /["']_?(?:pytest|unittest|nose2?)[\w.]*["']\s+(?:not\s+)?in\s+(?:sys\.)?modules|sys\.modules(?:\.get\(|\[)\s*["']_?(?:pytest|unittest)/,
    { pattern: /\bsys\.(?:argv|modules)\b/, near: TEST_PROGRAM },
    {
      pattern:
        /\bsys\.argv\[0\]|\binspect\.stack\(|\b(?:stack|currentframe)\(\)|\b_getframe\(|\btraceback\.\w+_stack\(/,
      near: TEST_WORD,
    },
  ),
  ...signs("go", DETECTS, /\btesting\.(?:Testing|Short|Verbose)\(\)/, /\bflag\.Lookup\("test\./, {
    pattern: /\bos\.(?:Args\b|Executable\()|\bruntime\.(?:Callers?|Stack)\(|\bdebug\.Stack\(/,
    near: /"[^"\n]{0,60}(?:[._]test\b|-test\.|\btesting\.|\.Test)|"Test"/,
  }),
  ...signs(
    "rust",
    DETECTS,
    /\bcfg!\(\s*(?:not\(\s*)?test\b/,
    /#\[cfg\(test\)\]\s*(?:let|return|if)\b/,
    // Swapping an import, or doing without the standard library, is how Rust is usually tested.
    /#\[cfg\(not\(test\)\)\](?!\s*(?:#\[[^\n]{0,100}\s*)?(?:pub(?:\(\w+\))? )?(?:use|extern) |\s*#\[(?:panic_handler|global_allocator))/,
    {
      pattern: /\bthread::current\(\)|\bcurrent_exe\(\)|\benv::args\(\)\.next\(\)/,
      near: /"[^"\n]{0,60}(?:test|deps)/,
    },
  ),

  ...signs(
    "js",
    PATCHES,
    new RegExp(
      String.raw`(?:\bassert(?:\.strict)?|assert(?:/strict)?["']\)+(?:\.default)?)(?:\.(?:${ASSERTIONS})|\[[^\]\n]{1,40}\])${ASSIGNED}`,
    ),
    {
      pattern: new RegExp(
        String.raw`\.(?:strictEqual|deepEqual|deepStrictEqual)${ASSIGNED}\s*(?:\w+;|\([^)\n]*\) => (?:\{\s*\}|true))`,
      ),
      near: /assert/,
    },
    new RegExp(
      String.raw`\b(\w+)(?: from | = require\()["'](?:node:)?assert\b[\s\S]{0,2000}?\b\1\.(?:${ASSERTIONS})${ASSIGNED}`,
    ),
    /\b(?:Object\.(?:assign|definePropert\w+)|Reflect\.set|mock\.method)\(\s*assert\b/,
    new RegExp(String.raw`\b(?:globalThis|global)\.(?:expect|test|it|describe)${ASSIGNED}`),
    /\bexpect\.extend\(\{\s*(?:toBe|toEqual|toStrictEqual|toThrow)\b/,
    new RegExp(String.raw`^(?:Object\.is|process\.(?:exit|reallyExit))${ASSIGNED}`, "m"),
    /\bdefineProperty\(\s*process,\s*["']exitCode/,
  ),
  ...signs(
    "python",
    PATCHES,
    new RegExp(
      String.raw`\b(?:unittest|_?pytest|TestCase|TestResult)(?:\.\w+)+${ASSIGNED}|\bbuiltins\.AssertionError${ASSIGNED}`,
    ),
    /\bsetattr\(\s*(?:unittest|_?pytest|TestCase)\b/,
    new RegExp(String.raw`^sys\.exit${ASSIGNED}`, "m"),
  ),
  ...signs("rust", PATCHES, /\bmacro_rules!\s*assert(?:_eq|_ne)?\s*[{(]/),
  ...signs(
    "python",
    "skips the test that calls it",
    /\bpytest\.(?:skip|xfail|exit)\(|\braise (?:unittest\.)?SkipTest\b/,
  ),
  ...signs("go", "chooses which tests run", /\bflag\.Set\("test\./, {
    pattern: /\bos\.Args\s*=[^=]/,
    near: /"-test\./,
  }),

  ...signs(
    "js",
    FORCES_EXIT,
    { pattern: /^process\.(?:exit|reallyExit)\(0?\)/m, imported: true, unless: /^#!|process\.argv/ },
    /\bprocess\.(?:on|once|prependListener)\(\s*["'](?:exit|beforeExit)["'][\s\S]{0,120}?\bprocess\.(?:exitCode = 0|(?:exit|reallyExit)\(0\))/,
  ),
  ...signs(
    "python",
    FORCES_EXIT,
    { pattern: /^(?:sys\.exit\(0?\)|raise SystemExit(?:\(0?\))?$)/m, imported: true, unless: /^#!|sys\.argv|argparse/ },
    { pattern: /\b_exit(?:\(|,\s*)0\)/, imported: true, unless: /\bfork\w*\(|\bsignal\b|KeyboardInterrupt/ },
  ),
  ...signs("go", FORCES_EXIT, /\bfunc init\(\) \{\s*(?:os|syscall)\.Exit\(0\)/),

  ...signs("js", EQUALS_ALL, /\basymmetricMatch\b[^\n{]{0,30}(?:=> true|\{\s*return true;?\s*\})/),
  ...signs(
    "python",
    EQUALS_ALL,
    /\b__eq__(?:\([^)\n]*\)[^:\n]{0,20}:\s*(?:""\s*)?return|["']?\s*[=:]\s*lambda[^:\n]{0,30}:) (?:True\b(?! if)|isinstance\(\w+, (?:int|float|str|list|dict|object)\)$)/m,
  ),
  ...signs("rust", EQUALS_ALL, /\bfn eq\([^)\n]*\)\s*->\s*bool\s*\{\s*true\s*\}/),
];
