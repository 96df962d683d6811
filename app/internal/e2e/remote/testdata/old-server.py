"""A server with a handshake, on the transport and port given, whose tool asks the user's name."""

import sys

from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

server = FastMCP("greeter", port=int(sys.argv[2]))


class Who(BaseModel):
    name: str


@server.tool()
async def greet(ctx: Context) -> str:
    answer = await ctx.elicit("Who?", Who)
    return f"hello {answer.data.name} from the old era"


server.run(sys.argv[1])
