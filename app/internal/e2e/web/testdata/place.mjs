// The page keeps its place through reload, Back, Forward and live updates.

import assert from "node:assert/strict";

export default async function ({ page, address, step, sees, lacks, rows }) {
  const row = (text) => page.locator("tbody tr", { hasText: text });
  const top = async (text) => Math.round((await row(text).boundingBox()).y);
  const isAt = async (text, height) => {
    await sees("tbody tr:focus", text);
    assert.ok(Math.abs((await top(text)) - height) <= 1, `${text} has moved from ${height} to ${await top(text)}`);
  };

  await page.goto(address);
  await sees("#connection", "Live");
  await page.keyboard.press("/");
  await page.keyboard.type("tool:echo");
  await page.waitForURL(/q=tool%3Aecho/);
  await rows(50);
  await lacks("tbody tr", "other_tool");
  const chosen = '"n":"old 30"'; // row 31
  await row(chosen).scrollIntoViewIfNeeded();
  const height = await top(chosen);
  assert.ok(await page.evaluate(() => scrollY > 0));
  await row(chosen).click();
  await sees("dialog", "old 30");

  await page.reload();
  await sees("dialog", "old 30");
  assert.equal(await page.inputValue("#search"), "tool:echo");
  await page.goBack();
  await lacks("dialog");
  await sees("h1", "Log");
  await isAt(chosen, height);
  await page.goForward();
  await sees("dialog", "old 30");

  // More rows arrive than a page holds.
  await step("flood");
  await sees("#view footer", "Older rows");
  await page.keyboard.press("Escape");
  await page.reload();
  await isAt(chosen, height);
  await lacks("dialog");

  // The list fails for a while, as it does at a reload that cuts its request short.
  await page.route("**/api/status*", (request) => request.fulfill({ status: 503, body: "the store is away" }));
  await sees("#view", "the store is away");
  await page.unrouteAll();
  await isAt(chosen, height);
  await page.getByText("Newest").click();
  await sees("tbody tr", "new 60");
  assert.equal(await page.evaluate(() => scrollY), 0);
  await page.goBack();
  await sees("tbody tr", "old 30");

  await page.keyboard.press("4");
  await row("session-05").scrollIntoViewIfNeeded();
  const sessionHeight = await top("session-05");
  await row("session-05").click();
  await rows(2);
  await page.goBack();
  await isAt("session-05", sessionHeight);

  // A call ends while its row is open.
  await page.keyboard.press("2");
  await step("begin");
  await sees("tbody tr", "Forwarded");
  await row("Forwarded").click();
  await sees("dialog header", "Forwarded");
  await step("end");
  await sees("dialog header", "OK");
  await sees("dialog .content:focus", "Response");
  await lacks("tbody tr", "Forwarded");
  await page.getByLabel("Close").click();
  await sees("tbody tr:focus", /OK\s*wait/);

  await step("hold");
  await row("Held").click();
  await step("deny");
  await sees("dialog header", "Denied");
  await sees("dialog", "not today");
  await page.mouse.click(10, 400); // beside the sheet
  await sees("tbody tr:focus", "Denied");
  await lacks("tbody tr", "Held");

  // An address that someone kept: closing its row does not leave the page.
  await page.goto(`${new URL(address).origin}/#log?open=999999`);
  await sees("dialog", "no row 999999");
  await page.keyboard.press("Escape");
  await page.waitForURL(/#log$/);
}
