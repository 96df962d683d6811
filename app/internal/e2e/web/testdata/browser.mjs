// Uses the dashboard as a person would. Each line on stdout asks the Go test for a step.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const [playwright, executablePath, address, markup, screenshots] = process.argv.slice(2);
const browser = await createRequire(import.meta.url)(playwright).chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(60_000);
  const { origin } = new URL(address);
  const problems = [];
  page.on("dialog", (dialog) => problems.push(`a script ran: ${dialog.message()}`));
  page.on("pageerror", (error) => problems.push(error));
  page.on("request", (request) => new URL(request.url()).origin === origin || problems.push(request.url()));
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const rows = (count) => page.waitForFunction((count) => document.querySelectorAll("tbody tr").length === count, count);
  const picture = (name) => screenshots && page.screenshot({ path: `${screenshots}/${name}.png`, fullPage: true });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

  await page.goto(origin);
  await sees("#view", "needs its token");
  await page.goto(address);
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  await sees("#connection", "Live · 1 proxy");
  assert.equal(page.url(), `${origin}/`);
  await sees('[aria-label="Calls"] .figure', /^2$/);
  await sees('[aria-label="Sessions"]', "1 connected now");
  await sees('[aria-label="Tool use"]', markup);
  await sees('[aria-label="Server latency"]', "OK");
  await sees('[aria-label="Latest security events"]', "Path violation");

  // By keyboard alone. The focus stays on its row while a new one arrives.
  await page.keyboard.press("2");
  await rows(2);
  await page.keyboard.press("G");
  await sees("tbody tr:focus .flag", "jail");
  await page.keyboard.press("k");
  console.log("call");
  await rows(3);
  await page.keyboard.press("Enter");
  for (const text of [markup, "<script>alert(1)</script>\\u{202e}", "9007199254740993"]) await sees("dialog", text);
  assert.equal(await page.locator("#view img, #view script, dialog img, dialog script").count(), 0);
  await picture("detail");
  await page.keyboard.press("Escape");
  await page.keyboard.press("/");
  await page.keyboard.type("status:ok later");
  await rows(1);
  await page.keyboard.type(" absent?");
  await sees("#view", "Nothing matches");
  await page.keyboard.press("Escape");
  await page.keyboard.press("4");
  await sees("tbody tr", "tester");
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await rows(3);

  console.log("hold");
  await sees("#notices", "1 call waits for approval");
  await page.keyboard.press("1");
  await sees('[aria-label="Calls"] .figure', /^4$/);
  await picture("light");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await picture("dark");
  await page.selectOption("#theme", "light");
  await page.reload();
  await sees("#connection", "Live");
  assert.equal(await background(), light);

  await page.setViewportSize({ width: 360, height: 740 });
  for (const [screen, title] of [["Log", "Log"], ["Security", "Security events"], ["Sessions", "Sessions"], ["Overview", "Overview"]]) {
    await page.locator("nav a", { hasText: screen }).click();
    await sees("h1", title);
    await sees('#view[aria-busy="false"]');
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${screen} is too wide`);
    await picture(`narrow-${screen.toLowerCase()}`);
  }

  console.log("stop proxy");
  await sees("#connection", "History");
  await sees('[aria-label="Recent calls"]', markup);
  assert.deepEqual(problems, []);
  console.log("stop web");
  await sees("#connection", "Disconnected");
} finally {
  await browser.close();
}
