"""How much skills and versions are used, and how well that goes.

Only calls that were really carried out count: a rejection says nothing about the skill.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Aggregate, Count, FloatField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from skills.calls.models import Call, Mode, State
from skills.catalog.models import Skill

RECENTLY = timedelta(days=7)
SUCCEEDED = Q(state=State.SUCCEEDED)
SENT = Q(lease__gt=0, state__in=[State.SUCCEEDED, State.FAILED, State.UNKNOWN])


class Percentile(Aggregate):
    function = "percentile_cont"
    template = "%(function)s(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


@dataclass(frozen=True)
class Usage:
    sent: int = 0
    succeeded: int = 0
    refused: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None

    @property
    def success_percent(self) -> float | None:
        return 100 * self.succeeded / self.sent if self.sent else None


def with_recent_use(skills: QuerySet[Skill]) -> QuerySet[Skill]:
    """Adds `sent` and `failed`."""
    calls = _live_calls(timezone.now() - RECENTLY).filter(SENT, skill=OuterRef("pk"))

    def count(calls: QuerySet[Call]) -> Coalesce:
        return Coalesce(Subquery(calls.values("skill").annotate(n=Count("*")).values("n")), 0)

    return skills.annotate(sent=count(calls), failed=count(calls.exclude(SUCCEEDED)))


def usage_by_version(skill: Skill, *, since: datetime) -> dict[str, Usage]:
    rows: Iterable[Any] = (
        _live_calls(since)
        .filter(skill=skill)
        .values("version")
        .annotate(
            sent=Count("pk", filter=SENT),
            succeeded=Count("pk", filter=SUCCEEDED),
            refused=Count("pk", filter=Q(state=State.REFUSED)),
            median_ms=Percentile("duration_ms", share=0.5),
            p95_ms=Percentile("duration_ms", share=0.95),
        )
    )
    return {row.pop("version"): Usage(**row) for row in rows}


def _live_calls(since: datetime) -> QuerySet[Call]:
    calls: QuerySet[Call] = Call.objects.filter(mode=Mode.LIVE, created_at__gte=since)
    return calls
