"""Locks on things that have no row to lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from countersign.prepared import execute


def lock(name: str) -> None:
    """Wait for the lock of this name, in any process, and hold it until the transaction ends."""
    assert connection.in_atomic_block
    execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", name)


@contextmanager
def alone(name: str) -> Iterator[bool]:
    """Whether nobody else is at this job. It spans transactions, and ends with the process."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [name])
        (is_alone,) = cursor.fetchone()
        try:
            yield is_alone
        finally:
            if is_alone:
                cursor.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [name])
