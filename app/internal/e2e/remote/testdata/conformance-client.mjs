// Plays the user for the conformance suite's OAuth scenarios: calls their tool
// through `spine call`, and runs `spine login` whenever spine says to.
import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const env = { ...process.env, SPINE_HOME: mkdtempSync(join(process.env.SPINE_HOME, "scenario")) };
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const oauth = { client_id: context.client_id, client_secret: context.client_secret };
if (scenario.includes("client-credentials")) oauth.grant = "client_credentials";
if (scenario.includes("cimd")) oauth.client_id = "https://conformance-test.local/client-metadata.json";
if (context.private_key_pem) {
  oauth.private_key = "client.pem";
  writeFileSync(join(env.SPINE_HOME, oauth.private_key), context.private_key_pem);
}
const keys = Object.entries(oauth).map(([key, value]) => (value ? `oauth.${key} = "${value}"\n` : ""));
writeFileSync(join(env.SPINE_HOME, "spine.toml"), `[[servers]]\nname = "suite"\nurl = "${process.argv.at(-1)}"\n${keys.join("")}`);

async function login() {
  const child = spawn(env.SPINE, ["login", "suite", "--no-browser"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exit = new Promise((resolve) => child.on("exit", resolve));
  for await (const line of createInterface(child.stdout)) {
    if (line.trim().startsWith("http")) await fetch(line.trim());
  }
  if ((await exit) !== 0) process.exit(1);
}

async function spine(...args) {
  for (let logins = 0; ; logins++) {
    const { stdout, stderr } = spawnSync(env.SPINE, args, { env, encoding: "utf8" });
    console.error(stderr);
    if (!(stdout + stderr).includes("needs a login") || logins === 2) return stdout;
    await login();
  }
}

await spine("call", "test-tool");
