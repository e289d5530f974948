import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/repository.js";
import { consoleSecret } from "./continuity.js";
import { takeHome } from "./home.js";

test("a file of the home that cannot be written is reported with the home and a fix", () => {
  const home = takeHome(scratchFolder());
  for (const name of ["daemon.json.new", "console.secret"]) mkdirSync(join(home.path, name));
  const complaint = /^Cannot keep state in .* Set BATON_HOME/;

  expect(() => home.writeInfo({ pid: 1, url: "http://127.0.0.1:1", token: "t" })).toThrow(complaint);
  expect(() => consoleSecret(home.path)).toThrow(complaint);
  home.release();
});
