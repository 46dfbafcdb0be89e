"""GET /metrics, and the running totals behind it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Count, Min, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.api import AnyAccept, with_role
from accounts.roles import Role
from approvals.models import Approval
from audit.models import Event, Unsealed
from audit.proof.verifications import last_verification
from config.models import Total
from config.operations import health
from countersign.locks import lock
from countersign.places import Mark, Marked
from skills.calls import endings
from skills.calls.models import READY, Call, Callback, SpotCheck, State
from skills.catalog import plugins
from skills.catalog.models import Connection, LanguageModel
from skills.runs.models import Run

BATCH = 10_000
POOLS = ("web", "senders", "calls", "runs", "background", "large_files", "small_files")
BUCKETS_MS = (10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000)
# By outcome. Authors name codes too, and those count as `other`.
CODES = {
    "succeeded": ["ok"],
    "unknown": ["outcome_unknown"],
    "settled": ["ok", "not_done", "other"],
    "failed": ["upstream_error", "business_failure", "invalid_output", "other"],
    "stopped": ["rule_violated", "fact_unavailable", "forbidden", "paused", "held", "other"],
    "rejected": ["rejected"],
    "expired": ["expired"],
    "withdrawn": ["cancelled"],
    "refused": [
        *("invalid_arguments", "rule_violated", "forbidden", "unknown_skill"),
        *("held", "paused", "rate_limited", "busy", "fact_unavailable", "other"),
    ],
}
LAST_EVENTS = ("succeeded", "unknown", "settled", "failed", "refused")
# A leaf's position, unlike an event's number, is given in order and with no gaps.
ENDINGS = """
    SELECT substr(type, 6), header::json #>> '{subjects,call}'
    FROM audit_leaf JOIN audit_event ON number = event_id
    WHERE position >= %s AND position < %s AND type = ANY(%s)
"""


class ForPeople(APIView):
    content_negotiation_class = AnyAccept
    permission_classes = [with_role(Role.ADMIN, Role.AUDITOR)]

    def get(self, request: Request) -> HttpResponse:
        return _page()


@never_cache
def metrics(request: HttpRequest) -> HttpResponseBase:
    """A scraper has a key that opens nothing else, where an auditor's opens the whole log."""
    given = request.headers.get("Authorization", "")
    if settings.METRICS_KEY and constant_time_compare(given, f"Bearer {settings.METRICS_KEY}"):
        return _page()
    return ForPeople.as_view()(request)


def _page() -> HttpResponse:
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return HttpResponse(generate_latest(Figures()), content_type=kind)


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        counted = read()
        yield from _calls(counted)
        yield from _runs(tokens_of_calls=counted["tokens"])
        yield from _waiting()
        yield from _slow_parties()
        yield from _log()
        yield _gauges("processes", "Processes that are alive.", "role", health.count_alive())


def _calls(counted: Counter[str]) -> Iterator[Metric]:
    calls = CounterMetricFamily("countersign_calls", "Ended calls.", labels=["outcome", "code"])
    for outcome, codes in CODES.items():
        for code in codes:
            calls.add_metric([outcome, code], counted[f"calls {outcome} {code}"])
    yield calls
    meaning = "Ended calls that a standing approval covered."
    yield CounterMetricFamily("countersign_covered_calls", meaning, counted["covered"])
    buckets = [(str(ms / 1000), counted[f"within {ms}"]) for ms in BUCKETS_MS]
    yield HistogramMetricFamily(
        "countersign_call_duration_seconds",
        "How long calls took to send, without any wait for people.",
        buckets=[*buckets, ("+Inf", counted["timed"])],
        sum_value=counted["milliseconds"] / 1000,
    )


def _runs(tokens_of_calls: int) -> Iterator[Metric]:
    rows = list(Run.objects.values_list("state", "mode").annotate(n=Count("*"), t=Sum("tokens")))
    live = {state: count for state, mode, count, _tokens in rows if mode == "live"}
    yield _gauges("runs", "Runs.", "state", dict.fromkeys(Run.State.values, 0) | live)
    tokens = CounterMetricFamily("countersign_model_tokens", "Tokens used.", labels=["by"])
    tokens.add_metric(["runs"], sum(row[3] for row in rows))
    tokens.add_metric(["calls"], tokens_of_calls)
    yield tokens


