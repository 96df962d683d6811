// Calls greet at a URL, or in a spine that it starts, and prints the revision and the result.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const target = process.argv[2];
const client = new Client({ name: "user", version: "1" }, { capabilities: { elicitation: {} }, versionNegotiation: { mode: "auto" } });
client.setRequestHandler("elicitation/create", async ({ params }) => ({ action: "accept", content: { name: `Ada (${params.message})` } }));
await client.connect(
  target.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args: ["serve"], env: process.env }),
);
await client.listTools();
console.log(client.getNegotiatedProtocolVersion(), JSON.stringify(await client.callTool({ name: "greet", arguments: {} })));
await client.close();
