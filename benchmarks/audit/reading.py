"""Searching a log as it grows tenfold, then exporting and verifying it."""

import os
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from accounts.keys import issue_key
from accounts.people import add_person
from audit.actors import OPERATOR
from audit.indexing import index_backlog
from audit.proof.sealing import seal
from benchmarks.audit import traffic
from benchmarks.measuring import PROGRAM, p95_ms, report, scheduler

SEARCHES = 120
APART = timedelta(seconds=30)  # a million events fill a year
DOWNLOAD = (
    "from django.test import Client; import os;"
    "page = Client(HTTP_HOST='localhost').get('/api/v1/audit/export?format=csv',"
    " headers={'Authorization': os.environ['KEY']});"
    "assert page.status_code == 200; sum(map(len, page.streaming_content))"
)


def measure(events: int) -> None:
    start = timezone.now() - APART * events
    with patch("audit.log.timezone", now=lambda: start):
        auditor = add_person(actor=OPERATOR, username="auditor", roles=["auditor"])
        bearer = f"Bearer {issue_key(auditor.actor, actor=OPERATOR)}"
        client = Client(HTTP_HOST="localhost", headers={"Authorization": bearer})
        client.force_login(auditor)
    load = _loader(events, start)
    load(events // 10)
    before = _times(client, events // 10)
    load(events - events // 10)
    report("Term", f"p95 ms at {events // 10:,}", f"at {events:,}", "Ratio")
    for kind, took in _times(client, events).items():
        report(kind, before[kind], took, took / before[kind])
    report("Job", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        _run("audit export", "audit", "export", folder)
        _run("audit verify DIR", "audit", "verify", folder)
    _run("audit verify", "audit", "verify")
    _run("Every event as CSV", "shell", "--verbosity=0", "-c", DOWNLOAD, KEY=bearer)


def _loader(events: int, start: datetime) -> Callable[[int], None]:
    entries = traffic.entries(seed=1)
    moments = (start + APART * number for number in range(events))

    def load(count: int) -> None:
        with scheduler(), patch("django.utils.timezone.now", lambda: next(moments)):
            for done in range(0, count, 1000):
                with transaction.atomic():
                    for entry in islice(entries, min(1000, count - done)):
                        entry.record()
        index_backlog()
        seal()
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # as autovacuum would have, over a year

    return load


def _times(client: Client, events: int) -> dict[str, float]:
    chance = random.Random(2)
    calls = [chance.randrange(events // 3) for _ in range(SEARCHES)]
    terms = {
        "Common, English": ["refund", "order", "damaged"] * (SEARCHES // 3),
        "Common, Chinese": ["退款", "客户", "退"] * (SEARCHES // 3),
        "Rare, an order number": [traffic.order_id(it) for it in calls],
        "Rare, part of one": [traffic.order_id(it)[-6:] for it in calls],
        "Rare, Chinese": [traffic.customer(it) for it in calls],
        "Absent, English": ["zeppelin", "refundable", "ORD1X"] * (SEARCHES // 3),
        "Absent, Chinese": ["麒麟", "款退", "鲸"] * (SEARCHES // 3),
        "Absent, two common terms": ["look 退款", "damaged 破损"] * (SEARCHES // 2),
    }

    def finds(term: str) -> bool:
        return bool(client.get("/api/v1/audit/events", {"q": term}).json()["results"])

    def shows(term: str) -> None:
        assert client.get("/admin/audit/", {"q": term}).status_code == 200

    for kind, its in terms.items():
        assert finds(its[0]) != kind.startswith("Absent"), kind
    shows("")
    times = {kind: p95_ms(finds, its) for kind, its in terms.items()}
    return times | {"The console's page, common": p95_ms(shows, terms["Common, Chinese"])}


def _run(job: str, *arguments: str, **env: str) -> None:
    started, peak = time.monotonic(), 0
    command = [str(PROGRAM), *arguments]
    with subprocess.Popen(command, env=os.environ | env, stdout=subprocess.DEVNULL) as process:
        # Not getrusage, which would count what this process held when it forked.
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
            time.sleep(0.02)
    assert process.returncode == 0, job
    report(job, time.monotonic() - started, round(peak / 1024))
