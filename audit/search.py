"""Finding events by what they say and what they are about."""

import re
from dataclasses import dataclass
from datetime import datetime

from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from audit import jsontext
from audit.indexing import index_pending
from audit.models import Event, SearchEntry
from audit.tokens import facet, fold, requirements

TERM = re.compile(r'"([^"]+)"|“([^”]+)”|(\S+)')


@dataclass(frozen=True)
class Query:
    text: str = ""
    type: str = ""  # such as call.refused, or call for all of that family
    actor: str = ""  # a name or an id
    skill: str = ""
    agent: str = ""
    subject: str = ""  # the id of a call, a run, an approval or anything else
    since: datetime | None = None
    until: datetime | None = None

    @property
    def terms(self) -> list[str]:
        """The words, and "phrases in quotes", that an event must all hold."""
        return ["".join(groups) for groups in TERM.findall(fold(jsontext.storable(self.text)))]


@dataclass(frozen=True)
class Page:
    events: list[Event]
    next: str | None  # pass as `after` for the page that follows


def search(query: Query, *, limit: int = 50, after: str | None = None) -> Page:
    """Matching events, newest first."""
    index_pending()
    entries = SearchEntry.objects.filter(_matching(query), _older_than(after))
    numbers = list(entries.order_by("-time", "-pk").values_list("pk", flat=True)[: limit + 1])
    found = Event.objects.filter(pk__in=numbers[:limit]).select_related("payload")
    events = list(found.order_by("-time", "-pk"))
    return Page(events, events[-1].id if len(numbers) > limit else None)


def _matching(query: Query) -> Q:
    filters = ("type", "actor", "skill", "agent", "subject")
    needed = [f"'{facet(name, value)}'" for name in filters if (value := getattr(query, name))]
    needed += [condition for term in query.terms for condition in requirements(term)]
    matching = Q(*(Q(text__contains=term) for term in query.terms))
    if needed:
        matching &= Q(RawSQL("tokens @@ %s::tsquery", [" & ".join(needed)], BooleanField()))
    if query.since:
        matching &= Q(time__gte=query.since)
    if query.until:
        matching &= Q(time__lt=query.until)
    return matching


def _older_than(event_id: str | None) -> Q:
    if not event_id:
        return Q()
    if not (event := Event.objects.filter(id=jsontext.storable(event_id)).first()):
        return Q(pk__in=[])
    return Q(time__lte=event.time) & (Q(time__lt=event.time) | Q(pk__lt=event.number))
