"""Searching two logs, one ten times the other, then exporting and verifying it."""

import os
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from django.contrib.auth import user_logged_in
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.test import Client

from accounts.models import Person
from benchmarks.audit import traffic
from benchmarks.audit.loading import SMALL_DATABASE
from benchmarks.measuring import PROGRAM, p95, report

SEARCHES = 120
PAGE = "The console's page, common"
DOWNLOAD = (
    "from django.test import Client; import os;"
    "page = Client(HTTP_HOST='localhost').get('/api/v1/audit/export?format=csv',"
    " headers={'Authorization': os.environ['KEY']});"
    "assert page.status_code == 200; sum(map(len, page.streaming_content))"
)


def measure_searches(events: int, key: str) -> None:
    """Each search goes to both logs in turn, so a change in the machine's speed meets both."""
    large = connections["default"]
    small = large.copy()
    small.settings_dict["NAME"] = SMALL_DATABASE
    logs = [_Log(small, events // 10, key), _Log(large, events, key)]
    report("Term", f"p95 ms at {events // 10:,}", f"at {events:,}", "Ratio")
    for kind in logs[0].terms:
        times = [[log.time(kind, number) for log in logs] for number in range(SEARCHES)]
        before, after = map(p95, zip(*times, strict=True))
        report(kind, before, after, after / before)
    small.close()


def measure_jobs(key: str) -> None:
    report("Job", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        _run("audit export", "audit", "export", folder)
        _run("audit verify DIR", "audit", "verify", folder)
    _run("audit verify", "audit", "verify")
    _run("Every event as CSV", "shell", "--verbosity=0", "-c", DOWNLOAD, KEY=f"Bearer {key}")


class _Log:
    def __init__(self, database: BaseDatabaseWrapper, events: int, key: str) -> None:
        connections["default"] = self._database = database
        self._client = Client(HTTP_HOST="localhost", headers={"Authorization": f"Bearer {key}"})
        with patch.object(user_logged_in, "send"):  # its event would be a year after the rest
            self._client.force_login(Person.objects.get())
        self._client.get("/admin/audit/")
        chance = random.Random(2)
        calls = [chance.randrange(events // 3) for _ in range(SEARCHES)]
        self.terms = {
            "Common, English": ["refund", "order", "damaged"],
            "Common, Chinese": ["退款", "客户", "退"],
            "Rare, an order number": [traffic.order_id(it) for it in calls],
            "Rare, part of one": [traffic.order_id(it)[-6:] for it in calls],
            "Rare, Chinese": [traffic.customer(it) for it in calls],
            "Absent, English": ["zeppelin", "refundable", "ORD1X"],
            "Absent, Chinese": ["麒麟", "款退", "鲸"],
            "Absent, two common terms": ["look 退款", "damaged 破损"],
            PAGE: ["退款", "客户", "退"],
        }

    def time(self, kind: str, number: int) -> float:
        """In milliseconds."""
        connections["default"], terms = self._database, self.terms[kind]
        route = "/admin/audit/" if kind == PAGE else "/api/v1/audit/events"
        started = time.perf_counter()
        page = self._client.get(route, {"q": terms[number % len(terms)]})
        took = 1000 * (time.perf_counter() - started)
        assert page.status_code == 200
        assert kind == PAGE or bool(page.json()["results"]) != kind.startswith("Absent"), kind
        return took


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
