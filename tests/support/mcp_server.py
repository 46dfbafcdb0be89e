"""A real MCP server, made with the official SDK, that counts what its tools are asked."""

import socket
import threading

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from tests.support.instance import wait_for


class Warehouse:
    def __init__(self, path="/mcp", **tls):
        self.calls, self.headers, self.queries = [], [], []
        self.refuse_with = None  # an HTTP status, for calls of tools
        self.tools = MCPServer("warehouse", log_level="CRITICAL")
        self._define_tools()
        self._app = self.tools.streamable_http_app(streamable_http_path=path)
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}{path}"
        config = uvicorn.Config(
            self._serve, log_config=None, interface="asgi3", timeout_graceful_shutdown=0.1, **tls
        )
        self._server = uvicorn.Server(config)
        threading.Thread(target=self._server.run, args=[[listener]], daemon=True).start()
        wait_for(lambda: self._server.started, "the MCP server")

    def close(self):
        self._server.should_exit = True

    async def _serve(self, scope, receive, send):
        headers = {name.decode(): value.decode() for name, value in scope.get("headers", [])}
        self.headers.append(headers)
        self.queries += [scope["query_string"].decode()] if scope["type"] == "http" else []
        if self.refuse_with and headers.get("mcp-method") == "tools/call":
            self.calls.append("refused")
            moved = [(b"location", b"/mcp")]
            await send(
                {"type": "http.response.start", "status": self.refuse_with, "headers": moved}
            )
            await send({"type": "http.response.body"})
        else:
            await self._app(scope, receive, send)

    def _define_tools(self):
        @self.tools.tool(name="stock.level", annotations=ToolAnnotations(read_only_hint=True))
        def stock_level(sku: str, site: str | None = None) -> dict[str, int]:
            """Tells how many of an article are in stock."""
            self.calls.append(("level", sku))
            return {sku: 7}

        @self.tools.tool(structured_output=False)
        async def ship(order: str) -> str:
            """Ships an order."""
            self.calls.append(("ship", order))
            if order == "gone":
                raise ToolError("out_of_stock: none is left")
            if order == "crash":
                raise RuntimeError
            if order == "slow":
                await anyio.sleep(60)
            return "x" * 3 * 2**20 if order == "huge" else f"Shipped {order}"
