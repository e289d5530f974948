import fc from "fast-check";
import { expect, test } from "vitest";
import { inert, isInert } from "./inert.js";

const ACTIVE = [
  "cc @lead",
  "cc @-lead",
  "cc &#64;lead",
  "cc @&#108;ead",
  "cc @\\_lead",
  "Fixes #7",
  `Fixes${" ".repeat(40)}#7`,
  "Fi&#120;es #7",
  "Fixes&nbsp;#7",
  "**closes:** team/app#7",
  "resolved https://x/issues/7",
  "Closes [this](https://x/issues/7)",
  "a\n/baton approve t",
  "/lgtm",
  "Tidy [skip ci]",
  "Tidy\n\nskip-checks: true",
  "<!-- baton:comment a -->",
];

test.each(ACTIVE)("%j is made inert, and loses nothing", (text) => {
  expect(isInert(text)).toBe(false);
  expect(inert(text).replaceAll("\u200b", "")).toBe(text);
});

test.each(["me@example.com", "See #7", "a prefix #7", "Fix [a] and <div>", "/usr/bin/env", "a &lt; b && c"])(
  "%j stays as it is",
  (text) => expect(inert(text)).toBe(text),
);

test("what was made inert is inert, or a commit of baton's own could not be pushed", () => {
  const piece = fc.constantFrom(...ACTIVE.flatMap((text) => text.split(/\b/)), "\n");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => isInert(inert(pieces.join("")))),
    { seed: 1, numRuns: 5000 },
  );
});
