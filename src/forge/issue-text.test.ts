import { expect, test } from "vitest";
import { inert } from "../protocol/inert.js";
import { issueNumber, visibleText } from "./issue-prompt.js";
import { isCommand, opensWithCommand, ticketCommand } from "./ticket-command.js";
import { ticketText } from "./ticket-comments.js";

const access = { kind: "gitea", url: "https://git.example.com", repository: "team/app", token: "t" } as const;

test.each([
  "12",
  " #12",
  "https://git.example.com/Team/App/issues/12/",
  `${access.url}/team/app/issues/12#issuecomment-3`,
])("%j names issue 12", (given) => expect(issueNumber(given, access)).toBe(12));

test.each(["0", "12x", "https://git.example.com/team/other/issues/12", "https://git.example.com/team/app/pulls/12"])(
  "%j names no issue here",
  (given) => expect(() => issueNumber(given, access)).toThrow(/--issue takes|not one of/),
);

test.each([
  "a <!-- hidden\r\n``` --> b",
  "a\n\n<!-- hidden, and never closed\nhidden",
  "<div>\n```\n<!-- hidden -->\n```\n</div>",
  "a\n\n[//]: # (hidden)",
  "a\n\n[hidden]: <>",
  '![hidden](x.png) [a](b "hidden") <img src="x" alt="hidden" title=\'hidden\'>',
  `a${[..."hidden"].map((letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join("")}`,
])("a stranger's %j hides nothing from a reader", (body) => {
  expect(visibleText(body, false)).not.toMatch(/hidden|\p{Cf}/u);
  expect(visibleText(body, false)).not.toBe("");
});

test("what a page shows stays", () => {
  const code = "Drop `<!-- a -->` and\n```html\n<!-- b -->\n```\nas in [1].\n\n[1]: https://example.com/#top";
  expect(visibleText(`<!-- Describe the bug -->\r\n${code}`, true)).toBe(code);
  expect(visibleText("See [1] 👩‍💻\n\n[1]: https://example.com/#top", false)).toBe(
    "See [1] 👩‍💻\n\n[1]: https://example.com/#top",
  );
});

test.each([
  ["/baton approve t:perm-1", { approve: true }],
  ["> asked\r\n> `/baton deny t:perm-1`\r\n\r\n/Baton Approve T:perm-1 \r\n\r\nSent from my phone", { approve: true }],
  ["/baton deny t:perm-1", { deny: true }],
  ["/baton deny `t:perm-1` Not there.\nUse staging.", { deny: true, reason: "Not there.\nUse staging." }],
  ["/baton answer t:perm-1\nBlue", { answer: "Blue" }],
])("%j is an answer", (body, reply) => {
  expect([isCommand(body), opensWithCommand(body)]).toEqual([true, true]);
  expect(ticketCommand(body)).toEqual({ ticketId: "t:perm-1", reply });
});

test("words before a command are left for the agent", () => {
  expect(opensWithCommand("Rename it.\n/baton approve t:perm-1")).toBe(false);
});

test.each([
  "/baton approve",
  "/baton approve perm-1",
  "/baton approve t:perm-1 unless it deletes",
  "/baton answer t:ask-1",
  "Do not write\n/baton approve t:perm-1",
  "/baton approve t:perm-1\n/baton approve t:perm-2",
  "> /baton deny t:perm-1\n/baton approve t:perm-1\n\n/baton",
])("%j is malformed", (body) => {
  expect(isCommand(body)).toBe(true);
  expect(ticketCommand(body)).toHaveProperty("problem");
});

test.each([
  "> /baton approve t:perm-1",
  "> a\n/baton approve t:perm-1",
  "```\n/baton approve t:perm-1\n```",
  "Use `/baton approve t:perm-1`",
  inert("/baton approve t:perm-1"),
])("%j is no command", (body) => expect(isCommand(body)).toBe(false));

test("a ticket shows all that it asks for as code, or says that it does not", () => {
  const text = (command) =>
    ticketText({ id: "t:perm-1", taskId: "t", kind: "permission", request: { kind: "bash", command } }, (each) => each);
  expect(text("ls\n```\n<!-- \u202e")).toContain("````\nls\n```\n<!-- \\u{202e}\n````");
  expect(text("ls")).not.toContain("not shown");
  expect(text("`".repeat(50_000))).toMatch(/^[\s\S]{0,29000}not shown here[\s\S]*`\/baton approve t:perm-1`/);
});
