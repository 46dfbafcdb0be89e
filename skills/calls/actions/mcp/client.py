"""Talking to a remote MCP server through the official client, and noting how far a call got."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2
from django.utils.translation import gettext as _
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND, Implementation

from skills.calls.actions.http.outbound import LARGEST_REPLY
from skills.catalog.definitions.setup import ConnectionDefinition

LARGEST_LISTING = 20 * 2**20
MOST_PAGES = 200


@dataclass
class Exchange:
    """What came of a visit to a server."""

    answer: Any = None  # None unless the work was done
    problem: str = ""
    reached: bool = False  # the work began, so the server may have acted
    refused: bool = False  # the server said that it did not act
    status: int | None = None  # of the latest POST


def call_tool(
    connection: ConnectionDefinition, headers: dict[str, str], tool: str, arguments: dict[str, Any]
) -> Exchange:
    async def work(client: Client) -> dict[str, Any]:
        return _as_data(await client.call_tool(tool, arguments))

    return asyncio.run(_visit(connection, headers, work, LARGEST_REPLY))


def list_tools(connection: ConnectionDefinition, headers: dict[str, str]) -> Exchange:
    async def work(client: Client) -> list[dict[str, Any]]:
        tools: list[dict[str, Any]] = []
        cursor = None
        for _page in range(MOST_PAGES):
            listing = await client.list_tools(cursor=cursor)
            tools += map(_as_data, listing.tools)
            if not (cursor := listing.next_cursor):
                return tools
        raise _TooLarge

    return asyncio.run(_visit(connection, headers, work, LARGEST_LISTING))


async def _visit(
    connection: ConnectionDefinition,
    headers: dict[str, str],
    work: Callable[[Client], Awaitable[Any]],
    largest: int,
) -> Exchange:
    exchange = Exchange()
    guard = _Guard(connection.base_url, exchange, largest)
    try:
        async with (
            asyncio.timeout(connection.timeout_seconds),
            httpx2.AsyncClient(
                transport=guard, headers=headers | {"Accept-Encoding": "identity"}, timeout=None
            ) as http,
            Client(
                streamable_http_client(
                    connection.base_url, http_client=http, max_sse_event_size=None
                ),
                client_info=Implementation(name="Countersign", version="1"),
                cache=None,
                validate_tool_results=False,  # the skill's own `returns` does that
                input_required_max_rounds=0,  # another round would be a second send
            ) as client,
        ):
            exchange.reached, exchange.status = True, None
            exchange.answer = await work(client)
    except Exception as error:
        if exchange.answer is None:  # or else only saying goodbye failed
            _explain(exchange, _TooLarge() if guard.left < 0 else _cause(error))
    return exchange


def _as_data(model: Any) -> dict[str, Any]:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_unset=True))


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _explain(exchange: Exchange, error: BaseException) -> None:
    status = exchange.status or 200
    is_rejection = isinstance(error, MCPError) and error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
    exchange.refused = 400 <= status < 500 or (is_rejection and status < 300)
    if isinstance(error, _TooLarge):
        exchange.problem = _("its reply is too large")
    elif isinstance(error, TimeoutError):
        exchange.problem = _("it did not answer in time")
    elif isinstance(error, httpx2.ConnectError):
        exchange.problem = _("nothing accepted the connection, or its certificate is not trusted")
    elif isinstance(error, httpx2.TransportError):
        exchange.problem = _("the connection broke")
    elif status >= 300:
        exchange.problem = _("it answered HTTP %d") % status
    elif isinstance(error, MCPError) and exchange.reached:
        exchange.problem = _("it answered with the error “%s”") % error.message
    else:
        exchange.problem = _("its answer is not what an MCP server gives")


class _TooLarge(Exception):
    pass


class _Guard(httpx2.AsyncHTTPTransport):
    """Holds the client to the connection's own address, and to a number of bytes."""

    def __init__(self, address: str, exchange: Exchange, largest: int) -> None:
        super().__init__(verify=_tls())
        self._with_slash, self._exchange, self.left = httpx2.URL(f"{address}/"), exchange, largest
        self._wants_slash = False

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._wants_slash:
            request.url = self._with_slash
        response = await super().handle_async_request(request)
        if response.has_redirect_location:
            # An address is stored without its last slash, which some servers insist on.
            leads_to = request.url.join(response.headers.pop("Location"))
            if leads_to.path == self._with_slash.path and not self._has_begun:
                await response.aclose()
                self._wants_slash = True
                return await self.handle_async_request(request)
        if request.method == "POST":
            self._exchange.status = response.status_code
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.headers.pop("Content-Encoding", None)  # none was asked for, so none is unpacked
        response.stream = _Counted(response.stream, self)
        return response

    @property
    def _has_begun(self) -> bool:
        return self._wants_slash or self._exchange.reached


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, guard: _Guard) -> None:
        self._stream, self._guard = stream, guard

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._guard.left -= len(chunk)
            if self._guard.left < 0:
                raise httpx2.ReadError("The reply is too large.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
