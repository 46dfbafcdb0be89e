"""The OpenAI SDK, within bounds.

Alone, it would read a reply of any size for any time, and send the headers that it finds in the
environment to every provider.
"""

import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
import openai

from skills.llm.streams import is_stream
from skills.llm.variables import headers_for

LARGEST_REPLY = 4 * 2**20
LARGEST_EMBEDDINGS = 32 * 2**20
LARGEST_STREAM = 32 * 2**20  # each token comes in some 250 bytes of wrapping
END_OF_STREAM = re.compile(rb"\ndata: ?\[DONE\]\s*\Z")
ABOUT_THE_BYTES = {b"content-encoding", b"content-length", b"transfer-encoding"}


class TooLarge(openai.OpenAIError):
    """Of the SDK's own kind, which it does not answer by asking again."""

    def __init__(self, largest: int) -> None:
        self.megabytes = largest // 2**20


class ModelClient(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Listed here in full, so that a variable which a later SDK reads adds nothing either."""
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": f"OpenAI/Python {openai.__version__}",
            **headers_for(str(self.base_url), self.api_key),
        }


class BoundedClient(openai.DefaultHttpxClient):
    """It reads a stream to its end too, so the SDK asks again if one is dropped or overdue."""

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        # A socket's timeout starts again with each byte, and a gateway may send spaces meanwhile.
        deadline = time.monotonic() + request.extensions["timeout"]["read"]
        options["stream"] = True
        response = super().send(request, **options)
        try:
            with _hanging_up_at(deadline, response):
                content = _content_of(response, deadline)
        finally:
            response.close()
        headers = [it for it in response.headers.raw if it[0].lower() not in ABOUT_THE_BYTES]
        return httpx2.Response(
            response.status_code, headers=headers, content=content, request=request
        )


def _content_of(response: httpx2.Response, deadline: float) -> bytes:
    is_embeddings = response.request.url.path.endswith("/embeddings")
    largest, content = LARGEST_EMBEDDINGS if is_embeddings else LARGEST_REPLY, bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > largest:
            largest = LARGEST_STREAM if is_stream(content) else largest
            if len(content) > largest:
                raise TooLarge(largest)
        if time.monotonic() > deadline:
            raise _overdue(response)
        if END_OF_STREAM.search(content[-32:]):  # some servers leave it open
            break
    return bytes(content)


@contextmanager
def _hanging_up_at(deadline: float, response: httpx2.Response) -> Iterator[None]:
    """A stream that falls silent just before its deadline would get the whole time once more."""
    if "Content-Length" in response.headers:
        yield
        return
    connection = response.extensions["network_stream"].get_extra_info("socket")
    has_hung_up = threading.Event()

    def hang_up() -> None:
        has_hung_up.set()
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # beneath TLS, which is reading

    timer = threading.Timer(deadline - time.monotonic(), hang_up)
    timer.daemon = True
    timer.start()
    try:
        yield
    except httpx2.TransportError:
        if not has_hung_up.is_set():
            raise
    finally:
        timer.cancel()
    if has_hung_up.is_set():
        raise _overdue(response)


def _overdue(response: httpx2.Response) -> httpx2.ReadTimeout:
    return httpx2.ReadTimeout("The reply is overdue.", request=response.request)
