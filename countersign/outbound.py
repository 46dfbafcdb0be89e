"""Sending one HTTP request that no library makes for us. It never retries or redirects."""

import http.client
import io
import re
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import HTTPHeaderDict, connection, exceptions

from countersign import charsets, jsontext, tls
from countersign.messages import gettext as _
from countersign.pools import aside

LAST_LOOK_SECONDS = 0.1
PIECE = 16 * 1024  # one TLS record, as each record gets the socket's timeout afresh

USUAL = {"Accept": "application/json", "User-Agent": "Countersign"}
BUSY = {408, 425, 429}
NEVER_CHANGES = {501, 505}
LONGEST_WAIT = 366 * 86400  # seconds
LARGEST_REPLY = 2 * 1024 * 1024
CHUNK = 64 * 1024
LASTING = (exceptions.SSLError, exceptions.DecodeError, exceptions.LocationValueError)


class Withheld(exceptions.HTTPError):
    """`may_send` gave False."""


@dataclass
class Departure:
    """One request on its way out."""

    may_send: Callable[[], bool]
    deadline: float  # by time.monotonic()
    has_begun: bool = False  # some of it may have left
    tls_version: str | None = None  # of the connection that was opened for it

    def note_failure(self, error: BaseException) -> None:
        """For an error that came before any of the reply."""
        self.has_begun &= not tls.proves_unread(error, self.tls_version)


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
            return min(float(wait), LONGEST_WAIT)
        # By the backend's own clock if it tells the time, as ours may differ.
        now = _moment(self.headers.get("Date", "")) or datetime.now(UTC)
        return min(max(((_moment(wait) or now) - now).total_seconds(), 0), LONGEST_WAIT)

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
    by_proxy: bool = False,
    context: ssl.SSLContext | None = None,
) -> Reply:
    """Send one request. Only reads `reuse` a connection: a stale one leaves a write unknown.

    With `by_proxy`, a new connection follows HTTPS_PROXY and NO_PROXY, as other programs do.
    With no `context`, it trusts the system's CAs and shows no certificate.
    """
    pool = _kept_open(context) if reuse else _new_pools(ssl_context=context)
    started, response, content = time.monotonic(), None, bytearray()
    departure, problem, fault = Departure(may_send, started + timeout), "", None
    given = {name.lower() for name in headers}
    usual = {name: value for name, value in USUAL.items() if name.lower() not in given}
    try:
        if by_proxy and not reuse and (proxy := _proxy_for(url)):
            pool = _new_pools(proxy, ssl_context=context)
        with _departing(departure):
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
        if response is None:
            departure.note_failure(error)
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


def _proxy_for(url: str) -> str:
    target, proxies = urllib3.util.parse_url(url), getproxies()
    proxy = proxies.get(target.scheme or "") or proxies.get("all")
    if not proxy or proxy_bypass(target.netloc or ""):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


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
    if objection := tls.explain(error):
        return objection
    if any(isinstance(it, exceptions.TimeoutError | TimeoutError) for it in causes):
        return _("it did not answer in time")
    return _("the connection broke")


# Connection pools whose timeout covers a whole request and a whole reply. A socket's own timeout
# starts again with each byte, so a backend that sends or reads slowly would never meet it.

# urllib3 passes nothing of the caller's from a pool to its connection.
_departure: ContextVar[Departure] = ContextVar("departure")


@contextmanager
def _departing(departure: Departure) -> Iterator[None]:
    token = _departure.set(departure)
    try:
        yield
    finally:
        _departure.reset(token)


def _new_pools(proxy: str = "", **options: Any) -> urllib3.PoolManager:
    pools = urllib3.PoolManager(**options)
    if proxy:
        login = urllib3.util.parse_url(proxy).auth
        headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
        pools = urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
    pools.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}
    return pools


class _Reader(io.RawIOBase):
    def __init__(self, sock: socket.socket) -> None:
        self._socket, self._file = sock, sock.makefile("rb", buffering=0)
        # urllib3 has just set the socket's timeout to what is left of the request's.
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)
        self._overdue = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (now := time.monotonic()) >= self._deadline:
            if self._overdue:
                raise TimeoutError
            # A process that was frozen must still read the answer that came meanwhile.
            self._deadline, self._overdue = now + LAST_LOOK_SECONDS, True
        self._socket.settimeout(self._deadline - now)
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp.close()
        self.fp = io.BufferedReader(_Reader(sock))


class _Connection(connection.HTTPConnection):
    response_class = _Response

    def send(self, data: Any) -> None:
        departure, content = _departure.get(), memoryview(data)
        if self.sock is None:
            self.connect()
        if not (departure.has_begun or departure.may_send()):
            raise Withheld
        for start in range(0, len(content), PIECE):
            if (left := departure.deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self.sock.settimeout(left)
            departure.has_begun = True
            super().send(content[start : start + PIECE])


class _SecureConnection(_Connection, connection.HTTPSConnection):
    def connect(self) -> None:
        self.ssl_context = self.ssl_context or tls.new_context()
        super().connect()
        if isinstance(self.sock, ssl.SSLSocket):
            _departure.get().tls_version = self.sock.version()

    def send(self, data: Any) -> None:
        try:
            super().send(data)
        except ssl.SSLEOFError as error:
            if not _departure.get().has_begun:
                raise
            # The server hung up while we wrote. After this error urllib3 goes on to read, and so
            # finds the alert or the answer that says why.
            raise BrokenPipeError from error


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


@lru_cache(maxsize=128)
def _kept_open(context: ssl.SSLContext | None) -> urllib3.PoolManager:
    """An open connection has trusted one certificate and shown another, so it is not shared."""
    return _new_pools(num_pools=50, maxsize=32, ssl_context=context)
