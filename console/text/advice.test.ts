import { expect, test } from "vitest";
import { inPageWords } from "./advice.js";

test("a key is set where the console was opened, but in a fleet on the worker", () => {
  const message = "Set OPENAI_API_KEY, or use a server of your own.";
  expect(inPageWords(message)).toContain("baton console");
  expect(inPageWords(message, { remoteUrl: "git@example.com:team/project.git" })).toBe(message);
});
