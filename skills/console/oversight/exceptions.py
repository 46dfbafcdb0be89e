"""The report of everything that departed from the usual controls."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.console import page, render_page
from accounts.roles import Role
from audit.exceptions import KINDS, Kind
from audit.index import describe
from audit.models import Event
from audit.search import Query, summaries
from skills.calls.models import Call, State
from skills.console.audit.sentences import actor_names, sentence_of
from skills.console.audit.story import timeline_of
from skills.console.oversight.periods import Period
from skills.console.oversight.sequels import Sequel, sequels_of

SHOWN = 5
MOST_COUNTED = 1000


@dataclass(frozen=True)
class Section:
    name: str
    kind: Kind
    count: int
    url: str
    lines: list[tuple[Event, str, str, Sequel | None]]  # with its sentence and its timeline's URL


@page(Role.AUDITOR)
def exceptions(request: HttpRequest) -> HttpResponse:
    period = Period.asked_for(request, usual=30)
    return render_page(
        request,
        "oversight/exceptions.html",
        title=_("Exceptions"),
        period=period,
        sections=list(_sections(period)),
        most=MOST_COUNTED,
        unsettled=Call.objects.filter(state=State.UNKNOWN).count(),
    )


def _sections(period: Period) -> Iterator[Section]:
    queries = [
        Query(exception=name, since=None if kind.ignores_period else period.start)
        for name, kind in KINDS.items()
    ]
    found = summaries(queries, limit=SHOWN, most=MOST_COUNTED + 1)
    describe(shown := [event for _count, events in found for event in events])
    names, sequels = actor_names(shown), sequels_of(shown)
    for (name, kind), (count, events) in zip(KINDS.items(), found, strict=True):
        lines = [
            (it, sentence_of(it, names[it.id]), timeline_of(it.subjects), sequels.get(it.id))
            for it in events
        ]
        query = {"exception": name, **({} if kind.ignores_period else period.in_address)}
        yield Section(name, kind, count, reverse("audit_log", query=query), lines)
