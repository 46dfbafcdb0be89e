"""Locks on things that have no row to lock."""

from django.db import connection


def lock(name: str) -> None:
    """Wait for the lock of this name, in any process, and hold it until the transaction ends."""
    assert connection.in_atomic_block
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])
