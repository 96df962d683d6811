// Calls greet at a URL, or in a spine that it starts, and prints the result.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const target = process.argv[2];
const client = new Client({ name: "user", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, async ({ params }) => ({ action: "accept", content: { name: `Ada (${params.message})` } }));
await client.connect(
  target.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args: ["serve"], env: process.env }),
);
await client.listTools();
console.log(JSON.stringify(await client.callTool({ name: "greet", arguments: {} })));
await client.close();
