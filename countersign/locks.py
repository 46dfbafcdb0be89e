"""Taking locks so that those who wait for one cannot take all of a process's threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import OperationalError, connection, transaction
from django.db.models import Model, QuerySet

from countersign import time_limits
from countersign.sql import Select, execute

Row = TypeVar("Row", bound=Model)
Result = TypeVar("Result")

SHORT_WAIT = 1.0  # seconds, which any thread may wait
GLANCE = 0.02  # in its place, for a lock that has outlasted it and not been free since
MOST_REMEMBERED = 1000
FIRST_HELD = """
    SELECT name FROM unnest($1::text[]) name
    WHERE NOT pg_try_advisory_xact_lock(hashtextextended(name, 0)) LIMIT 1
"""

_long_waits = threading.BoundedSemaphore(4)  # the threads that may wait for the whole time limit
_found_held: set[str] = set()


def lock(name: str) -> None:
    """Take the lock of this name, in any process, and hold it until the transaction ends."""
    assert connection.in_atomic_block
    if _ask("pg_try_advisory_xact_lock", name):
        _found_held.discard(name)
    else:
        _wait(name, lambda: _ask("pg_advisory_xact_lock", name))


def lock_all(names: list[str]) -> None:
    """As `lock` for each in order, in one statement if all of them are free."""
    assert connection.in_atomic_block
    while names and (held := execute(FIRST_HELD, names)):
        lock(name := held[0][0])
        names = names[names.index(name) + 1 :]


def locked_row(rows: QuerySet[Row], id: str) -> Row:
    """The row, locked until the transaction ends. Raises DoesNotExist as `get` does."""
    free = rows.select_for_update(of=["self"], no_key=True, skip_locked=True)
    for row in free.filter(pk=id):
        _found_held.discard(id)
        return row
    return _wait(id, lambda: rows.select_for_update(of=["self"], no_key=True).get(pk=id))


def locked_through(by_id: Select[Row], id: str) -> Row:
    """As `locked_row`, through a written-out statement."""
    for row in by_id(id, locking=" FOR NO KEY UPDATE OF it SKIP LOCKED"):
        _found_held.discard(id)
        return row
    for row in _wait(id, lambda: by_id(id, locking=" FOR NO KEY UPDATE OF it")):
        return row
    raise by_id.model.DoesNotExist(id)  # type: ignore[attr-defined]


@contextmanager
def alone(name: str) -> Iterator[bool]:
    """Whether nobody else is at this job. It spans transactions, and ends with the process."""
    is_alone = _ask("pg_try_advisory_lock", name)
    try:
        yield is_alone
    finally:
        if is_alone:
            _ask("pg_advisory_unlock", name)


def _wait(name: str, take: Callable[[], Result]) -> Result:
    """Raises OperationalError, for which `time_limits.is_busy` holds, if it cannot wait longer."""
    if time_limits.in_force().lock != time_limits.ORDINARY.lock:
        return take()  # a long job or a sweep has said how long it waits
    try:
        wait = GLANCE if name in _found_held else SHORT_WAIT
        with transaction.atomic(), time_limits.waiting_at_most(wait):
            result = take()
    except OperationalError as error:
        if not time_limits.is_busy(error):
            raise
        if len(_found_held) >= MOST_REMEMBERED:
            _found_held.clear()
        _found_held.add(name)
        if not _long_waits.acquire(blocking=False):
            raise
        try:
            result = take()
        finally:
            _long_waits.release()
    _found_held.discard(name)
    return result


def _ask(function: str, name: str) -> bool:
    return bool(execute(f"SELECT {function}(hashtextextended($1, 0))", name)[0][0])
