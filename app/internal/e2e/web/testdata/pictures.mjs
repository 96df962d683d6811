// The pictures of docs/web.md.

export default async function ({ page, address, sees, picture }) {
  await page.setViewportSize({ width: 1280, height: 1010 });
  await page.goto(`${address}#overview?hours=1`);
  await sees("#connection", "Live");
  await sees('[aria-label="Projects"]');
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await picture(`web-${colorScheme}`, false);
  }
}
