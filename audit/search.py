"""Finding events by what they say and what they are about."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import dropwhile, islice, takewhile
from typing import Any

from django.db import connection, transaction
from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from audit.indexing import index_batch
from audit.models import Event
from audit.periods import Stretch, outwards
from audit.tokens import facet, fold, requirements

TERM = re.compile(r'"([^"]+)"|“([^”]+)”|(\S+)')
FACETS = (
    "type",
    "outcome",
    "person",
    "actor",
    "agent",
    "skill",
    "version",
    "risk",
    "exception",
    "subject",
)
MOST_SORTED = 300  # a stretch with more matches than this is read in parts
CHUNK = 100  # events in memory at once

EXTENT = "SELECT min(time), max(time) FROM audit_searchentry"
# The planner cannot tell a rare term from a common one, and would gamble on reading the table.
USE_THE_INDEX = "SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0"
MATCHES = """
    SELECT time, event_id FROM audit_searchentry
    WHERE facets && %(periods)s::bigint[] AND {conditions} LIMIT %(limit)s
"""

Place = tuple[datetime, int]  # an event's time and number, which order the log


@dataclass(frozen=True)
class Query:
    text: str = ""
    type: str = ""  # such as call.refused, or call for all of that family
    outcome: str = ""
    person: str = ""  # who acted, asked or was changed: a name or an id
    actor: str = ""  # a name or an id
    agent: str = ""
    skill: str = ""
    version: str = ""
    risk: str = ""
    exception: str = ""  # one of audit.exceptions.KINDS
    subject: str = ""  # the id of a call, a run, an approval or anything else
    since: datetime | None = None
    until: datetime | None = None

    @cached_property
    def terms(self) -> list[str]:
        """The words, and "phrases in quotes", that an event must all hold."""
        found = TERM.findall(fold(jsontext.storable(self.text)))
        return [term for groups in found if (term := " ".join("".join(groups).split()))]

    @property
    def filters(self) -> dict[str, str]:
        return {name: value for name in FACETS if (value := getattr(self, name))}


@dataclass(frozen=True)
class Page:
    events: list[Event]
    next: str | None  # pass as `after` for the page that follows
    is_behind: bool  # the newest events are not in the index yet


def search(
    query: Query, *, limit: int = 50, after: str | None = None, oldest_first: bool = False
) -> Page:
    """A page of matching events, newest first unless asked otherwise."""
    is_behind = index_batch()
    places = _take(_places(query, _place_of(after), oldest_first), limit + 1)
    events = _events_at(places[:limit])
    return Page(events, events[-1].id if events and len(places) > limit else None, is_behind)


def every_match(query: Query, *, oldest_first: bool = False) -> Iterator[list[Event]]:
    """All the indexed matches, a few at a time. No transaction stays open in between."""
    places = _places(query, None, oldest_first)
    while chunk := _take(places, CHUNK):
        yield _events_at(chunk)


def count(query: Query, *, most: int) -> int:
    return len(_take(_places(query, None, oldest_first=False), most))


@transaction.atomic
def _take(places: Iterator[Place], most: int) -> list[Place]:
    with connection.cursor() as cursor:
        cursor.execute(USE_THE_INDEX)
    return list(islice(places, most))


def _place_of(event_id: str | None) -> Place | None:
    if not event_id:
        return None
    if not (event := Event.objects.filter(id=jsontext.storable(event_id)).first()):
        raise Refused("invalid_request", _("after: There is no event with this id."))
    return event.time, event.number


def _events_at(places: list[Place]) -> list[Event]:
    numbers = [number for _time, number in places]
    found = {it.number: it for it in Event.objects.filter(pk__in=numbers).select_related("payload")}
    return [found[number] for number in numbers if number in found]


def _places(query: Query, after: Place | None, oldest_first: bool) -> Iterator[Place]:
    """Where the matches are, in order. Each is looked up only when it is asked for."""
    if not (bounds := _bounds(query, after, oldest_first)):
        return iter(())
    low, high = bounds
    stretches = outwards(low[0], high[0], 1) if oldest_first else outwards(high[0], low[0], -1)
    places = _Matcher(query).within(stretches)

    def is_outside(place: Place) -> bool:
        return not low < place < high

    return takewhile(lambda it: not is_outside(it), dropwhile(is_outside, places))


def _bounds(query: Query, after: Place | None, oldest_first: bool) -> tuple[Place, Place] | None:
    """The two places between which the matches lie, if any can."""
    with connection.cursor() as cursor:
        cursor.execute(EXTENT)
        first, last = cursor.fetchone()
    if first is None:
        return None
    lows, highs = [(first, 0), (query.since or first, 0)], [(last, 2**63)]
    if query.until:
        highs.append((query.until, 0))
    if after:
        (lows if oldest_first else highs).append(after)
    return (max(lows), min(highs)) if max(lows) < min(highs) else None


class _Matcher:
    def __init__(self, query: Query) -> None:
        self.values: dict[str, Any] = {
            "tokens": [token for term in query.terms for token in requirements(term)],
            "facets": [facet(name, value) for name, value in query.filters.items()],
            "patterns": [f"%{connection.ops.prep_for_like_query(it)}%" for it in query.terms],
        }
        conditions = {
            "tokens": "tokens @> %(tokens)s::integer[]",
            "facets": "facets @> %(facets)s::bigint[]",
            "patterns": "text LIKE ALL (%(patterns)s)",
        }
        used = [condition for name, condition in conditions.items() if self.values[name]]
        self.sql = MATCHES.format(conditions=" AND ".join(used) or "true")

    def within(self, stretches: Iterable[Stretch]) -> Iterator[Place]:
        for stretch in stretches:
            parts = stretch.parts()
            places = self._fetch(stretch, limit=MOST_SORTED + 1 if parts else None)
            if parts and len(places) > MOST_SORTED:
                yield from self.within(parts)
            else:
                yield from sorted(places, reverse=stretch.periods.step < 0)

    def _fetch(self, stretch: Stretch, limit: int | None) -> list[Place]:
        with connection.cursor() as cursor:
            cursor.execute(self.sql, {**self.values, "periods": stretch.facets, "limit": limit})
            return list(cursor.fetchall())
