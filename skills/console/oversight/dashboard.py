"""How the agents, the skills and the reviewers have been doing."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db import connection
from django.db.models import Aggregate, Count, DurationField, QuerySet, Sum, Value
from django.db.models.expressions import Expression, RawSQL
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django_stubs_ext import StrOrPromise

from accounts.console import page, render_page, viewer
from accounts.roles import Role
from skills.calls.endings import ENDING, LIVE_ENDINGS, SENT, WENT_WRONG, counted, ended
from skills.calls.models import Call
from skills.console.date_ranges import days_in_address
from skills.console.oversight.budgets import usages
from skills.console.oversight.decisions import (
    DECIDER,
    TIME_TO_DECISION,
    WAS_VOTED_ON,
    Decider,
    Wait,
    waited,
)
from skills.console.oversight.periods import Period
from skills.console.oversight.tokens import SPENDERS, spending

MOST_BARS = 10
EACH_DAY = """
    SELECT day.number, it.* FROM unnest(%s::timestamptz[], %s::timestamptz[]) WITH ORDINALITY
    AS day (start, stop, number), LATERAL ({}) it
"""


@dataclass(frozen=True)
class Links:
    """The addresses of the rows behind figures. There are none for who may not read all rows."""

    period: Period
    path: str

    def to(self, day: date | None = None, /, **filters: str) -> str:
        days = days_in_address(day, day) if day else self.period.in_address
        return self.path and f"{self.path}?{urlencode(filters | days)}"


@dataclass(frozen=True)
class Series:
    name: str
    label: StrOrPromise
    by_day: Mapping[date, int]
    links: Links
    filter: str  # the one that takes its name

    @property
    def total(self) -> int:
        return sum(self.by_day.values())

    def url(self, day: date | None = None) -> str:
        return self.links.to(day, **{self.filter: self.name})


class Part(NamedTuple):
    """One segment of a chart's column, already as text: templates format numbers slowly."""

    label: str
    series: str
    number: str
    height: str = ""  # empty if there is nothing to draw
    url: str = ""


class Bar(NamedTuple):
    label: StrOrPromise
    value: int
    remark: str = ""
    url: str = ""
    out_of: int = 0
    url_of_all: str = ""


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
        if not (count := series.by_day.get(day, 0)):
            return Part("", series.name, "0")
        height = _percent(count, self.highest)
        return Part(str(series.label), series.name, f"{count:,}", height, series.url(day))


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


def calls_and_writes(links: Links) -> tuple[Columns, list[Bar]]:
    """Calls by how they ended, and writes by what decided them, in one pass over the calls."""
    by_ending: dict[str, Counter[date]] = defaultdict(Counter)
    writes: Counter[str] = Counter()
    for day, ending, decider, count in _by_day(
        counted(), links.period, Count("*"), ENDING, DECIDER
    ):
        by_ending[ending][day] += count
        if decider:
            writes[decider] += count
    series = [
        Series(it.value, it.label, by_ending[it], links, "state")
        for it in LIVE_ENDINGS
        if it in by_ending
    ]
    bars = [
        Bar(it.label, writes[it], _share(writes[it], writes.total()), links.to(decided=it))
        for it in Decider
    ]
    return Columns(links.period.days, series), bars


def failures_by_skill(links: Links) -> list[Bar]:
    rows = (
        _calls_in(links.period)
        .filter(ended(*SENT))
        .values_list("skill_name")
        .annotate(failed=Count("pk", filter=ended(*WENT_WRONG)), sent=Count("pk"))
        .filter(failed__gt=0)
        .order_by("-failed", "skill_name")
    )
    return [
        Bar(
            name,
            failed,
            _share(failed, sent),
            links.to(skill=name, state="went_wrong"),
            sent,
            links.to(skill=name, state="sent"),
        )
        for name, failed, sent in rows[:MOST_BARS]
    ]


def time_to_decision(links: Links) -> tuple[list[Bar], timedelta | None]:
    """How many calls waited how long for people's votes, and the median."""
    counts = {it.name: Count("pk", filter=waited(it)) for it in Wait}
    voted_on = _calls_in(links.period).filter(WAS_VOTED_ON)
    found = voted_on.aggregate(median=Median(TIME_TO_DECISION), **counts)
    return [Bar(it.label, found[it.name], url=links.to(waited=it)) for it in Wait], found["median"]


def model_tokens(links: Links) -> Columns:
    def spent(by: str) -> dict[date, int]:
        days = _by_day(spending(by), links.period, Sum("tokens"), Value(1))
        return {day: int(tokens) for day, _all, tokens in days if tokens}

    series = [Series(by, label, spent(by), links, "by") for by, label in SPENDERS.items()]
    return Columns(links.period.days, series)


def _share(part: int, whole: int) -> str:
    return f"({part / (whole or 1):.0%})"


def _calls_in(period: Period) -> QuerySet[Call]:
    return counted().filter(created_at__gte=period.start, created_at__lt=period.midnights[-1])


def _by_day(
    rows: QuerySet[Any], period: Period, total: Aggregate, *groups: Expression
) -> list[tuple[Any, ...]]:
    """Each day, with each group and its total. A day is summed from its own range of the index."""
    of_a_day = rows.filter(
        created_at__gte=RawSQL("day.start", []), created_at__lt=RawSQL("day.stop", [])
    )
    grouped = of_a_day.order_by().values(**{f"group{at}": it for at, it in enumerate(groups)})
    sql, values = grouped.annotate(total=total).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(EACH_DAY.format(sql), [period.midnights[:-1], period.midnights[1:], *values])
        return [(period.days[number - 1], *rest) for number, *rest in cursor.fetchall()]


@page(Role.AUDITOR, Role.ADMIN)
def dashboard(request: HttpRequest) -> HttpResponse:
    period = Period.asked_for(request, usual=7)
    reads_all = viewer(request).has_role(Role.AUDITOR)
    to_calls, to_tokens = (
        Links(period, reverse(route) if reads_all else "") for route in ("calls", "model_tokens")
    )
    calls, writes = calls_and_writes(to_calls)
    waits, median = time_to_decision(to_calls)
    return render_page(
        request,
        "oversight/dashboard.html",
        title=_("Dashboard"),
        period=period,
        calls=calls,
        writes=with_shares(writes),
        failures=with_widths(failures_by_skill(to_calls)),
        waits=with_widths(waits),
        median=median and _in_words(median),
        tokens=model_tokens(to_tokens),
        budgets=usages(),
    )


def _in_words(wait: timedelta) -> str:
    if (seconds := wait.total_seconds()) < 120:
        whole = math.ceil(seconds)
        return ngettext("%d second", "%d seconds", whole) % whole
    return (
        _("%.0f minutes") % (seconds / 60) if seconds < 7200 else _("%.1f hours") % (seconds / 3600)
    )
