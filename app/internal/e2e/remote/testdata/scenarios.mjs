// Runs the conformance suite once for each scenario, in one process, since the
// suite takes longer to load than a scenario does to run.
// Usage: scenarios.mjs "SCENARIO..." ARGUMENT...
const [node, , scenarios, ...args] = process.argv;
const suite = new URL("node_modules/@modelcontextprotocol/conformance/dist/index.js", import.meta.url);
const exit = process.exit;
for (const scenario of scenarios.trim().split(/\s+/)) {
  process.argv = [node, "conformance", ...args, "--scenario", scenario];
  const exited = new Promise((resolve) => (process.exit = resolve));
  await import(`${suite}?${scenario}`);
  console.log(`${scenario} exited with ${await exited}`);
}
exit(0);
