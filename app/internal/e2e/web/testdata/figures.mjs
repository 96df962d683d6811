// Figures agree with each other and lead to their rows, and names are whole at any width.

import assert from "node:assert/strict";

export default async function ({ page, address, step, sees, rows, picture }) {
  await page.goto(address);
  for (const [label, hours] of [["1 hour", 1], ["7 days", 168], ["30 days", 720], ["24 hours", 24]]) {
    await page.getByText(label, { exact: true }).click();
    await sees("#choices a[aria-current]", label);
    await sees('#view[aria-busy="false"]');
    const card = Number(await page.innerText('[aria-label="Calls"] .figure'));
    const columns = await page.locator(".column").evaluateAll((all) => all.map((column) => column.ariaLabel));
    assert.equal(columns.reduce((sum, text) => sum + Number(text.match(/: (\d+) call/)[1]), 0), card, label);
    assert.equal(Number(await step(`analytics ${hours}`)), card, label);
    if (hours === 720) {
      const today = await page.evaluate(() => new Date().toLocaleDateString("en-US", { month: "short", day: "numeric" }));
      assert.ok(columns.at(-1).startsWith(`${today}:`), `${columns.at(-1)} is not of ${today}`);
    }
  }

  const follow = async (link, count) => {
    await link.click();
    await sees("#view footer", new RegExp(`^${count} rows?$`));
    await page.goBack();
  };
  await follow(page.getByRole("link", { name: "5 errors" }), 5);
  await follow(page.getByRole("link", { name: "1 refused", exact: true }), 1);
  await follow(page.getByRole("link", { name: "read my files 7" }), 7);
  await follow(page.locator('[aria-label="Server latency"] tr', { has: page.getByText("my files", { exact: true }) }), 10);
  await follow(page.locator('[aria-label="Projects"] a', { has: page.getByText("shop", { exact: true }) }), 10);
  await page.keyboard.press("4");
  await follow(page.locator("tr", { hasText: "s-now" }).first().locator('[data-title="Errors"] a'), 5);

  await page.keyboard.press("1");
  await page.selectOption("#project", "shop-admin");
  await sees('[aria-label="Calls"] .figure', /^2$/);
  await page.locator("nav a", { hasText: "Log" }).click();
  await page.reload();
  await rows(2);
  await page.selectOption("#project", "All projects");
  await page.locator("nav a", { hasText: "Overview" }).click();
  await sees('[aria-label="Budget today"]', "no limit");
  await step("write config");
  await sees('[aria-label="Budget today"]', "of 50K tokens");
  await sees('[aria-label="Budget today"]', "Over limit: my files");
  await sees('[aria-label="Server latency"] tr', "Over limit");
  await sees('[aria-label="Limits today"]', "1,200 of 1,000 (120%)");

  await page.keyboard.press("/");
  await page.keyboard.type("project:sh");
  await page.locator('#completions option[value="project:shop"]').waitFor({ state: "attached" });
  await page.fill("#search", "projcet:shop");
  await sees("#view", 'did you mean "project"');
  await page.fill("#search", "project:=shop -tool:file -status:ok since:2h");
  await rows(6);
  await page.keyboard.press("Escape");

  for (const width of [1120, 800, 360]) {
    await page.setViewportSize({ width, height: 800 });
    for (const screen of ["Overview", "Log"]) {
      await page.locator("nav a", { hasText: screen }).click();
      await sees("#view tbody .flag", "jail");
      await picture(`${screen}-${width}`);
      const cut = await page.locator("td.name, td.lead, .label, .panel, .scrolls, html").evaluateAll((all) =>
        all.filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.textContent.slice(0, 60)));
      assert.deepEqual(cut, [], `${screen} at ${width}`);
    }
  }
}
