"""Leases: who is working on a row, proved by a token that every new holder raises.

One thread in each process renews the leases that the process holds. When the process dies they
run out, and the sweep finds the work.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any, ClassVar

from django.conf import settings
from django.db import Error, close_old_connections, connection, models
from django.db.models.functions import Now

from countersign.prepared import FromNow, PreparedSaves

logger = logging.getLogger(__name__)

BATCH = 500
SAFE_SHARE = 0.75  # of a lease, within which its holder may still act
# It skips a locked row, as one thread renews for the whole process.
RENEWAL = """
    UPDATE {table} SET lease_until = statement_timestamp() + %s * interval '1s' WHERE id = (
        SELECT id FROM {table} WHERE id = %s AND lease = %s AND state = 'running'
        FOR NO KEY UPDATE SKIP LOCKED
    )
"""


class Leased(PreparedSaves):
    """While a row is queued, `lease_until` says when to wake a worker for it again."""

    lease = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)

    objects: ClassVar[models.Manager[Any]]

    class Meta:
        abstract = True

    def take_lease(self) -> None:
        self.lease += 1
        self.lease_until = one_lease_from_now()


def one_lease_from_now() -> FromNow:
    return _from_now(settings.LEASE_SECONDS)


@cache
def _from_now(seconds: float) -> FromNow:
    return FromNow(timedelta(seconds=seconds))


def overdue(table: type[Leased], **filters: str) -> list[str]:
    """The rows whose holder has gone quiet, or whose task never arrived."""
    rows = _overdue(table).filter(**filters)
    return list(rows.order_by("lease_until").values_list("pk", flat=True)[:BATCH])


def claim_overdue(table: type[Leased], id: str) -> bool:
    """Lock the row if it is still overdue. One that is locked is left to the next sweep."""
    return unless_locked(_overdue(table).filter(pk=id)).exists()


def unless_locked(rows: models.QuerySet[Any]) -> models.QuerySet[Any]:
    """For whoever serves many rows, and so must wait for none."""
    return rows.select_for_update(of=["self"], no_key=True, skip_locked=True)


def _overdue(table: type[Leased]) -> models.QuerySet[Any]:
    rows: models.QuerySet[Any] = table.objects.filter(state__in=["queued", "running"])
    return rows.filter(lease_until__lt=Now())


class Stopwatch:
    """It reads two clocks, as one stops while a machine is suspended and the other can be set."""

    def __init__(self, since: float | None = None) -> None:
        now = time.monotonic()
        self._monotonic = now if since is None else since
        self._wall = time.time() - (now - self._monotonic)

    @property
    def seconds(self) -> float:
        return max(time.monotonic() - self._monotonic, time.time() - self._wall)


class Hold:
    def __init__(self, row: Leased, since: float) -> None:
        self._renewal, self._held = RENEWAL.format(table=row._meta.db_table), (row.pk, row.lease)
        self._renewed = Stopwatch(since)

    def is_safe(self) -> bool:
        """Whether the lease is ours at this moment, even if this process was frozen just now."""
        self.keep()
        return self._renewed.seconds < settings.LEASE_SECONDS * SAFE_SHARE

    def keep(self) -> None:
        if self._renewed.seconds < settings.LEASE_SECONDS / 4:
            return
        asked = Stopwatch()
        try:
            # One statement, so that a frozen process holds no lock.
            with connection.cursor() as cursor:
                cursor.execute(self._renewal, [settings.LEASE_SECONDS, *self._held])
                if cursor.rowcount:
                    self._renewed = asked
        except Error as error:
            logger.warning("Could not renew a lease: %s", str(error).partition("\n")[0])
            close_old_connections()


_holds: set[Hold] = set()


@contextmanager
def holding(row: Leased, *, since: float) -> Iterator[Hold]:
    """Keep the row's lease. `since` is time.monotonic() from before it was taken."""
    _start_keeper()
    hold = Hold(row, since)
    _holds.add(hold)
    try:
        yield hold
    finally:
        _holds.discard(hold)


@cache
def _start_keeper() -> None:
    threading.Thread(target=_keep, name="leases", daemon=True).start()


def _keep() -> None:
    while True:
        time.sleep(min(settings.LEASE_SECONDS / 4, 1))
        for hold in list(_holds):
            hold.keep()
