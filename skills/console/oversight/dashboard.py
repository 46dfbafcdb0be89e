"""How the agents, the skills and the reviewers have been doing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Aggregate, Count, DurationField, F, Q, QuerySet, Sum, Value
from django.db.models.expressions import RawSQL
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from accounts.console import page, render_page
from accounts.roles import Role
from approvals.cards import Tone
from approvals.models import Approval
from skills.calls.models import LOOKUPS, UNDER_WAY, Call, Mode, State
from skills.console.oversight.periods import Period
from skills.runs.models import Step

MOST_BARS = 10
EACH_DAY = """
    SELECT it.* FROM unnest(%s::timestamptz[], %s::timestamptz[]) WITH ORDINALITY
    AS day (start, stop, number), LATERAL ({}) it ORDER BY day.number
"""
# A rejection, expiry or cancellation does not count as a failure of the skill.
STOPPED = Q(state=State.FAILED, code__in=("rejected", "expired", "cancelled"))
FAILED = Q(state=State.FAILED) & ~STOPPED
OUTCOMES: list[tuple[StrOrPromise, Tone, Q]] = [
    (gettext_lazy("Succeeded"), "good", Q(state=State.SUCCEEDED)),
    (gettext_lazy("Failed"), "bad", FAILED),
    (gettext_lazy("Outcome unknown"), "warn", Q(state=State.UNKNOWN)),
    (gettext_lazy("Refused, rejected or expired"), "plain", Q(state=State.REFUSED) | STOPPED),
    (gettext_lazy("Under way"), "wait", Q(state__in=UNDER_WAY)),
]
# What became of a write. The first that fits is its answer.
DECISIONS: list[tuple[StrOrPromise, Q]] = [
    # A backend's own error can have this code too, but then the call was sent.
    (gettext_lazy("Refused by policy"), Q(code="rule_violated", duration_ms=None)),
    (gettext_lazy("Covered by a standing approval"), Q(standing__isnull=False)),
    (
        gettext_lazy("Decided by a person"),
        Q(approval__isnull=False) & ~Q(state=State.WAITING) & ~Q(code__in=("expired", "cancelled")),
    ),
    (
        gettext_lazy("Sent at once, as their risk allows"),
        Q(approval=None) & ~Q(state=State.REFUSED),
    ),
    (gettext_lazy("Refused for other reasons"), Q(state=State.REFUSED)),
    (gettext_lazy("Waiting, expired or withdrawn"), Q()),
]
WAITS = {
    timedelta(minutes=1): gettext_lazy("Under a minute"),
    timedelta(minutes=10): gettext_lazy("1 to 10 minutes"),
    timedelta(hours=1): gettext_lazy("10 to 60 minutes"),
    timedelta(hours=8): gettext_lazy("1 to 8 hours"),
    timedelta(days=36_500): gettext_lazy("Over 8 hours"),
}


class Series(NamedTuple):
    label: StrOrPromise
    tone: Tone
    by_day: Mapping[date, int]

    @property
    def total(self) -> int:
        return sum(self.by_day.values())


class Part(NamedTuple):
    """One segment of a chart's column, already as text: templates format numbers slowly."""

    label: str
    tone: Tone
    number: str
    height: str  # empty if there is nothing to draw


class Bar(NamedTuple):
    label: StrOrPromise
    value: int
    remark: str = ""
    url: str = ""


@dataclass(frozen=True)
class Columns:
    """One stack for each day."""

    days: Sequence[date]
    series: Sequence[Series]

    @cached_property
    def highest(self) -> int:
        return max(sum(it.by_day.get(day, 0) for it in self.series) for day in self.days)

    @cached_property
    def stacks(self) -> list[tuple[str, list[Part]]]:
        return [(str(day), [self._part(it, day) for it in self.series]) for day in self.days]

    def _part(self, series: Series, day: date) -> Part:
        count = series.by_day.get(day, 0)
        height = _percent(count, self.highest) if count else ""
        return Part(str(series.label), series.tone, f"{count:,}", height)


def with_widths(bars: Sequence[Bar]) -> list[tuple[Bar, str]]:
    longest = max((bar.value for bar in bars), default=0)
    return [(bar, _percent(bar.value, longest)) for bar in bars] if longest else []


def with_shares(bars: Sequence[Bar]) -> list[tuple[Bar, str]]:
    whole = sum(bar.value for bar in bars)
    return [(bar, _percent(bar.value, whole)) for bar in bars] if whole else []


def _percent(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.2%}"


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = DurationField()


def _asked_for() -> QuerySet[Call]:
    """Live calls, without the facts, previews and checks that Countersign reads itself."""
    calls: QuerySet[Call] = Call.objects.filter(mode=Mode.LIVE).exclude(entrance__in=LOOKUPS)
    return calls


def calls_and_writes(period: Period) -> tuple[Columns, list[Bar]]:
    """Calls by outcome, and writes by what decided them, in one pass over the calls."""
    filters, undecided = [which for _label, _tone, which in OUTCOMES], Q(is_write=True)
    for _label, which in DECISIONS:
        filters.append(undecided & which)
        undecided &= ~which
    found = _by_day(_asked_for(), period, [Count("state", filter=it) for it in filters])
    series = [Series(*it[:2], by_day) for it, by_day in zip(OUTCOMES, found, strict=False)]
    writes = [sum(by_day.values()) for by_day in found[len(OUTCOMES) :]]
    bars = [
        Bar(label, count, f"({count / (sum(writes) or 1):.0%})")
        for (label, _which), count in zip(DECISIONS, writes, strict=True)
    ]
    return Columns(period.days, series), bars


def failures_by_skill(period: Period) -> list[Bar]:
    lost = FAILED | Q(state=State.UNKNOWN)
    rows = (
        _asked_for()
        .filter(created_at__gte=period.start)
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
            gettext_lazy("of %(sent)d, %(rate).0f%%")
            % {**row, "rate": 100 * row["failed"] / row["sent"]},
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
        Series(gettext_lazy("Agents"), "wait", spent(Step.objects.all())),
        Series(gettext_lazy("Skills that ask a model"), "plain", spent(Call.objects.all())),
    ]
    return Columns(period.days, series)


def _by_day(
    rows: QuerySet[Any], period: Period, sums: Sequence[Aggregate]
) -> list[dict[date, int]]:
    """Each aggregate by day. Every day is summed from its own index range, which avoids a sort."""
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


@page(Role.AUDITOR, Role.ADMIN)
def dashboard(request: HttpRequest) -> HttpResponse:
    period = Period.asked_for(request, usual=7)
    calls, writes = calls_and_writes(period)
    waits, median = time_to_decision(period)
    return render_page(
        request,
        "oversight/dashboard.html",
        title=_("Dashboard"),
        period=period,
        calls=calls,
        writes=with_shares(writes),
        failures=with_widths(failures_by_skill(period)),
        waits=with_widths(waits),
        median=median and _in_words(median),
        tokens=model_tokens(period),
    )


def _in_words(wait: timedelta) -> str:
    if (seconds := wait.total_seconds()) < 120:
        return _("%.0f seconds") % seconds
    return (
        _("%.0f minutes") % (seconds / 60) if seconds < 7200 else _("%.1f hours") % (seconds / 3600)
    )
