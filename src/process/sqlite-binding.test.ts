import { writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/repository.js";
import { bindingError } from "./sqlite-binding.js";

test("a binding that cannot be loaded is not blamed on the home", () => {
  const nativeBinding = join(scratchFolder(), "better_sqlite3.node");
  writeFileSync(nativeBinding, "built for another Node");
  const open = () => {
    try {
      new Database(":memory:", { nativeBinding });
    } catch (error) {
      throw bindingError(error);
    }
  };

  expect(open).toThrow("npm rebuild better-sqlite3");
  expect(bindingError(new Error("EACCES: permission denied"))).toBeUndefined();
});
