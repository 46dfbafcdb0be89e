"""Talking to a remote MCP server through the official client, and noting how far a call got."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import httpx2
from asgiref.sync import async_to_sync
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.types import RequestParamsMeta
from pydantic import ValidationError
from urllib3 import HTTPHeaderDict

from countersign import jsontext, traces
from countersign.messages import gettext as _
from countersign.outbound import BUSY, Departure, Reply
from countersign.pools import aside
from skills.calls.actions.attempts import MaySend
from skills.calls.actions.http.credentials import Credentials
from skills.calls.actions.http.replies import is_refusal
from skills.calls.actions.mcp.transport import CALL, Record, Transport
from skills.calls.actions.paging import arguments_to_send
from skills.calls.models import Call
from skills.catalog.definitions.setup import ConnectionDefinition

MOST_PAGES = 200
LASTING_ERRORS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
# A tool can raise these after it has acted, and servers turn some of them into a 400 or a 404.
TOOL_ERRORS = (
    *LASTING_ERRORS,
    types.INTERNAL_ERROR,
    types.HEADER_MISMATCH,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.UNSUPPORTED_PROTOCOL_VERSION,
)


@dataclass(frozen=True)
class Exchange:
    """What came of a visit to a server."""

    reply: Reply  # to `tools/call`, or else to the request at which the visit ended
    answer: Any = None  # None unless the work was done
    error: dict[str, Any] = field(default_factory=dict)  # JSON-RPC's, in answer to `tools/call`
    tls_refused: bool = False
    listed: dict[str, Any] | None = None  # a write's tool, as the server had it just before

    @property
    def was_refused(self) -> bool:
        """No JSON-RPC error proves it: the TypeScript SDK sends -32602 after the tool has run."""
        is_the_tools = self.reply.status in (400, 404) and self.error.get("code") in TOOL_ERRORS
        return self.reply.was_sent and is_refusal(self.reply.status) and not is_the_tools

    @property
    def may_pass(self) -> bool:
        is_lasting = is_refusal(self.reply.status) or self.error.get("code") in LASTING_ERRORS
        is_lasting |= self.tls_refused
        return self.answer is None and (self.reply.status in BUSY or not is_lasting)


class _TooLarge(Exception):
    pass


def call_tool(
    call: Call,
    connection: ConnectionDefinition,
    credentials: Credentials,
    may_send: MaySend,
    may_call: Callable[[dict[str, Any]], bool] | None,
) -> Exchange:
    """With `may_call`, a write leaves only if its tool could be listed, and passes that."""
    assert call.definition.action.mcp
    tool, arguments, is_write = (
        call.definition.action.mcp.tool,
        arguments_to_send(call),
        call.is_write,
    )
    started = time.monotonic()
    departure = Departure(may_send, started + connection.timeout_seconds)
    transport = Transport(connection.base_url, credentials, departure, arguments)
    listed = None
    meta = cast(RequestParamsMeta, traces.to_pass_on()) or None

    async def work(client: Client) -> None:
        nonlocal listed
        if not is_write:
            await client.call_tool(tool, arguments, meta=meta)
            return
        # A tool's listing may ask for some arguments in headers too. The client would learn that
        # from a refusal and call again, so a write lists first, and goes through the session.
        try:
            listed = await _listed(client, transport, tool)
        except (MCPError, ValidationError, _TooLarge):
            if may_call:
                raise
        if not may_call or (listed and may_call(listed)):
            await client.session.call_tool(tool, arguments, meta=meta)

    own = {"Idempotency-Key": call.id} if is_write else {}
    error = _visit(connection, credentials.headers | own, transport, work)
    answer = (transport.answers_to(CALL) or [{}])[-1]
    result = None if error else answer.get("result")
    said = answer["error"] if isinstance(answer.get("error"), dict) else {}
    record = transport.latest(CALL) or transport.latest()
    reply = _reply(transport, record, error, started, is_whole=result is not None)
    if said:
        reply = replace(reply, text=jsontext.dumps(answer))
    return Exchange(reply, result, said, tls_refused=bool(transport.objection), listed=listed)


def list_tools(connection: ConnectionDefinition, credentials: Credentials) -> Exchange:
    started = time.monotonic()
    transport = Transport(connection.base_url, credentials, Departure(lambda: False, started), {})
    usable: list[str] = []  # the SDK leaves out the tools that the protocol forbids

    async def work(client: Client) -> None:
        async for page in _pages(client):
            usable.extend(page)

    error, tools = _visit(connection, credentials.headers, transport, work), None
    pages = [it.get("result") for it in transport.answers_to("tools/list")]
    if not error and all(pages):
        names = set(usable)
        tools = [tool for page in pages if page for tool in page["tools"] if tool["name"] in names]
    reply = _reply(transport, transport.latest(), error, started, is_whole=tools is not None)
    return Exchange(reply, tools)


async def _listed(client: Client, transport: Transport, name: str) -> dict[str, Any] | None:
    """A tool with every digit, or only its name if it is gone. None if its page is not JSON."""
    async for names in _pages(client):
        if name in names:
            page = transport.answers_to("tools/list")[-1].get("result")
            return page and {tool["name"]: tool for tool in page["tools"]}[name]
    return {"name": name}


async def _pages(client: Client) -> AsyncIterator[list[str]]:
    """The names of the server's tools."""
    cursor = None
    for _page in range(MOST_PAGES):
        listing = await client.list_tools(cursor=cursor)
        yield [tool.name for tool in listing.tools]
        if not (cursor := listing.next_cursor):
            return
    raise _TooLarge


