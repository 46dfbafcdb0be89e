"""Speaking MCP, in its current revision and those that begin with `initialize`, through the SDK."""

import logging
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from django.db import InterfaceError, OperationalError
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext, apply_extensions
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from accounts.models import Key
from countersign import jsontext, traces
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.mcp.handler import Handler, Returned, Terms, Threads
from skills.calls.mcp.tasks import Tasks
from skills.calls.mcp.tools import ANSWER, CALL, PREFIX, SEARCH
from skills.calls.models import READY
from skills.calls.results import Result
from skills.calls.waits import wait_on
from skills.catalog.grants import agent_of

VERSION = version("countersign")
INSTRUCTIONS = (
    "Every tool answers with a status. success: it was done. failed: read the message, and try "
    "again only with corrected arguments or if retryable is true. needs_confirmation: nothing has "
    "happened yet, as a person must approve it. running: it is under way. unknown: it may have "
    "happened, so never repeat it. Collect the last three with the status tool, by their call_id."
)
GREETINGS = ("initialize", "server/discover")
UNDER_WAY = ("needs_confirmation", "running")

logger = logging.getLogger(__name__)


class Fractions:
    """Keeps decimals exact through the SDK: each goes in as a marked string, and is unquoted in the
    response body."""

    def __init__(self) -> None:
        self._mark = ""

    def marked(self, value: Any) -> Any:
        return jsontext.with_fractions(value, self._marked)

    def unmarking(self, send: Send) -> Send:
        async def send_unmarked(message: Message) -> None:
            if self._mark and "headers" in message:
                # The body is about to get shorter.
                message["headers"] = [it for it in message["headers"] if it[0] != b"content-length"]
            elif self._mark and "body" in message:
                marked = rf'"{self._mark}([-+.e0-9]+)"'.encode()
                message["body"] = re.sub(marked, rb"\1", message["body"])
            await send(message)

        return send_unmarked

    def _marked(self, number: jsontext.Number) -> str:
        self._mark = self._mark or secrets.token_hex(16)  # so that no text can pass for a number
        return self._mark + jsontext.dumps(number)


class Exchange:
    """The server for one request. Nothing outlives it, so any web process can take the next."""

    def __init__(self, key: Key, on_behalf_of: str, message: Any, threads: Threads) -> None:
        self._key, self._on_behalf_of, self._run = key, on_behalf_of, threads.run
        self._message, self._fractions = message, Fractions()
        self._watch = threads.watch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server: Server[Any] = Server(
            "countersign",
            title="Countersign",
            version=VERSION,
            instructions=await self._instructions(),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            # Otherwise the SDK lists the tools before each call, for headers that nothing here
            # reads.
            get_tool_input_schema=lambda name: None,
        )
        apply_extensions(server, [Tasks(self)])
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        with traces.within(self._callers_span(scope)):
            async with manager.run():
                await manager.handle_request(scope, receive, self._fractions.unmarking(send))

    def _callers_span(self, scope: Scope) -> traces.Span | None:
        """MCP carries it in `_meta`. A client that only traces its HTTP sends the header."""
        if not traces.is_on():
            return None
        match self._message:
            case {"params": {"_meta": {"traceparent": said}}} if span := traces.of_caller(said):
                return span
        return traces.of_caller(Headers(scope=scope).get("traceparent"))

    async def _instructions(self) -> str:
        """The server's instructions, plus the agent's own if it runs in the client (no model)."""
        if not isinstance(self._message, dict) or self._message.get("method") not in GREETINGS:
            return INSTRUCTIONS
        agent = (await self._run(agent_of, self._key)).definition
        return INSTRUCTIONS if agent.model else f"{agent.instructions}\n\n{INSTRUCTIONS}".strip()

    async def _list_tools(
        self, context: ServerRequestContext[Any], params: object
    ) -> types.ListToolsResult:
        with _as_protocol_errors():
            tools = self._fractions.marked(await self._run(self._handler(context).tools))
            return types.ListToolsResult(tools=[types.Tool.model_validate(it) for it in tools])

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        with _as_protocol_errors():
            handler = self._handler(context)
            # Use our own parse of the arguments, as the SDK's has turned decimals into floats.
            arguments = self._message["params"].get("arguments") or {}
            try:
                result = await self._use(handler, params.name, arguments)
            except Refused as refusal:
                result = _own_result(params.name, "failed", refusal.code, refusal.message)
            return self.tool_result(result)

    def tool_result(self, result: Result) -> types.CallToolResult:
        text = jsontext.dumps(result.as_data())
        return types.CallToolResult(
            content=[types.TextContent(text=text)],
            # Parsed back from the text, in which lone surrogates have been replaced.
            structured_content=self._fractions.marked(jsontext.stored(text)),
            is_error=result.status in ("failed", "unknown"),
        )

    async def work(
        self, context: ServerRequestContext[Any], job: Callable[[Handler], Returned]
    ) -> Returned:
        with _as_protocol_errors():
            return await self._run(job, self._handler(context))

    def _handler(self, context: ServerRequestContext[Any]) -> Handler:
        return Handler(self._key, Terms.read(context.meta or {}, self._on_behalf_of))

    async def _use(self, handler: Handler, name: str, arguments: dict[str, Any]) -> Result:
        if not (name.startswith(PREFIX) and (tool := await self._run(handler.own_tool, name))):
            return await self._run(handler.call, name, arguments)
        arguments = tool.read(arguments)
        if tool is CALL:
            return await self._run(handler.call, **arguments)
        if tool is ANSWER:
            return await self._run(handler.answer, **arguments)
        if tool is SEARCH:
            return _own_result(
                name, "success", "ok", data=await self._run(handler.search, **arguments)
            )
        return await self._collect(handler, **arguments)

    async def _collect(
        self, handler: Handler, call_id: str, wait_seconds: jsontext.Number
    ) -> Result:
        result = await self._run(handler.status, call_id)
        if not wait_seconds or result.status not in UNDER_WAY or result.code == READY:
            return result
        wait = await self._run(wait_on, result.call_id, float(wait_seconds))
        async with self._watch.after(wait):
            return await self._run(handler.status, call_id)


def _own_result(name: str, status: str, code: str, message: str = "", data: Any = None) -> Result:
    """A result in a call's shape, for a request that made no call."""
    return Result(status=status, code=code, message=message, skill=name, data=data or {})


@contextmanager
def _as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise MCPError(types.INVALID_PARAMS, refusal.message) from None
    except (OperationalError, InterfaceError) as error:
        logger.warning("An MCP request cannot use the database: %s", str(error).partition("\n")[0])
        message = _("The server is busy. A change may or may not have been made.")
        raise MCPError(types.INTERNAL_ERROR, message) from None
    except Exception:
        # In the older revisions, the SDK would send the client the exception's own text.
        logger.exception("An MCP request failed.")
        message = _("Something went wrong on the server. A change may or may not have been made.")
        raise MCPError(types.INTERNAL_ERROR, message) from None
