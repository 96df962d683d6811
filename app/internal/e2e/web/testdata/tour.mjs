// Every screen, by keyboard, in both themes and on a phone, with hostile text in the trail.

import assert from "node:assert/strict";

const markup = "<img src=x onerror=alert(1)>";

export default async function ({ page, address, step, sees, rows, picture }) {
  const { origin } = new URL(address);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

  await page.goto(origin);
  await sees("#view", "needs its token");
  await page.goto(address);
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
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
  await step("call");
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

  await step("hold");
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
  for (const [screen, title] of [["Log", "Log"], ["Security", "Security events"], ["Sessions", "Sessions"], ["Changes", "Changes"], ["Overview", "Overview"]]) {
    await page.locator("nav a", { hasText: screen }).click();
    await sees("h1", title);
    await sees('#view[aria-busy="false"]');
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${screen} is too wide`);
    await picture(`narrow-${screen.toLowerCase()}`);
  }

  await step("stop proxy");
  await sees("#connection", "History");
  await sees('[aria-label="Recent calls"]', markup);
  assert.deepEqual(errors, []);
  await step("stop web");
  await sees("#connection", "Disconnected");
}
