"""Calls greet at a URL, or in a spine that it starts, and prints the result."""

import asyncio
import os
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def answer(context, params):
    return ElicitResult(action="accept", content={"name": f"Ada ({params.message})"})


async def main(target):
    if target.startswith("http"):
        transport = streamable_http_client(target)
    else:
        transport = stdio_client(StdioServerParameters(command=target, args=["serve"], env=dict(os.environ)))
    async with transport as streams, ClientSession(*streams[:2], elicitation_callback=answer) as session:
        await session.initialize()
        print(await session.call_tool("greet", {}))


asyncio.run(main(sys.argv[1]))
