// A server of the modern revision alone, whose tool asks the user's name.
import { McpServer, acceptedContent, inputRequired } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const requestedSchema = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };

serveStdio(
  () => {
    const server = new McpServer({ name: "greeter", version: "1" });
    server.registerTool("greet", { description: "Greets the user." }, async (ctx) => {
      const answer = acceptedContent(ctx.mcpReq.inputResponses, "who");
      if (!answer) return inputRequired({ inputRequests: { who: inputRequired.elicit({ message: "Who?", requestedSchema }) } });
      return { content: [{ type: "text", text: `hello ${answer.name} from the modern era` }] };
    });
    return server;
  },
  { legacy: "reject" },
);