def _waiting() -> Iterator[Metric]:
    pending = Approval.objects.filter(state=Approval.State.PENDING)
    count, oldest = pending.aggregate(n=Count("*"), first=Min("created_at")).values()
    yield _gauge("approvals_waiting", "Approvals that wait for a person.", count)
    yield _gauge("approval_wait_seconds", "How long the oldest has waited.", _age(oldest))
    unknown = Call.objects.filter(state=State.UNKNOWN).count()
    yield _gauge("unknown_outcomes", "Writes that a reviewer must settle.", unknown)
    unchecked = SpotCheck.objects.filter(verdict="").count()
    yield _gauge("spot_checks_waiting", "Spot checks that wait for a reviewer.", unchecked)
    undelivered = Callback.objects.count()
    yield _gauge(
        "callbacks_waiting", "Messages that agents' callbacks have not taken.", undelivered
    )
    queued = {
        "call": Call.objects.filter(state=State.QUEUED, retry_at=None).exclude(code=READY),
        "run": Run.objects.filter(state=Run.State.QUEUED),
    }
    queues = {
        kind: it.aggregate(n=Count("*"), end=Min("lease_until")) for kind, it in queued.items()
    }
    sizes = {kind: it["n"] for kind, it in queues.items()}
    yield _gauges("queued", "Work that waits for a worker.", "kind", sizes)
    lease = timedelta(seconds=settings.LEASE_SECONDS)
    lags = {kind: _age(it["end"] and it["end"] - lease) for kind, it in queues.items()}
    yield _gauges("queue_lag_seconds", "Since a worker was last woken for it.", "kind", lags)


def _slow_parties() -> Iterator[Metric]:
    names = {
        "connection": Connection.objects.values_list("name", flat=True),
        "model": LanguageModel.objects.values_list("name", flat=True),
        "plugin": plugins.names(),
        "pool": POOLS,
    }
    full, stalled = Marked(Mark.FULL), Marked(Mark.STALLED)
    meaning = "1 while it has no free place."
    family = GaugeMetricFamily("countersign_full", meaning, labels=["kind", "name"])
    for kind, parties in names.items():
        for name in parties:
            family.add_metric([kind, name], f"{kind} {name}" in full)
    yield family
    overdue = {name: f"plugin {name}" in stalled for name in plugins.names()}
    yield _gauges("plugin_stalled", "1 while it runs past its time limit.", "name", overdue)


def _log() -> Iterator[Metric]:
    first = Event.objects.filter(pk__in=Unsealed.objects.order_by("pk").values("pk")[:1])
    lag = _age(first.values_list("time", flat=True).first())
    yield _gauge("sealing_lag_seconds", "The age of the oldest event that is not sealed.", lag)
    last = last_verification()
    failed = bool(last and last.problem)
    yield _gauge("verification_failed", "1 if the log failed its last verification.", failed)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"countersign_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"countersign_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _age(time: datetime | None) -> float:
    return max((timezone.now() - time).total_seconds(), 0) if time else 0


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
        cursor.execute(ENDINGS, [start, end, [f"call.{it}" for it in LAST_EVENTS]])
        events = cursor.fetchall()
    columns = (*endings.COLUMNS, "mode", "entrance", "tokens", "duration_ms", "standing")
    calls = Call.objects.only(*columns).in_bulk({id for _outcome, id in events})
    for outcome, id in events:
        if id in calls:
            _count(totals, outcome, calls[id])
    totals["events"] = end
    rows = [Total(name, value) for name, value in totals.items()]
    Total.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["name"], update_fields=["value"]
    )


def _count(totals: Counter[str], outcome: str, call: Call) -> None:
    if outcome == "failed" and (ending := endings.ending_of(call)) in endings.UNSENT:
        outcome = ending.value
    if counts := endings.counts(call):
        code = call.code if call.code in CODES[outcome] else CODES[outcome][-1]
        totals[f"calls {outcome} {code}"] += 1
    if outcome == "settled":  # what it cost was counted when it became unknown
        return
    totals["tokens"] += call.tokens
    totals["covered"] += call.standing_id is not None
    # A workflow holds no lease, and its duration includes waiting for people.
    if counts and call.lease_until and (ms := call.duration_ms) is not None:
        totals.update({"timed": 1, "milliseconds": ms})
        totals.update(f"within {bound}" for bound in BUCKETS_MS if ms <= bound)
