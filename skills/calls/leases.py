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
from django.db import Error, close_old_connections, models
from django.db.models.functions import Now

from audit.prepared import FromNow, PreparedSaves

logger = logging.getLogger(__name__)

BATCH = 500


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
    rows = table.objects.filter(state__in=["queued", "running"], lease_until__lt=Now(), **filters)
    return list(rows.order_by("lease_until").values_list("pk", flat=True)[:BATCH])


class Hold:
    def __init__(self, row: Leased, since: float) -> None:
        self._table, self._held = type(row), {"pk": row.pk, "lease": row.lease, "state": "running"}
        self._renewed = since

    def is_safe(self) -> bool:
        """Whether the lease is still ours, even if this process has been frozen meanwhile."""
        return time.monotonic() - self._renewed < settings.LEASE_SECONDS / 4 or self._renew()

    def _renew(self) -> bool:
        asked = time.monotonic()
        if not self._table.objects.filter(**self._held).update(lease_until=one_lease_from_now()):
            return False
        self._renewed = asked
        return True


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
        try:
            for hold in list(_holds):
                hold.is_safe()
        except Error as error:
            logger.warning("Could not renew a lease: %s", error)
            close_old_connections()
