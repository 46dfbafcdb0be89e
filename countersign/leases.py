"""The one lease, for calls, runs, evaluations, callbacks and notification channels.

A row is `queued` until a worker takes it, and `running` while that worker holds it. Each new holder
raises `lease`, so an earlier one can store nothing more. One thread in each process renews the
leases that the process holds. When the process dies they run out, and a sweep finds the work.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.db import Error, close_old_connections, connection, models, transaction
from django.db.models import F, QuerySet
from django.db.models.expressions import Combinable
from django.db.models.functions import Now

from countersign.sql import FromNow

logger = logging.getLogger(__name__)

QUEUED, RUNNING = "queued", "running"
SAFE_SHARE = 0.75  # of a lease, within which its holder may still act
# It skips a locked row, as one thread renews for the whole process.
RENEWAL = """
    UPDATE {table} SET lease_until = statement_timestamp() + %s * interval '1s' WHERE id = (
        SELECT id FROM {table} WHERE id = %s AND lease = %s AND state = 'running'
        FOR NO KEY UPDATE SKIP LOCKED
    )
"""


class Leased(models.Model):
    """A row with a `state`. While it is queued, `lease_until` says when to wake a worker again."""

    lease = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)

    objects: ClassVar[models.Manager[Any]]

    class Meta:
        abstract = True

    def take_lease(self) -> None:
        """For a row that is new or locked. The caller saves it, along with its state."""
        self.lease += 1
        self.lease_until = one_lease_from_now()

    def while_held(self) -> QuerySet[Self]:
        """This row, or nothing once it has ended or gone to another holder."""
        rows: QuerySet[Self] = type(self).objects.filter(pk=self.pk)
        return rows.filter(state=RUNNING, lease=self.lease)

    def lock_if_held(self) -> bool:
        """Whether it is still ours. If so, it stays ours until the transaction ends."""
        return self.while_held().select_for_update(of=["self"], no_key=True).exists()


Row = TypeVar("Row", bound=Leased)


def from_now(span: timedelta) -> Combinable:
    """By the database's clock, which is the same for every machine."""
    return FromNow(span)


def one_lease_from_now() -> Combinable:
    return from_now(timedelta(seconds=settings.LEASE_SECONDS))


@transaction.atomic
def take(free: QuerySet[Row], id: str) -> Row | None:
    """Become the holder of a row, if it is among the free ones. Of two rivals, one gets it."""
    if free.filter(pk=id).update(
        state=RUNNING, lease=F("lease") + 1, lease_until=one_lease_from_now()
    ):
        taken: Row = free.model.objects.get(pk=id)
        return taken
    return None


def queue(rows: QuerySet[Any]) -> None:
    """Leave these to a worker. The caller wakes one, and a sweep does again if none comes."""
    rows.update(state=QUEUED, lease_until=one_lease_from_now())


def overdue(table: type[Row]) -> QuerySet[Row]:
    """The rows whose holder has gone quiet, or whose task never arrived. Oldest first."""
    rows: QuerySet[Row] = table.objects.filter(state__in=[QUEUED, RUNNING])
    return rows.filter(lease_until__lt=Now()).order_by("lease_until")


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
