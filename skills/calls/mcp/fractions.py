"""Getting fractions out through the SDK, which would write each as a float or as text."""

import re
import secrets
from typing import Any

from starlette.types import Message, Send

from audit import jsontext


class Fractions:
    """Those of one answer. The SDK is given marked text, which is unquoted on its way out."""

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
