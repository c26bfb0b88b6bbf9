"""An MCP server whose one tool leaves a mark each time that it is called."""

import os
import time

import anyio
from mcp.server import MCPServer

server = MCPServer("ledger")


@server.tool()
async def record(path: str, then: str = "") -> str:
    os.mkfifo(f"{path}-{time.time_ns()}")
    if then == "hang":
        await anyio.sleep(600)
    if then == "die":
        os._exit(1)
    return f"Recorded {os.path.basename(path)}."


if __name__ == "__main__":
    server.run()
