"""The one place where a request leaves for a backend. It never retries and follows no redirect."""

import ssl
import time
from dataclasses import dataclass
from typing import Any

import urllib3
from django.utils.translation import gettext as _
from urllib3 import exceptions

from audit import jsontext
from skills.calls.actions.http.timeouts import new_pools

USUAL = {"Accept": "application/json", "User-Agent": "Countersign"}
BUSY = {408, 425, 429}
NEVER_CHANGES = {501, 505}
LARGEST_REPLY = 2 * 1024 * 1024
CHUNK = 64 * 1024
LASTING = (exceptions.SSLError, exceptions.DecodeError, exceptions.LocationValueError)

_kept_open = new_pools(num_pools=50, maxsize=16)


@dataclass(frozen=True)
class Reply:
    """What came back, if anything did."""

    connected: bool  # if not, the backend cannot have acted
    status: int | None = None
    text: str = ""
    problem: str = ""  # why there is no reply, or no whole one
    interrupted: bool = False  # by a timeout, or by a connection that failed
    retry_after: float = 0
    duration_ms: int = 0

    @property
    def may_pass(self) -> bool:
        """Whether asking again in a moment might get a better reply."""
        if self.status is None or 200 <= self.status < 300:
            return self.interrupted
        return self.status in BUSY or (self.status >= 500 and self.status not in NEVER_CHANGES)

    def json(self) -> Any:
        """The body's value, {} for no body. Raises ValueError if it cannot be read."""
        if self.problem:
            raise ValueError(self.problem)
        parsed = jsontext.loads(self.text) if self.text.strip() else {}
        return jsontext.loads(jsontext.dumps(parsed))


def exchange(
    method: str,
    url: str,
    *,
    body: bytes | None,
    headers: dict[str, str],
    timeout: float,
    reuse: bool,
) -> Reply:
    """Send one request. Only reads `reuse` a connection: a stale one leaves a write unknown."""
    pool = _kept_open if reuse else new_pools()
    started, response, content = time.monotonic(), None, bytearray()
    connected, problem, interrupted = True, "", False
    given = {name.lower() for name in headers}
    try:
        response = pool.urlopen(
            method,
            url,
            body=body,
            headers={name: it for name, it in USUAL.items() if name.lower() not in given} | headers,
            timeout=urllib3.Timeout(total=timeout),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        problem = _read(response, content)
    except (exceptions.HTTPError, OSError) as error:
        connected, problem = _explain(error)
        interrupted = not isinstance(error, LASTING)
    if response is not None:
        if problem or not reuse:
            response.close()
        response.release_conn()
    if not reuse:
        pool.clear()
    wait = response.headers.get("Retry-After", "") if response is not None else ""
    return Reply(
        connected=connected,
        status=response.status if response is not None else None,
        text=content.decode("utf-8-sig", errors="backslashreplace"),
        problem=problem,
        interrupted=interrupted,
        retry_after=float(wait) if wait.isdecimal() else 0,
        duration_ms=round((time.monotonic() - started) * 1000),
    )


def _read(response: urllib3.BaseHTTPResponse, content: bytearray) -> str:
    while chunk := response.read1(CHUNK, decode_content=True):
        content += chunk
        if len(content) > LARGEST_REPLY:
            return _("its reply is larger than 2 MB")
    return ""


def _explain(error: Exception) -> tuple[bool, str]:
    """Whether a connection was made, and what went wrong."""
    if isinstance(error, exceptions.NameResolutionError):
        return False, _("its host name was not found")
    if isinstance(error, exceptions.NewConnectionError | exceptions.LocationValueError):
        return False, _("nothing accepted the connection")
    if isinstance(error, exceptions.ConnectTimeoutError):
        return False, _("it did not accept the connection in time")
    if error.args and isinstance(error.args[0], ssl.SSLCertVerificationError):
        return False, _("its TLS certificate is not trusted")
    if isinstance(error, exceptions.TimeoutError):
        return True, _("it did not answer in time")
    return True, _("the connection broke")
