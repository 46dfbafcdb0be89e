"""The HTTP under the MCP SDK, which alone would round numbers and not say how far a call got."""

import json
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx2
from asgiref.sync import sync_to_async

from countersign import charsets, jsontext, tls
from countersign.outbound import LARGEST_REPLY, Departure, Withheld
from skills.calls.actions.http.credentials import Credentials

LARGEST_LISTING = 20 * 2**20
CALL = "tools/call"
EVENTS = "text/event-stream"


@dataclass
class Record:
    """One HTTP request, and as much of its response as came."""

    request: httpx2.Request
    message: dict[str, Any]  # the JSON-RPC message that it carried, if any
    response: httpx2.Response | None = None
    content: bytearray = field(default_factory=bytearray)

    def messages(self) -> Iterator[Any]:
        """What the server sent, with every digit."""
        kind = self.response.headers.get("Content-Type", "") if self.response else ""
        bodies = self._events() if kind.lower().startswith(EVENTS) else [bytes(self.content)]
        for body in bodies:
            with suppress(ValueError):
                yield jsontext.loads(jsontext.dumps(jsontext.loads(charsets.decode(body, kind))))

    def _events(self) -> list[bytes]:
        # Latin-1 gives the bytes back unchanged, where httpx would replace those that do not fit.
        stream = httpx2.Response(
            200,
            headers={"Content-Type": f"{EVENTS}; charset=latin-1"},
            content=bytes(self.content),
            request=self.request,
        )
        events = httpx2.EventSource(stream, max_event_size=None)
        return [event.data.encode("latin-1") for event in events]


class Transport(httpx2.AsyncHTTPTransport):
    """Holds the client to the connection's own address and to a number of bytes, and records."""

    def __init__(
        self,
        address: str,
        credentials: Credentials,
        departure: Departure,
        arguments: dict[str, Any],
    ) -> None:
        """`departure` and `arguments` are those of the `tools/call`."""
        super().__init__(verify=credentials.context or _tls())
        self._credentials = credentials
        self._with_slash, self._wants_slash = httpx2.URL(f"{address}/"), False
        self._arguments, self.departure = arguments, departure
        self.records: list[Record] = []
        self.bytes_left, self.was_withheld = LARGEST_LISTING, False
        self.objection = ""  # what TLS had against a connection

    def latest(self, method: str = "") -> Record | None:
        """The latest request with this JSON-RPC method, or with any."""
        asked = (it for it in reversed(self.records) if "method" in it.message)
        return next((it for it in asked if method in ("", it.message["method"])), None)

    def answers_to(self, method: str) -> list[dict[str, Any]]:
        """In order. One may come on another HTTP request, if its stream broke and was resumed."""
        asked = [it for it in self.records if it.message.get("method") == method]
        streams = [it for it in self.records if it.request.method == "GET"]
        answers: dict[str, dict[str, Any]] = {}
        for message in (it for record in asked + streams for it in record.messages()):
            if isinstance(message, dict) and "method" not in message:
                answers.setdefault(str(message.get("id")), message)
        return [answers.get(str(it.message["id"]), {}) for it in asked]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        message = _message_in(await request.aread())
        is_call = message.get("method") == CALL
        if is_call:
            request, self.bytes_left = self._exact(request, message), LARGEST_REPLY
        self.records.append(record := Record(request, message))
        try:
            response = await self._respond(request, may_redirect=not is_call)
        except (httpx2.TransportError, ssl.SSLError) as error:
            self.objection = tls.explain(error)
            if is_call:
                self.departure.note_failure(error)
            raise
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.headers.pop("Content-Encoding", None)  # none was asked for, so none is unpacked
        response.stream = _Recorded(response.stream, record, self)
        record.response = response
        return response

    async def _respond(self, request: httpx2.Request, *, may_redirect: bool) -> httpx2.Response:
        if self._wants_slash:
            request.url, may_redirect = self._with_slash, False
        response = await super().handle_async_request(self._signed(request))
        if response.has_redirect_location:
            # An address is stored without its last slash, which some servers insist on.
            leads_to = request.url.join(response.headers.pop("Location"))
            if may_redirect and leads_to.path == self._with_slash.path:
                await response.aclose()
                self._wants_slash = True
                return await self._respond(request, may_redirect=False)
        return response

    def _signed(self, request: httpx2.Request) -> httpx2.Request:
        """A copy, as the SDK and httpx quote the original's address in errors and logs."""
        return httpx2.Request(
            request.method,
            self._credentials.in_address(str(request.url)),
            headers=request.headers,
            stream=request.stream,
            extensions=request.extensions,
        )

    def _exact(self, request: httpx2.Request, message: dict[str, Any]) -> httpx2.Request:
        params = message["params"] | {"arguments": self._arguments}
        del request.headers["Content-Length"]
        return httpx2.Request(
            request.method,
            request.url,
            headers=request.headers,
            content=jsontext.dumps(message | {"params": params}).encode(),
            extensions={**request.extensions, "trace": self._before_writing},
        )

    async def _before_writing(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("start_tls.complete"):
            secured = details["return_value"].get_extra_info("ssl_object")
            self.departure.tls_version = secured.version()
        if not event.endswith(("send_request_headers.started", "send_request_body.started")):
            return
        # On the sender's own thread, where it may use the database.
        if not (self.departure.has_begun or await sync_to_async(self.departure.may_send)()):
            self.was_withheld = True
            raise Withheld
        # A process that was frozen gets here before its event loop notices the time.
        if time.monotonic() >= self.departure.deadline:
            raise TimeoutError
        self.departure.has_begun = True


class _Recorded(httpx2.AsyncByteStream):
    def __init__(
        self, stream: httpx2.AsyncByteStream, record: Record, transport: Transport
    ) -> None:
        self._stream, self._record, self._transport = stream, record, transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._transport.bytes_left -= len(chunk)
            if self._transport.bytes_left < 0:
                raise httpx2.ReadError("The reply is too large.")
            self._record.content += chunk
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _message_in(body: bytes) -> dict[str, Any]:
    # Not jsontext's, as the message holds the arguments deeper than they may be nested.
    return dict(json.loads(body)) if body else {}


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
