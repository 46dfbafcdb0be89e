"""The OpenAI SDK, within bounds.

Alone, it would read a reply of any size for any time, and send the headers that it finds in the
environment to every provider.
"""

import time
from typing import Any

import httpx2
import openai

from skills.llm.variables import headers_for

LARGEST_REPLY = 4 * 2**20
LARGEST_EMBEDDINGS = 32 * 2**20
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
    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        largest = LARGEST_EMBEDDINGS if request.url.path.endswith("/embeddings") else LARGEST_REPLY
        # A socket's timeout starts again with each byte, and a gateway may send spaces meanwhile.
        deadline = time.monotonic() + request.extensions["timeout"]["read"]
        options["stream"] = True
        response, content = super().send(request, **options), bytearray()
        try:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > largest:
                    raise TooLarge(largest)
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("The reply is overdue.", request=request)
        finally:
            response.close()
        headers = [it for it in response.headers.raw if it[0].lower() not in ABOUT_THE_BYTES]
        return httpx2.Response(
            response.status_code, headers=headers, content=bytes(content), request=request
        )
