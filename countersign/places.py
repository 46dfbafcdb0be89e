"""Limits on how many calls one party may have under way, and marks that every process can see.

Across processes, a place is one of PostgreSQL's advisory locks, so it is free as soon as its holder
dies. A process keeps a place for a moment after using it, so steady traffic costs no statement for
each call. One that finds none free stands at the party's door, which is another lock, and the
others then take no place until it has had one.
"""

import logging
import threading
import time
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import psycopg
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections

logger = logging.getLogger(__name__)

Key = tuple[int, int]  # a party's number, and a place's, the door or a mark

DOOR = -1
TICK_SECONDS = 0.05
SPARE_SECONDS = 0.1
RECONNECT_SECONDS = 1
IS_OPEN = "SELECT pg_try_advisory_xact_lock_shared(%s, %s)"
FIRST_FREE = """
    SELECT (
        SELECT n FROM unnest(%(free)s::int[]) n WHERE pg_try_advisory_lock(%(party)s, n) LIMIT 1
    )
    WHERE pg_try_advisory_xact_lock_shared(%(party)s, %(door)s)
"""
MARKED = """
    SELECT DISTINCT classid::int FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 2 AND objid::int = %s
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class Mark(IntEnum):
    FULL = -2
    STALLED = -3
    RUNNING = -4


@dataclass(frozen=True)
class Limit:
    party: str  # such as "connection shop"
    most: int
    across_processes: bool = False


class Place:
    def __init__(self, line: "_Line", number: int) -> None:
        self.party, self.is_held = line.limit.party, True
        self._line, self._number = line, number

    def release(self) -> None:
        """A second time does nothing."""
        with _lock:
            if not self.is_held:
                return
            self.is_held = False
            self._line.put_back(self._number)
            served = self._line.serve()
        _hand_out(served)

    def pass_on(self) -> "Place":
        """To a holder that outlives this one, whose own release then does nothing."""
        with _lock:
            heir = Place(self._line, self._number)
            heir.is_held, self.is_held = self.is_held, False
        return heir

    def __del__(self) -> None:
        if self.is_held:  # the collector may run while this thread has the lock
            _dropped.append((self._line, self._number))


def take(limit: Limit) -> Place | None:
    """A place, if one is free and nobody here waits for it."""
    with _lock:
        line = _line_of(limit)
        return None if line.has_waiters() else line.take()


def ask(limit: Limit) -> Future[Place]:
    """A place, in order of asking. To stop waiting, call `withdraw`."""
    asked: Future[Place] = Future()
    with _lock:
        line = _line_of(limit)
        line.waiters.append(asked)
        served = line.serve()
    _hand_out(served)
    return asked


def withdraw(asked: Future[Place]) -> Place | None:
    """The place, if it came after all."""
    return None if asked.cancel() else asked.result()


@contextmanager
def marking(mark: Mark, name: str) -> Iterator[None]:
    """It lasts as long as this process does, even frozen."""
    key = _number_of(name), mark
    with _lock:
        _marks[key] += 1
        _lasting.want(key, True)
        _wake_keeper()
    try:
        yield
    finally:
        with _lock:
            _marks[key] -= 1
            if not _marks[key]:
                del _marks[key]
                _lasting.want(key, False)


def show_full(pools: set[str]) -> None:
    """Mark these pools of this process as full, and no others."""
    with _lock:
        for name in pools | _full_pools:
            _expiring.want((_number_of(name), Mark.FULL), name in pools)
        _full_pools.clear()
        _full_pools.update(pools)
        if pools:
            _wake_keeper()


class Marked:
    """The names that bear a mark in any process."""

    def __init__(self, mark: Mark) -> None:
        with connection.cursor() as cursor:
            cursor.execute(MARKED, [int(mark)])
            self._numbers = {number for (number,) in cursor.fetchall()}

    def __contains__(self, name: str) -> bool:
        return _number_of(name) in self._numbers

    def __len__(self) -> int:
        return len(self._numbers)


def _number_of(name: str) -> int:
    return zlib.crc32(name.encode()) >> 1


class _Session:
    """A database connection that only holds locks, and takes them again after a break."""

    def __init__(self, *, expires: bool) -> None:
        self.held: set[Key] = set()
        self._expires, self._failed_at = expires, -float(RECONNECT_SECONDS)
        self._database: psycopg.Connection[Any] | None = None

    def value(self, sql: str, parameters: Any = None) -> Any:
        """Raises ConnectionError if the database does not answer."""
        while time.monotonic() - self._failed_at >= RECONNECT_SECONDS:
            is_new = self._database is None
            try:
                row = (self._database or self._connect()).execute(sql, parameters).fetchone()
                return row[0] if row else None
            except psycopg.Error as error:
                self.close()
                if is_new:
                    self._failed_at = time.monotonic()
                    cause = str(error).partition("\n")[0]
                    logger.warning("Calls are counted in this process only: %s", cause)
        raise ConnectionError

    def want(self, key: Key, is_wanted: bool) -> None:
        if is_wanted == (key in self.held):
            return
        try:
            action = "try_advisory_lock" if is_wanted else "advisory_unlock"
            is_done = self.value(_statement(action, key), _plain(key))
        except ConnectionError:
            is_done = key[1] != DOOR
        if is_wanted and is_done:
            self.held.add(key)
        else:
            self.held.discard(key)

    def ping(self) -> None:
        try:
            self.value("SELECT 1")
        except ConnectionError:
            return

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _connect(self) -> psycopg.Connection[Any]:
        options = connections[DEFAULT_DB_ALIAS].get_connection_params()
        self._database = database = psycopg.connect(**options, autocommit=True)
        # A frozen process loses its places as it loses its leases.
        limit = round(settings.LEASE_SECONDS * 1000) if self._expires else 0
        database.execute("SELECT set_config('idle_session_timeout', %s, false)", [str(limit)])
        for key in list(self.held):
            taken = database.execute(_statement("try_advisory_lock", key), _plain(key))
            if taken.fetchone() != (True,):
                self.held.discard(key)
        return database


def _statement(action: str, key: Key) -> str:
    return f"SELECT pg_{action}{'_shared' if key[1] < DOOR else ''}(%s, %s)"


def _plain(key: Key) -> list[int]:
    return [key[0], int(key[1])]


class _Line:
    """One party's places in this process, and who waits for them. Used only under `_lock`."""

    def __init__(self, limit: Limit) -> None:
        self.limit, self._party = limit, _number_of(limit.party)
        self.waiters: deque[Future[Place]] = deque()
        self._used: set[int] = set()
        self._spare: dict[int, float] = {}  # still locked, and unused since then
        self._others_wait = False

    def has_waiters(self) -> bool:
        while self.waiters and self.waiters[0].cancelled():
            self.waiters.popleft()
        return bool(self.waiters)

    def take(self) -> Place | None:
        if len(self._used) >= self.limit.most or (number := self._free_number()) is None:
            return None
        self._used.add(number)
        _expiring.want((self._party, DOOR), False)
        return Place(self, number)

    def put_back(self, number: int) -> None:
        self._used.discard(number)
        if self._others_wait:
            _expiring.want((self._party, number), False)
        elif self.limit.across_processes:
            self._spare[number] = time.monotonic()

    def serve(self) -> list[tuple[Future[Place], Place]]:
        served = []
        while self.has_waiters() and (place := self.take()):
            served.append((self.waiters.popleft(), place))
        return served

    def tend(self) -> list[tuple[Future[Place], Place]]:
        """Do what no release in this process will prompt."""
        door = self._party, DOOR
        if self.limit.across_processes and (self._used or self._spare):
            try:
                self._others_wait = not _expiring.value(IS_OPEN, door)
            except ConnectionError:
                self._others_wait = False
        for number, since in list(self._spare.items()):
            if self._others_wait or time.monotonic() - since > SPARE_SECONDS:
                self._give_up(number)
        served, is_full_here = self.serve(), len(self._used) >= self.limit.most
        # Just after being served it leaves the door to the other processes.
        _expiring.want(door, self.has_waiters() and not (served or is_full_here))
        _expiring.want((self._party, Mark.FULL), is_full_here or self.has_waiters())
        return served

    @property
    def is_idle(self) -> bool:
        return not (self._used or self._spare or self.waiters)

    def _free_number(self) -> int | None:
        for number in reversed(list(self._spare)):
            if number < self.limit.most and (self._party, number) in _expiring.held:
                del self._spare[number]
                return number
            self._give_up(number)
        free = [it for it in range(self.limit.most) if it not in self._used]
        if not self.limit.across_processes:
            return free[0]
        try:
            asked = {"party": self._party, "door": DOOR, "free": free}
            taken: int | None = _expiring.value(FIRST_FREE, asked)
        except ConnectionError:
            taken = free[0]
        if taken is not None:
            _expiring.held.add((self._party, taken))
        return taken

    def _give_up(self, number: int) -> None:
        del self._spare[number]
        _expiring.want((self._party, number), False)


