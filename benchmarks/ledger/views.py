"""Whole requests for a page of 50 rows with its sum, over REST and in the console."""

import time
from decimal import Decimal

from django.db import connection
from django.test import Client

from accounts.keys import issue_key
from accounts.models import Person
from audit.actors import OPERATOR
from benchmarks.measuring import p95, report
from countersign import jsontext
from countersign.time_limits import long_job
from skills.calls.models import Call

REFUNDS, PAID = "skill=issue_refund", "status=success"
ABOVE = "Above 500, any skill, all year"
VIEWS = {
    "Refunds above 500 paid last month": f"{REFUNDS}&{PAID}&where=amount>500&period=last_month",
    "Refunds above 500, all year": f"{REFUNDS}&where=amount>500",
    ABOVE: "where=amount>500",
    "One approver, all year": "approver=reviewer7",
    "One requester": "requester=requester42",
    "One order": "where=order_id=A-4000",
    "One reason, all year": f"{REFUNDS}&where=reason=damaged",
    "Words in a note, this year": f"{REFUNDS}&where=note~破损&period=this_year",
    "No match": "where=amount>1000000",
    "No filter": "",
    "Last month's refunds by approver": f"{REFUNDS}&period=last_month&group=approver",
    "Refunds by month": f"{REFUNDS}&group=month",
    "Everything by skill": "group=skill",
}
# The same total, from the calls themselves.
EXPECTED = """
    SELECT sum(amount) FROM calls_call, CAST(arguments::json ->> 'amount' AS numeric) amount
    WHERE is_write AND state = 'succeeded' AND review <> 'undone' AND amount > 500
"""


def measure(visits: int) -> None:
    auditor = Person.objects.get(username="auditor0")
    key = issue_key(auditor.actor, actor=OPERATOR)
    client = Client(HTTP_HOST="localhost", headers={"Authorization": f"Bearer {key}"})
    client.force_login(auditor)

    def timed(url: str) -> float:
        started = time.perf_counter()
        assert client.get(url).status_code == 200
        return 1000 * (time.perf_counter() - started)

    report(f"View of {Call.objects.count():,} calls", "Matches", "p95 ms, REST", "Console")
    report("---", *["---:"] * 3)
    for name, view in VIEWS.items():
        urls = [f"{it}?sum=amount&{view}" for it in ("/api/v1/audit/calls", "/admin/ledger/")]
        totals = jsontext.loads(client.get(urls[0]).content)["totals"]
        assert name != ABOVE or totals["sum"]["amount"] == _expected()
        timed(urls[1])
        times = [[timed(it) for it in urls] for _ in range(visits)]
        report(name, f"{totals['count']:,}", *(round(p95(it)) for it in zip(*times, strict=True)))


@long_job()
def _expected() -> Decimal:
    with connection.cursor() as cursor:
        cursor.execute(EXPECTED)
        return Decimal(cursor.fetchone()[0])
