"""What the dashboard counts. Tries and evaluations are left out, except for their tokens."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django.db import connection
from django.db.models import Aggregate, Count, DurationField, F, Q, QuerySet, Sum, Value
from django.db.models.expressions import RawSQL
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from approvals.cards import Tone
from approvals.models import Approval
from skills.calls.models import UNDER_WAY, Call, Mode, State
from skills.console.oversight.charts import Bar, Columns, Series
from skills.console.oversight.periods import Period
from skills.runs.models import Step

MOST_BARS = 10
EACH_DAY = """
    SELECT it.* FROM unnest(%s::timestamptz[], %s::timestamptz[]) WITH ORDINALITY
    AS day (start, stop, number), LATERAL ({}) it ORDER BY day.number
"""
# A person's no is no fault of the skill's.
STOPPED = Q(state=State.FAILED, code__in=("rejected", "expired", "cancelled"))
FAILED = Q(state=State.FAILED) & ~STOPPED
OUTCOMES: list[tuple[StrOrPromise, Tone, Q]] = [
    (_("Succeeded"), "good", Q(state=State.SUCCEEDED)),
    (_("Failed"), "bad", FAILED),
    (_("Outcome unknown"), "warn", Q(state=State.UNKNOWN)),
    (_("Refused, rejected or expired"), "plain", Q(state=State.REFUSED) | STOPPED),
    (_("Under way"), "wait", Q(state__in=UNDER_WAY)),
]
WAITS = {
    timedelta(minutes=1): _("Under a minute"),
    timedelta(minutes=10): _("1 to 10 minutes"),
    timedelta(hours=1): _("10 to 60 minutes"),
    timedelta(hours=8): _("1 to 8 hours"),
    timedelta(days=36_500): _("Over 8 hours"),
}


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = DurationField()


def calls_by_outcome(period: Period) -> Columns:
    counts = [Count("state", filter=which) for _label, _tone, which in OUTCOMES]
    found = _by_day(Call.objects.filter(mode=Mode.LIVE), period, counts)
    series = [Series(*it[:2], by_day) for it, by_day in zip(OUTCOMES, found, strict=True)]
    return Columns(period.days, series)


def failures_by_skill(period: Period) -> list[Bar]:
    lost = FAILED | Q(state=State.UNKNOWN)
    rows = (
        Call.objects.filter(mode=Mode.LIVE, created_at__gte=period.start)
        .filter(lost | Q(state=State.SUCCEEDED))
        .values("skill_name")
        .annotate(sent=Count("pk"), failed=Count("pk", filter=lost))
        .filter(failed__gt=0)
        .order_by("-failed", "skill_name")
    )
    return [
        Bar(
            row["skill_name"],
            row["failed"],
            _("of %(sent)d, %(rate).0f%%") % {**row, "rate": 100 * row["failed"] / row["sent"]},
            reverse("audit_log", query={"skill": row["skill_name"], "since": period.days[0]}),
        )
        for row in rows[:MOST_BARS]
    ]


def time_to_decision(period: Period) -> tuple[list[Bar], timedelta | None]:
    """How many decisions took how long, and the median."""
    decided = Approval.objects.filter(
        state__in=(Approval.State.APPROVED, Approval.State.REJECTED), closed_at__gte=period.start
    ).annotate(wait=F("closed_at") - F("created_at"))
    counts = {
        f"n{at}": Count("pk", filter=Q(wait__gte=least, wait__lt=most))
        for at, (least, most) in enumerate(zip([timedelta(), *WAITS], WAITS, strict=False))
    }
    found = decided.aggregate(median=Median("wait"), **counts)
    bars = [Bar(label, found[name]) for name, label in zip(counts, WAITS.values(), strict=True)]
    return bars, found["median"]


def model_tokens(period: Period) -> Columns:
    def spent(rows: QuerySet[Any]) -> dict[date, int]:
        return _by_day(rows.filter(tokens__gt=0), period, [Sum("tokens")])[0]

    series = [
        Series(_("Agents"), "wait", spent(Step.objects.all())),
        Series(_("Skills that ask a model"), "plain", spent(Call.objects.all())),
    ]
    return Columns(period.days, series)


def _by_day(
    rows: QuerySet[Any], period: Period, sums: Sequence[Aggregate]
) -> list[dict[date, int]]:
    """Each day is added up from its own stretch of an index, which saves sorting rows into days."""
    of_a_day = rows.filter(
        created_at__gte=RawSQL("day.start", []), created_at__lt=RawSQL("day.stop", [])
    )
    added_up = (
        of_a_day.order_by()
        .values(all=Value(1))
        .annotate(**{f"n{at}": it for at, it in enumerate(sums)})
    )
    sql, values = added_up.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(EACH_DAY.format(sql), [period.midnights[:-1], period.midnights[1:], *values])
        _all, *columns = zip(*cursor.fetchall(), strict=True)
    return [{day: int(n) for day, n in zip(period.days, it, strict=True) if n} for it in columns]
