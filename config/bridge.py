"""Runs Django's WSGI app from the async server, so that no slow client holds a shared thread.

A body of the usual size arrives before the view starts, and every answer leaves after it ends.
"""

import asyncio
import io
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from typing import Any, TypeVar

from a2wsgi.wsgi import build_environ
from django.conf import settings
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from countersign.pools import Pool, aside
from skills.calls import waits
from skills.calls.concurrency import patiently

Returned = TypeVar("Returned")
WSGIApp = Callable[[Any, Any], Iterable[bytes]]

PIECE = 64 * 1024
UPLOADS_AT_ONCE = 256  # each has a sleeping thread, and the next one waits with none
SILENCE_SECONDS = 60


class Bridge:
    def __init__(self, app: WSGIApp, pool: Pool) -> None:
        self._app, self._pool = app, pool
        self._uploads = asyncio.Semaphore(UPLOADS_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, limit = dict(scope["headers"]), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        is_chunked = b"transfer-encoding" in headers
        length = 0 if is_chunked else int(headers.get(b"content-length", 0))
        if length > limit:  # so that the view can refuse it before any of it is sent
            async with self._uploads:
                answer = await self._begin(scope, io.BufferedReader(_Upload(receive), PIECE))
            return await answer.send(receive, send)
        try:
            body = await _whole(Request(scope, receive), limit) if length or is_chunked else b""
        except ClientDisconnect:
            return None
        if body is None:
            message = f"A body with no Content-Length may have at most {limit} bytes."
            refusal = JSONResponse({"code": "too_large", "message": message}, 413)
            return await refusal(scope, receive, send)
        if is_chunked:  # Django would take it for empty
            framing = (b"transfer-encoding", b"content-length")
            others = [it for it in scope["headers"] if it[0] not in framing]
            scope = {**scope, "headers": [*others, (b"content-length", b"%d" % len(body))]}
        answer = await patiently(lambda: self._begin(scope, io.BytesIO(body)))
        if (client := waits.client.get()) and client.wait:
            # Asked afresh, so a key that was revoked meanwhile gets nothing.
            async with waits.watch_of(self._pool).after(client.wait):
                if client.has_left():
                    return None
                answer = await self._begin(scope, io.BytesIO(body))
        return await answer.send(receive, send)

    async def _begin(self, scope: Scope, body: io.BufferedIOBase) -> "_Answer":
        answer = _Answer(self._pool)
        await answer.run(answer.begin, self._app, build_environ(scope, body))  # type: ignore[arg-type]
        return answer


async def _whole(request: Request, limit: int) -> bytes | None:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)


class _Upload(io.RawIOBase):
    """A large body, which the view reads as it arrives."""

    def __init__(self, receive: Receive) -> None:
        self._receive, self._loop = receive, asyncio.get_running_loop()
        self._unread, self._has_more = io.BytesIO(), True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._unread.readinto(buffer)) and self._has_more:
            next_part = asyncio.wait_for(self._receive(), SILENCE_SECONDS)
            with aside():
                message = asyncio.run_coroutine_threadsafe(next_part, self._loop).result()
            if message["type"] == "http.disconnect":
                raise ConnectionResetError("The client left before the end of its body.")
            self._unread = io.BytesIO(message.get("body", b""))
            self._has_more = message.get("more_body", False)
        return count


class _Answer:
    """A long one is made piece by piece, each only when the client has taken the one before."""

    _start: Message
    _response: Iterable[bytes]
    _chunks: Iterator[bytes]

    def __init__(self, pool: Pool) -> None:
        self._pool, self._context = pool, copy_context()
        self._piece, self._has_more = b"", True

    async def run(self, function: Callable[..., Returned], *args: Any) -> Returned:
        return await asyncio.wrap_future(self._pool.submit(self._context.run, function, *args))

    def begin(self, app: WSGIApp, environ: object) -> None:
        self._response = app(environ, self._start_response)
        self._chunks = iter(self._response)
        self._make_piece()

    async def send(self, receive: Receive, send: Send) -> None:
        await send(self._start)
        if self._has_more:
            left = asyncio.ensure_future(_disconnection(receive))
            try:
                while self._has_more:
                    await send(self._body())
                    if left.done():
                        return await self.run(self._close)
                    await self.run(self._make_piece)
            finally:
                left.cancel()
        return await send(self._body())

    def _body(self) -> Message:
        return {"type": "http.response.body", "body": self._piece, "more_body": self._has_more}

    def _start_response(self, status: str, headers: list[tuple[str, str]]) -> None:
        encoded = [
            (name.lower().encode("latin-1"), value.strip().encode("latin-1"))
            for name, value in headers
        ]
        self._start = {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}

    def _make_piece(self) -> None:
        chunks, size, self._has_more = [], 0, False
        is_streamed = getattr(self._response, "streaming", True)
        try:
            for chunk in self._chunks:
                chunks.append(chunk)
                size += len(chunk)
                if is_streamed and size >= PIECE:
                    self._has_more = True
                    break
        finally:
            if not self._has_more:
                self._close()
        self._piece = b"".join(chunks)

    def _close(self) -> None:
        if close := getattr(self._response, "close", None):
            close()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
