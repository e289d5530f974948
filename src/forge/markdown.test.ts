import { marked } from "marked";
import { expect, test } from "vitest";
import { emptyUsage } from "../protocol/usage.js";
import { markdownLines } from "./markdown.js";

function html(summary, { title = "Fix it", output = "" } = {}) {
  const task = {
    id: "abc",
    state: "waiting_review",
    prompt: "Fix it",
    executor: "native",
    goals: [{ id: "1", title, status: "done" }],
    turns: [],
    usage: emptyUsage(),
    result: { ok: false, summary, commit: "c0ffee" },
    evidence: { commit: "c0ffee", checks: [{ command: "echo `date`", exitCode: 1, attempts: 1, output }] },
  };
  return marked.parse(markdownLines(task, []).join("\n"));
}

test.each(["Done <!--", "```js\nopen", "~~~\nopen\n```", "<details>", "\\`<!--`"])(
  "the summary %j cannot hide the evidence",
  (summary) => {
    const page = html(summary);
    expect(page).toContain("<h2>Evidence</h2>");
    expect(page).toContain("<code>echo `date`</code>: <strong>failed with exit code 1</strong>");
    expect(page).not.toMatch(/<!--|<details>/);
  },
);

test("code in a summary stays as written, and goals and output stay text", () => {
  const page = html("Use `a<b`.", { title: "<b>*bold*</b>", output: "```\n# not a heading" });
  expect(page).toContain("<code>a&lt;b</code>");
  expect(page).toContain("&lt;b&gt;*bold*&lt;/b&gt;");
  expect(page).not.toContain("<h1>");
});
