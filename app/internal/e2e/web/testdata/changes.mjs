// Changes with their diffs, the project, and the place of a masked secret.

import assert from "node:assert/strict";

export default async function ({ page, address, step, sees, lacks, rows, picture }) {
  await page.goto(`${address}#log`);
  await sees("tbody tr", /read_file\s*secrets\s*files\s*shop/);
  await page.locator("tbody tr", { hasText: "read_file" }).click();
  await sees("dialog .note pre", /^line 42: github_token: SPINE_SECRET_\w+$/);
  await sees("dialog .note mark", /^SPINE_SECRET_/);
  await picture("secret", false);
  await page.keyboard.press("Escape");

  await page.locator("tbody tr", { hasText: "write_file" }).click();
  await page.getByText("Show change 1").click();
  await sees("dialog .diff del", "replicas: 2");
  await sees("dialog .diff ins", "replicas: 3 <b>");
  await sees("dialog .diff mark");
  await page.reload();
  await sees("dialog", "spine undo 1");
  assert.doesNotMatch(await page.content(), /ghp_/);
  await picture("change", false);
  await page.goBack();
  await sees("dialog", "Show change 1");
  await page.keyboard.press("Escape");
  await lacks("dialog");

  await page.keyboard.press("5");
  await sees("tbody tr", /Undoable\s*deploy.yaml\s*write_file\s*files\s*shop\s*\+1 −1/);
  await step("undo");
  await sees("tbody tr", "Undone");
  await picture("changes");
  await page.fill("#search", "project:shop status:undone deploy");
  await rows(1);
  await page.locator("nav a", { hasText: "Sessions" }).click();
  await sees("tbody tr", "tester · shop");
}
