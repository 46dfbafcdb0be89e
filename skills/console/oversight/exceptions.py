"""The report of everything that departed from the usual controls."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.console import page, render_page
from accounts.models import Role
from audit.exceptions import KINDS, Kind
from audit.models import Event
from audit.search import Query, count, search
from skills.console.audit.story import timeline_of
from skills.console.audit.wording import actor_names, sentence_of
from skills.console.oversight.periods import Period

SHOWN = 5
MOST_COUNTED = 1000


@dataclass(frozen=True)
class Section:
    name: str
    kind: Kind
    count: int
    lines: list[tuple[Event, str, str]]  # each with its sentence and its timeline's address


@page(Role.AUDITOR)
def exceptions(request: HttpRequest) -> HttpResponse:
    period = Period.asked_for(request, usual=30)
    return render_page(
        request,
        "oversight/exceptions.html",
        title=_("Exceptions"),
        period=period,
        sections=[_section(name, period) for name in KINDS],
        most=MOST_COUNTED,
    )


def _section(name: str, period: Period) -> Section:
    query = Query(exception=name, since=None if KINDS[name].ignores_period else period.start)
    events = search(query, limit=SHOWN).events
    names = actor_names(events)
    lines = [(it, sentence_of(it, names[it.id]), timeline_of(it.subjects)) for it in events]
    return Section(name, KINDS[name], count(query, most=MOST_COUNTED + 1), lines)
