"""Finding events by what they say and what they are about."""

import re
from dataclasses import dataclass
from datetime import datetime

from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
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


def search(
    query: Query, *, limit: int = 50, after: str | None = None, oldest_first: bool = False
) -> Page:
    """A page of matching events, newest first unless asked otherwise."""
    index_pending()
    order = ("time", "pk") if oldest_first else ("-time", "-pk")
    entries = SearchEntry.objects.filter(_matching(query), _beyond(after, oldest_first))
    numbers = list(entries.order_by(*order).values_list("pk", flat=True)[: limit + 1])
    found = Event.objects.filter(pk__in=numbers[:limit]).select_related("payload")
    events = list(found.order_by(*order))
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


def _beyond(event_id: str | None, oldest_first: bool) -> Q:
    if not event_id:
        return Q()
    if not (event := Event.objects.filter(id=jsontext.storable(event_id)).first()):
        raise Refused("invalid_request", _("after: There is no event with this id."))
    if oldest_first:
        return Q(time__gte=event.time) & (Q(time__gt=event.time) | Q(pk__gt=event.number))
    return Q(time__lte=event.time) & (Q(time__lt=event.time) | Q(pk__lt=event.number))
