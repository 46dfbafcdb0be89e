"""Filling the log, and keeping a copy of it from when it was a tenth of the size."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from unittest.mock import patch

from django.db import connection, transaction
from django.utils import timezone

from accounts.keys import issue_key
from accounts.people import add_person
from audit.actors import OPERATOR
from audit.index import index_backlog
from audit.proof.seals import seal
from benchmarks.audit import traffic
from benchmarks.measuring import scheduler
from countersign.time_limits import long_job

APART = timedelta(seconds=30)  # a million events fill a year
SMALL_DATABASE = "tenth"


@long_job()
def load(events: int) -> str:
    """Returns the key of an auditor whom both logs know."""
    start = timezone.now() - APART * events
    with patch("audit.log.timezone", now=lambda: start):
        auditor = add_person(actor=OPERATOR, username="auditor", roles=["auditor"])
        key = issue_key(auditor.actor, actor=OPERATOR)
    entries = traffic.entries(seed=1)
    moments = (start + APART * number for number in range(events))
    _record(events // 10, entries, moments)
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {SMALL_DATABASE} TEMPLATE countersign")
    _record(events - events // 10, entries, moments)
    return key


def _record(count: int, entries: Iterator[traffic.Entry], moments: Iterator[datetime]) -> None:
    with scheduler(), patch("django.utils.timezone.now", lambda: next(moments)):
        for done in range(0, count, 1000):
            with transaction.atomic():
                for entry in islice(entries, min(1000, count - done)):
                    entry.record()
    index_backlog()
    seal()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would have, over a year
