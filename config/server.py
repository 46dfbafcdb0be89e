"""The web server: uvicorn in front of Django's WSGI app, which costs less than its ASGI one."""

import asyncio
from contextlib import suppress

import uvicorn
from django.core.wsgi import get_wsgi_application
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from config.bridge import Bridge
from config.operations import process
from countersign.pools import Pool
from skills.calls import waits
from skills.calls.mcp.endpoint import Endpoint

AT_WORK = 16  # requests, each with a database connection. Those that wait do not count.
GRACE_SECONDS = 5
LARGEST_HEAD = 2**16
CLIENT = "countersign.client"
MCP_PATHS = ("/mcp", "/mcp/")  # both, as a client may not follow a redirect with its key


class Protocol(HttpToolsProtocol):
    """uvicorn's quick parser, which alone would gather headers until the memory ran out.

    It also lets a request know that its client has left, or that the server is stopping.
    """

    _gathered = 0
    _client: waits.Client | None = None

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > LARGEST_HEAD and not self.transport.is_closing():
            self.send_400_response("The address and the headers may have at most 64 KB.")

    def on_headers_complete(self) -> None:
        self._gathered = 0
        self._client = waits.Client(self.transport.is_closing)
        self.scope["state"][CLIENT] = self._client
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)

    def shutdown(self) -> None:
        if self._client:
            self._client.is_dismissed = True
        super().shutdown()


def application() -> ASGIApp:
    pool = Pool("web", AT_WORK)
    mcp, rest = Endpoint(pool), Bridge(get_wsgi_application(), pool)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        waits.client.set(scope.get("state", {}).get(CLIENT) or waits.Client())
        await answer(mcp if scope["path"] in MCP_PATHS else rest, scope, receive, send)

    return route


async def answer(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """uvicorn cancels a request that outlasts the grace at a stop, and would log it as a crash."""
    try:
        await app(scope, receive, send)
    except asyncio.CancelledError:
        message = (
            "The server stopped before this request ended. It may still have been carried out."
        )
        with suppress(RuntimeError):  # another answer has begun
            # Not 503, which tells a client that it is safe to send a write again.
            await JSONResponse({"code": "stopped", "message": message}, 500)(scope, receive, send)


def serve(host: str, port: int) -> None:
    app = application()
    process.collect_less()
    process.allow_many_sockets()
    uvicorn.run(
        app,
        host=host,
        port=port,
        access_log=False,
        http=Protocol,
        lifespan="off",
        log_config=None,
        loop="uvloop",
        proxy_headers=False,  # or any local client could name its own address
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ws="none",
    )
