"""A server made with the official SDK. With `http`, it prints its port and wants a token."""

import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field
from starlette.responses import Response

server = MCPServer("records", log_level="ERROR")


@server.tool()
async def customer(
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], ctx: Context
) -> dict[str, str | int]:
    await ctx.report_progress(1, 2)
    return {"region": region, "pin": 73914}


@server.tool()
def erase() -> str:
    return "erased"


if sys.argv[1:] == ["http"]:
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        known = scope["type"] != "http" or (b"authorization", b"Bearer letmein") in scope["headers"]
        await (app if known else Response(status_code=401))(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(guarded, log_level="error", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])
else:
    server.run()
