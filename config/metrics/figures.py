"""What a scrape reports."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from approvals.models import Approval
from audit.models import Event, Unsealed
from audit.proof.verifications import last_verification
from config import health
from config.metrics import totals
from skills.calls.models import Call, State
from skills.runs.models import Run


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        counted = totals.read()
        yield from _calls(counted)
        yield from _runs(tokens_of_calls=counted["tokens"])
        yield from _waiting()
        yield from _log()
        yield _gauges("processes", "Processes that are alive.", "role", health.count_alive())


def _calls(counted: Counter[str]) -> Iterator[Metric]:
    calls = CounterMetricFamily("countersign_calls", "Ended calls.", labels=["outcome", "code"])
    for outcome, codes in totals.CODES.items():
        for code in codes:
            calls.add_metric([outcome, code], counted[f"calls {outcome} {code}"])
    yield calls
    buckets = [(str(ms / 1000), counted[f"within {ms}"]) for ms in totals.BUCKETS_MS]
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
    queues = {
        kind: table.objects.filter(state="queued").aggregate(n=Count("*"), end=Min("lease_until"))
        for kind, table in (("call", Call), ("run", Run))
    }
    sizes = {kind: it["n"] for kind, it in queues.items()}
    yield _gauges("queued", "Work that waits for a worker.", "kind", sizes)
    lease = timedelta(seconds=settings.LEASE_SECONDS)
    lags = {kind: _age(it["end"] and it["end"] - lease) for kind, it in queues.items()}
    yield _gauges("queue_lag_seconds", "Since a worker was last woken for it.", "kind", lags)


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
