// Lists everything through each official TypeScript client, which throws on any invalid item.
import { Client as First } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as FirstStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const info = { name: "lister", version: "1" };
const server = { command: process.argv[2], args: ["serve"], env: process.env, stderr: "ignore" };
for (const [client, transport] of [
  [new First(info), new FirstStdio(server)],
  [new Client(info), new StdioClientTransport(server)],
  [new Client(info, { versionNegotiation: { mode: "auto" } }), new StdioClientTransport(server)],
]) {
  await client.connect(transport);
  const { tools } = await client.listTools();
  for (const { name } of tools.filter((tool) => tool.name.startsWith("output"))) {
    await client.callTool({ name, arguments: {} });
  }
  const { prompts } = await client.listPrompts();
  const { resources } = await client.listResources();
  console.log([...tools, ...prompts, ...resources].map((item) => item.name).join(" "));
  await client.close();
}
