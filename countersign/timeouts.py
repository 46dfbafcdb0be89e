"""Connection pools whose timeout covers a whole request and a whole reply.

A socket's own timeout starts again with each byte, so a backend that trickles its headers or its
body would never meet it, and would hold a call open for as long as it liked. So would one
that takes a request slowly.
"""

import http.client
import io
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import urllib3
from urllib3 import connection, exceptions

LAST_LOOK_SECONDS = 0.1
PIECE = 16 * 1024  # one TLS record, as each record gets the socket's timeout afresh


class Withheld(exceptions.HTTPError):
    """`may_send` gave False."""


@dataclass
class Departure:
    """One request on its way out."""

    may_send: Callable[[], bool]
    deadline: float  # by time.monotonic()
    has_begun: bool = False  # some of it may have left


# urllib3 passes nothing of the caller's from a pool to its connection.
_departure: ContextVar[Departure] = ContextVar("departure")


@contextmanager
def departing(departure: Departure) -> Iterator[None]:
    """Every request through these pools is made inside this."""
    token = _departure.set(departure)
    try:
        yield
    finally:
        _departure.reset(token)


def new_pools(**options: Any) -> urllib3.PoolManager:
    pools = urllib3.PoolManager(**options)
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
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection
