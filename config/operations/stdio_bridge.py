"""Serving a stdio MCP server over Streamable HTTP, on loopback and behind a token."""

import asyncio
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from config.operations.process import STOPPING
from config.operations.stdio_server import (
    LARGEST_MESSAGE,
    Message,
    NoAnswer,
    NotSent,
    StdioServer,
    message_in,
)
from countersign import jsontext
from countersign.errors import CannotStart

GRACE_SECONDS = 5
INVALID_REQUEST, INTERNAL_ERROR, UNSUPPORTED_VERSION = -32600, -32603, -32022
HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}}


class StdioBridge:
    """An ASGI app. It speaks the revision that the server speaks, and keeps no sessions."""

    def __init__(self, server: StdioServer, token: str) -> None:
        self._server, self._token = server, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            response = await self._respond(Request(scope, receive))
            await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        scheme, _space, token = request.headers.get("Authorization", "").partition(" ")
        is_right = secrets.compare_digest(token.strip().encode("latin-1"), self._token)
        if scheme.lower() != "bearer" or not is_right:
            return _error(401, "Send the bridge's token, as Authorization: Bearer TOKEN.")
        if "Origin" in request.headers:
            return _error(403, "Web pages may not call the bridge.")
        if request.method != "POST":
            return _error(405, "Send each message as a POST. There are no sessions.")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_MESSAGE:
                return _error(413, "The body is larger than 32 MB.")
        if not (message := _request_in(body)):
            return _error(400, "The body is not one JSON-RPC message.")
        if "id" not in message or "method" not in message:
            return Response(status_code=202)  # it is about this caller, whom the server never meets
        return await self._relay_while_connected(message, request.receive)

    async def _relay_while_connected(self, message: Message, receive: Receive) -> Response:
        relay, hang_up = asyncio.create_task(self._relay(message)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait([relay, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if not relay.done():
                raise ClientDisconnect
            return relay.result()
        except asyncio.CancelledError:  # by uvicorn, when the grace at a stop is over
            return _error(502, "The bridge stopped before the server answered.", message["id"])
        finally:
            relay.cancel()
            hang_up.cancel()

    async def _relay(self, message: Message) -> Response:
        method, number = message["method"], message["id"]
        try:
            child = await self._server.running()
            if child.greeting and method == "initialize":
                return _json(200, {"id": number, "result": child.greeting})
            if child.greeting and method == "server/discover":
                return _only_older(child.greeting, number)
            answer = await child.ask(method, message.get("params"))
        except NotSent as why:
            # To a connection, only a 4xx proves that a write was not carried out.
            status = 424 if method == "tools/call" else 503
            return _error(status, f"The server behind the bridge is down: {why}.", number)
        except NoAnswer:
            return _error(502, "The server behind the bridge stopped before it answered.", number)
        try:
            return _json(200, answer | {"id": number})
        except (ValueError, RecursionError):  # such as NaN
            return _error(502, "The answer of the server behind the bridge is not JSON.", number)


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve` does, for the child's whole life


async def serve(server: StdioServer, listener: socket.socket, token: str, notice: str) -> None:
    """Print the notice once the server has answered, and go on until a signal."""
    config = uvicorn.Config(
        StdioBridge(server, token),
        access_log=False,
        http="h11",  # which limits the size of headers
        lifespan="off",
        log_config=None,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ws="none",
    )
    http, starting = _HttpServer(config), asyncio.create_task(server.running())

    def stop() -> None:
        http.should_exit = True
        starting.cancel()

    for number in STOPPING:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        with suppress(asyncio.CancelledError):
            await starting
            print(notice, flush=True)
            await http.serve([listener])
    except NotSent as why:
        raise CannotStart(f"The command is no working MCP server: {why}.") from None
    finally:
        await server.stop()


def _request_in(body: bytearray) -> Message | None:
    with suppress(ValueError, RecursionError):
        message = message_in(body.decode())
        jsontext.dumps(message)  # which refuses NaN
        return message
    return None


def _only_older(greeting: Message, number: Any) -> Response:
    """Makes a client fall back to `initialize`."""
    supported = {"supported": [greeting.get("protocolVersion")], "requested": "2026-07-28"}
    error = {"code": UNSUPPORTED_VERSION, "message": "Begin with initialize.", "data": supported}
    return _json(400, {"id": number, "error": error})


def _error(status: int, text: str, number: Any = None) -> Response:
    code = INVALID_REQUEST if number is None else INTERNAL_ERROR
    return _json(status, {"id": number, "error": {"code": code, "message": text}})


def _json(status: int, message: Message) -> Response:
    body = jsontext.dumps({"jsonrpc": "2.0"} | message)
    return Response(body, status, HEADERS_OF_STATUS.get(status), "application/json")
