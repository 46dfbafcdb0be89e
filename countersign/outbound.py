"""The one place where a request leaves for a backend. It never retries and follows no redirect."""

import re
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import urllib3
from django.utils.translation import gettext as _
from urllib3 import HTTPHeaderDict, exceptions

from countersign import charsets, jsontext
from countersign.pools import aside
from countersign.timeouts import Departure, Withheld, departing, new_pools

USUAL = {"Accept": "application/json", "User-Agent": "Countersign"}
BUSY = {408, 425, 429}
NEVER_CHANGES = {501, 505}
LARGEST_REPLY = 2 * 1024 * 1024
CHUNK = 64 * 1024
LASTING = (exceptions.SSLError, exceptions.DecodeError, exceptions.LocationValueError)

_kept_open = new_pools(num_pools=50, maxsize=32)


@dataclass(frozen=True)
class Reply:
    """What came back, if anything did."""

    was_sent: bool  # if not, the backend cannot have acted
    status: int | None = None
    headers: HTTPHeaderDict = field(default_factory=HTTPHeaderDict, repr=False)
    text: str = ""
    problem: str = ""  # why there is no reply, or no whole one
    interrupted: bool = False  # by a timeout, or by a connection that failed
    was_withheld: bool = False  # `may_send` gave False
    duration_ms: int = 0

    @property
    def may_pass(self) -> bool:
        """Whether asking again in a moment might get a better reply."""
        if self.status is None or 200 <= self.status < 300:
            return self.interrupted
        return self.status in BUSY or (self.status >= 500 and self.status not in NEVER_CHANGES)

    @property
    def retry_after(self) -> float:
        """The seconds for which the backend asks to be left alone."""
        wait = self.headers.get("Retry-After", "").strip()
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait):
            return float(wait)
        # By the backend's own clock if it tells the time, as ours may differ.
        now = _moment(self.headers.get("Date", "")) or datetime.now(UTC)
        return max(((_moment(wait) or now) - now).total_seconds(), 0)

    def json(self) -> Any:
        """The body's value, {} for no body. Raises ValueError if it cannot be read."""
        if self.problem:
            raise ValueError(self.problem)
        parsed = jsontext.loads(self.text) if self.text.strip() else {}
        return jsontext.loads(jsontext.dumps(parsed))


@aside()
def exchange(
    method: str,
    url: str,
    *,
    body: bytes | None,
    headers: dict[str, str],
    timeout: float,
    reuse: bool,
    may_send: Callable[[], bool] = lambda: True,
) -> Reply:
    """Send one request. Only reads `reuse` a connection: a stale one leaves a write unknown."""
    pool = _kept_open if reuse else new_pools()
    started, response, content = time.monotonic(), None, bytearray()
    departure, problem, fault = Departure(may_send, started + timeout), "", None
    given = {name.lower() for name in headers}
    usual = {name: value for name, value in USUAL.items() if name.lower() not in given}
    try:
        with departing(departure):
            response = pool.urlopen(
                method,
                url,
                body=body,
                headers=usual | headers,
                timeout=urllib3.Timeout(total=timeout),
                retries=False,
                redirect=False,
                preload_content=False,
            )
        problem = _read(response, content)
    except (exceptions.HTTPError, OSError) as error:
        problem, fault = _explain(error), error
    if response is not None:
        if problem or not reuse:
            response.close()
        response.release_conn()
    if not reuse:
        pool.clear()
    answered = response.headers if response is not None else HTTPHeaderDict()
    text, misfit = _text(bytes(content), answered.get("Content-Type", ""))
    return Reply(
        was_sent=departure.has_begun,
        status=response.status if response is not None else None,
        headers=answered,
        text=text,
        problem=problem or misfit,
        interrupted=fault is not None and not isinstance(fault, LASTING),
        was_withheld=isinstance(fault, Withheld),
        duration_ms=round((time.monotonic() - started) * 1000),
    )


def _read(response: urllib3.BaseHTTPResponse, content: bytearray) -> str:
    while chunk := response.read1(CHUNK, decode_content=True):
        content += chunk
        if len(content) > LARGEST_REPLY:
            return _("its reply is larger than 2 MB")
    return ""


def _text(content: bytes, content_type: str) -> tuple[str, str]:
    """The text, and why it is fit only for the log, if so."""
    try:
        return charsets.decode(content, content_type), ""
    except UnicodeDecodeError as error:
        problem = _("its reply is not text in the character set %s") % error.encoding
        return charsets.decode(content, content_type, "backslashreplace"), problem


def _moment(http_date: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _explain(error: Exception) -> str:
    causes = (error, *error.args)  # urllib3 wraps some of the socket's errors in its own
    if isinstance(error, exceptions.NameResolutionError):
        return _("its host name was not found")
    if isinstance(error, exceptions.NewConnectionError | exceptions.LocationValueError):
        return _("nothing accepted the connection")
    if isinstance(error, exceptions.ConnectTimeoutError):
        return _("it did not accept the connection in time")
    if any(isinstance(it, ssl.SSLCertVerificationError) for it in causes):
        return _("its TLS certificate is not trusted")
    if any(isinstance(it, exceptions.TimeoutError | TimeoutError) for it in causes):
        return _("it did not answer in time")
    return _("the connection broke")
