"""Calls greet at a URL, or in a spine that it starts, and prints the revision and the result."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def answer(context, params):
    return ElicitResult(action="accept", content={"name": f"Ada ({params.message})"})


async def main(target):
    if not target.startswith("http"):
        target = StdioServerParameters(command=target, args=["serve"], env=dict(os.environ))
    async with Client(target, elicitation_callback=answer) as client:
        print(client.protocol_version, await client.call_tool("greet", {}))


asyncio.run(main(sys.argv[1]))
