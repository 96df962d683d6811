"""A server on HTTP, at the port given, whose tool asks the user's name."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("greeter")


class Who(BaseModel):
    name: str


def ask() -> Elicit[Who]:
    return Elicit("Who?", Who)


@server.tool()
def greet(who: Annotated[Who, Resolve(ask)], ctx: Context) -> str:
    era = "modern" if ctx.protocol_version == "2026-07-28" else "old"
    return f"hello {who.name} from the {era} era"


server.run("streamable-http", port=int(sys.argv[1]))