def _visit(
    connection: ConnectionDefinition,
    headers: dict[str, str],
    transport: Transport,
    work: Callable[[Client], Awaitable[None]],
) -> BaseException | None:
    """What kept the work from ending, if anything did."""
    is_done = False

    async def visit() -> None:
        nonlocal is_done
        async with (
            asyncio.timeout(connection.timeout_seconds),
            httpx2.AsyncClient(
                transport=transport, headers=headers | {"Accept-Encoding": "identity"}, timeout=None
            ) as http,
            Client(
                streamable_http_client(
                    connection.base_url, http_client=http, max_sse_event_size=None
                ),
                client_info=types.Implementation(name="Countersign", version="1"),
                cache=None,
                validate_tool_results=False,  # the skill's own `returns` does that
                input_required_max_rounds=0,  # another round would be a second send
            ) as client,
        ):
            await work(client)
            is_done = True

    try:
        with aside():
            async_to_sync(visit, force_new_loop=True)()
    except Exception as error:
        if not is_done:  # or else only saying goodbye failed
            return _TooLarge() if transport.bytes_left < 0 else _cause(error)
    return None


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _reply(
    transport: Transport,
    record: Record | None,
    error: BaseException | None,
    started: float,
    *,
    is_whole: bool,
) -> Reply:
    response = record.response if record else None
    status = response.status_code if response else None
    headers = response.headers.raw if response else []
    has_met = bool(transport.latest(CALL) or transport.latest("tools/list"))
    objection = "" if response else transport.objection or _hung_up_at_once(transport, error)
    return Reply(
        was_sent=transport.departure.has_begun,
        status=status,
        headers=HTTPHeaderDict([(name.decode(), it.decode("latin-1")) for name, it in headers]),
        problem="" if is_whole else objection or _explain(error, status or 200, has_met=has_met),
        was_withheld=transport.was_withheld,
        duration_ms=round((time.monotonic() - started) * 1000),
    )


def _hung_up_at_once(transport: Transport, error: BaseException | None) -> str:
    """asyncio drops a socket when a write fails, and with it a server's unread alert."""
    is_hang_up = isinstance(error, httpx2.ReadError | httpx2.RemoteProtocolError)
    records = transport.records
    if is_hang_up and all(it.request.url.scheme == "https" and not it.response for it in records):
        return _("it hung up after the TLS handshake, perhaps over the client certificate")
    return ""


def _explain(error: BaseException | None, status: int, *, has_met: bool) -> str:
    if isinstance(error, _TooLarge):
        return _("its reply is too large")
    if isinstance(error, TimeoutError):
        return _("it did not answer in time")
    if isinstance(error, httpx2.ConnectError):
        return _("nothing accepted the connection")
    if isinstance(error, httpx2.TransportError):
        return _("the connection broke")
    if status >= 300:
        return _("it answered HTTP %d") % status
    if isinstance(error, MCPError) and has_met:
        return _("it answered with the error “%s”") % error.message
    return _("its answer is not what an MCP server gives")
