// The page never passes off old data as live.

export default async function ({ page, address, step, sees, lacks, picture }) {
  await page.goto(`${address}#log`);
  await sees("tbody tr", "first store");

  await step("move store");
  await sees("#view", "moved or deleted");
  await step("new proxy");
  await sees("tbody tr", "second store");
  await sees("#connection", "Live · 1 proxy");
  await lacks("tbody tr", "first store");

  await step("freeze");
  await sees("#notices", /does not answer. This is how things stood/);
  await sees("tbody tr", "second store");
  await picture("frozen");
  await page.keyboard.press("4");
  await sees("#view", "could not be loaded");
  await step("thaw");
  await sees("tbody tr", "tester");
  await lacks("#notices p");

  await step("stop web");
  await sees("#connection", "Disconnected");
  await page.keyboard.press("2");
  await sees("#view", "could not be loaded");
  await page.goBack();
  await sees("h1", "Sessions");
  await sees("#view", "could not be loaded");
  await step("start web");
  await sees("tbody tr", "tester");

  await page.keyboard.press("2");
  await page.locator("tbody tr").first().click();
  await sees("dialog", "second store");
  const renewed = await step("change token");
  await sees("#notices", "token has changed");
  await lacks("dialog");
  await lacks("tbody tr");
  await page.goto(renewed);
  await sees("#connection", "Live");
}
