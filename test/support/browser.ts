import axe from "axe-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { chromiumPath, launchChromium } from "./chromium.mjs";
import { largeInstall } from "./requirement.js";

export const hasChromium = largeInstall(chromiumPath, "Chromium", "Install it, or name it in CHROMIUM.");

/** It only catches a hang. */
const PATIENCE_MS = 90_000;

let browser: ReturnType<typeof launchChromium> | undefined;
afterAll(async () => (await browser)?.close());

/** A signed-in page. The test fails on a script error, a breach of the policy or a request to anywhere else. */
export async function openConsole(client, options = {}) {
  browser ??= launchChromium();
  const context = await (await browser).newContext({ reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const { url } = await client.consoleLink();
  const faults = [];
  context.on("weberror", (failure) => faults.push(failure.error().stack));
  context.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  context.on("request", (request) => {
    const path = request.url().replace(new URL(url).origin, "");
    if (!/^\/($|#|open\/|assets\/|console\/\w+\/v1\/)/.test(path)) faults.push(`requested ${request.url()}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  await page.getByRole("main").waitFor();
  return page;
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const sees = (within, text) => within.getByText(text).first().waitFor();
export const eventually = (read) => expect.poll(read, { timeout: PATIENCE_MS });
export async function confirm(page, action) {
  await button(page, action).click();
  await button(page.getByRole("dialog"), action).click();
}
export const unfold = (within, group) =>
  within.locator(".option-groups summary", { hasText: new RegExp(`^${group}`) }).click();
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
export const visit = (page, path) => page.goto(new URL(`/#/${path}`, page.url()).href);

/** Checks the page with axe, in both themes, and that nothing sticks out sideways. */
export async function expectAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const [colorScheme, options] of [
    ["dark", { runOnly: "color-contrast" }],
    ["light", {}],
  ]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(
      (options) => window.axe.run({ ...options, preload: false, resultTypes: ["violations"] }),
      options,
    );
    expect(
      violations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${colorScheme} ${id}: ${node.html} ${node.failureSummary}`),
      ),
    ).toEqual([]);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth)).toBe(true);
}

/** One pixel. */
export const GIF = Buffer.from("R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==", "base64");
