"""Counting calls as their events are sealed, so that neither the gate nor a scrape has to."""

from collections import Counter

from django.db import connection, transaction

from audit.locks import lock
from config.models import Total

BATCH = 10_000
BUCKETS_MS = (10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000)
# By outcome. Authors name codes too, and those count as `other`.
CODES = {
    "succeeded": ["ok"],
    "unknown": ["outcome_unknown"],
    "settled": ["ok", "not_done", "other"],
    "failed": [
        *("upstream_error", "business_failure", "invalid_output"),
        *("rejected", "expired", "cancelled", "other"),
    ],
    "refused": [
        *("invalid_arguments", "rule_violated", "forbidden", "unknown_skill"),
        *("held", "paused", "rate_limited", "other"),
    ],
}
# A leaf's position, unlike an event's number, is given in order and with no gaps.
# A workflow holds no lease, and its duration includes waiting for people.
ENDINGS = """
    SELECT substr(type, 6), mode = 'live', code, tokens,
        CASE WHEN lease_until IS NOT NULL THEN duration_ms END
    FROM audit_leaf JOIN audit_event ON number = event_id
    JOIN calls_call call ON call.id = (header::json #>> '{subjects,call}') COLLATE "C"
    WHERE position >= %s AND position < %s AND type = ANY(%s)
"""


def read() -> Counter[str]:
    return Counter(dict(Total.objects.values_list("name", "value")))


@transaction.atomic
def count_sealed() -> None:
    """The scheduler's sweep."""
    lock("metrics.totals")
    totals = read()
    with connection.cursor() as cursor:
        cursor.execute("SELECT coalesce(max(position) + 1, 0) FROM audit_leaf")
        start, end = totals["events"], min(cursor.fetchone()[0], totals["events"] + BATCH)
        if end <= start:
            return
        cursor.execute(ENDINGS, [start, end, [f"call.{outcome}" for outcome in CODES]])
        for ending in cursor.fetchall():
            _count(totals, *ending)
    totals["events"] = end
    rows = [Total(name, value) for name, value in totals.items()]
    Total.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["name"], update_fields=["value"]
    )


def _count(
    totals: Counter[str], outcome: str, is_live: bool, code: str, tokens: int, ms: int | None
) -> None:
    if is_live:
        totals[f"calls {outcome} {code if code in CODES[outcome] else CODES[outcome][-1]}"] += 1
    if outcome == "settled":  # what it cost was counted when it became unknown
        return
    totals["tokens"] += tokens
    if is_live and ms is not None:
        totals.update({"timed": 1, "milliseconds": ms})
        totals.update(f"within {bound}" for bound in BUCKETS_MS if ms <= bound)
