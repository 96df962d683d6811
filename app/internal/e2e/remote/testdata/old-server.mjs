// A server of the revisions with a handshake, whose tool asks the user's name.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const requestedSchema = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };

const server = new McpServer({ name: "greeter", version: "1" });
server.registerTool("greet", { description: "Greets the user." }, async () => {
  const answer = await server.server.elicitInput({ message: "Who?", requestedSchema });
  return { content: [{ type: "text", text: `hello ${answer.content.name} from the old era` }] };
});
await server.connect(new StdioServerTransport());