_lock = threading.Lock()
_lines: dict[str, _Line] = {}
_marks: Counter[Key] = Counter()
_full_pools: set[str] = set()
_dropped: deque[tuple[_Line, int]] = deque()
_expiring, _lasting = _Session(expires=True), _Session(expires=False)
_has_work = threading.Event()


def _line_of(limit: Limit) -> _Line:
    line = _lines.get(limit.party) or _lines.setdefault(limit.party, _Line(limit))
    line.limit = limit
    _wake_keeper()
    return line


def _hand_out(served: list[tuple[Future[Place], Place]]) -> None:
    """Outside the lock, as a waiter's callback may release its place."""
    for asked, place in served:
        if asked.set_running_or_notify_cancel():
            asked.set_result(place)
        else:
            place.release()


def _wake_keeper() -> None:
    _start_keeper()
    if not _has_work.is_set():
        _has_work.set()


@cache
def _start_keeper() -> None:
    threading.Thread(target=_keep, name="places", daemon=True).start()


def _keep() -> None:
    while True:
        if not _has_work.wait(settings.LEASE_SECONDS / 2):
            with _lock:
                if not _has_work.is_set():
                    _expiring.close()
                    _lasting.close()
            _has_work.wait()
        time.sleep(TICK_SECONDS)
        with _lock:
            served = _tend_all()
        _hand_out(served)
        del served  # or a place that its taker dropped would be kept from the collector


def _tend_all() -> list[tuple[Future[Place], Place]]:
    while _dropped:
        line, number = _dropped.popleft()
        line.put_back(number)
    served = [it for line in _lines.values() for it in line.tend()]
    for party in [party for party, line in _lines.items() if line.is_idle]:
        del _lines[party]
    for session in (_expiring, _lasting):
        if any(number < 0 for _party, number in session.held):
            session.ping()
    if not (_lines or _marks or _full_pools):
        _has_work.clear()
    return served
