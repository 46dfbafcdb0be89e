"""Noticing whatever a request changes, and putting it back for the next request."""

from pathlib import Path

from django.core.files.storage import default_storage
from django.db import connection

from audit.models import Event
from tests.support.snapshots import QUEUE_TABLES, all_tables, put_back, rows_of

# The log only grows, and its tree and index with it, so its new events are read instead.
LOG = tuple(
    f"audit_{it}" for it in ("event", "payload", "unsealed", "pending", "seal", "leaf", "search")
)
DIGEST = "SELECT '{0}'::text, sum(hashtextextended(it::text, 0)) FROM {0} it"
# As a function it is planned once, and planning takes far longer than reading these few rows.
DIGESTS = """
    CREATE OR REPLACE FUNCTION pg_temp.digests() RETURNS TABLE (table_name text, digest numeric)
    LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY {}; END $$
"""


class Watch:
    def __init__(self, *servers):
        tables = [it for it in (*all_tables(), *QUEUE_TABLES) if not it.startswith(LOG)]
        with connection.cursor() as cursor:
            cursor.execute(DIGESTS.format(" UNION ALL ".join(map(DIGEST.format, tables))))
        self._servers, self._rows = servers, {it: rows_of(it) for it in tables}
        self._digests, self._outside = _digests(), self._outside_now()
        self._transaction, self._event = _last_transaction(), Event.objects.latest("number").pk

    def undo(self):
        """What has changed since the last time: tables, the outside world, and types of events."""
        outside, self._outside = self._outside, self._outside_now()
        changes = {name for name, it in outside.items() if it != self._outside[name]}
        if _last_transaction() == self._transaction:  # nothing is written without a new one
            return changes
        events = dict(Event.objects.filter(pk__gt=self._event).values_list("pk", "type"))
        tables = {table for table, _digest in _digests() - self._digests}
        put_back({it: self._rows[it] for it in tables}, replacing=True)
        self._transaction, self._event = _last_transaction(), max(events, default=self._event)
        return changes | tables | set(events.values())

    def _outside_now(self):
        return {
            "a request to a server": sum(len(it.received) for it in self._servers),
            "the stored files": set(Path(default_storage.location).iterdir()),
        }


def _digests():
    return _select("* FROM pg_temp.digests()")


def _last_transaction():
    return _select("pg_snapshot_xmax(pg_current_snapshot())::text")


def _select(what):
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {what}")
        return set(cursor.fetchall())
