// Runs a scenario in Chromium. A line on stdout asks the Go test for a step, and one on stdin answers.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [playwright, executablePath, scenario, address, screenshots] = process.argv.slice(2);
const browser = await createRequire(import.meta.url)(playwright).chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
// The zone is far from any that a test machine has, and not a whole hour from UTC. A test's certificate is its own.
const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, timezoneId: "Pacific/Chatham", locale: "en-US", ignoreHTTPSErrors: true });
const picture = (name, fullPage = true) => screenshots && page.screenshot({ path: `${screenshots}/${name}.png`, fullPage });
try {
  page.setDefaultTimeout(60_000);
  const problems = [];
  page.on("dialog", (dialog) => problems.push(`a script ran: ${dialog.message()}`));
  page.on("pageerror", (error) => problems.push(error));
  page.on("request", (request) => new URL(request.url()).origin === new URL(address).origin || problems.push(request.url()));
  const { default: run } = await import(`./${scenario}.mjs`);
  await run({
    page, address, picture,
    sees: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor(),
    lacks: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor({ state: "hidden" }),
    rows: (count) => page.waitForFunction((count) => document.querySelectorAll('#view[aria-busy="false"] tbody tr').length === count, count),
    async step(name) {
      console.log(name);
      return (await answers.next()).value;
    },
  });
  assert.deepEqual(problems, []);
} catch (error) {
  console.error(`At ${page.url()}:\n${(await page.innerText("body")).slice(0, 1500)}`);
  await picture(`failed-${scenario}`);
  throw error;
} finally {
  await browser.close();
  process.stdin.destroy();
}
