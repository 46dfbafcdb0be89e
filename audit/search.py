"""Finding events by what they say and what they are about."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import dropwhile, islice, takewhile
from typing import Any

from django.db import connection, transaction

from audit.index import index_batch
from audit.models import Event
from audit.tokens import Stretch, facet, fold, outwards, requirements
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _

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
# IS TRUE keeps the planner from the index on time, where it would read the whole period.
BETWEEN = """
    ((time, event_id) > (%(low)s, %(first)s) AND (time, event_id) < (%(high)s, %(last)s)) IS TRUE
"""

Names = str | tuple[str, ...]  # any one of several will do
Place = tuple[datetime, int]  # an event's time and number, which order the log
Extent = tuple[datetime, datetime] | None  # of the index, unless it is empty


@dataclass(frozen=True)
class Query:
    text: str = ""
    type: str = ""  # such as call.refused, or call for all of that family
    outcome: str = ""
    person: Names = ""  # who acted, asked or was changed: a name or an id
    actor: Names = ""  # a name or an id
    agent: Names = ""
    skill: Names = ""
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
    def filters(self) -> dict[str, tuple[str, ...]]:
        given = {name: value for name in FACETS if (value := getattr(self, name))}
        return {name: (it,) if isinstance(it, str) else it for name, it in given.items()}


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


def summaries(queries: Iterable[Query], *, limit: int, most: int) -> list[tuple[int, list[Event]]]:
    """For each query, its number of matches (at most `most`) and its `limit` newest events.

    Each takes one index scan, unless it reaches `most`.
    """
    index_batch()
    with _using_the_index():
        extent = _extent()
        found = [_summary(query, extent, limit, most) for query in queries]
    events = _events_at([place for _count, places in found for place in places])
    by_number = {event.number: event for event in events}
    return [
        (count, [by_number[number] for _time, number in places if number in by_number])
        for count, places in found
    ]


def _summary(query: Query, extent: Extent, limit: int, most: int) -> tuple[int, list[Place]]:
    if not (bounds := _bounds(query, extent, None, oldest_first=False)):
        return 0, []
    places = _Matcher(query).between(*bounds, limit=most)
    if len(places) < most:
        return len(places), sorted(places, reverse=True)[:limit]
    return most, list(islice(_places(query, None, oldest_first=False), limit))


def _take(places: Iterator[Place], most: int) -> list[Place]:
    with _using_the_index():
        return list(islice(places, most))


@contextmanager
def _using_the_index() -> Iterator[None]:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(USE_THE_INDEX)
        yield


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
    """The (time, number) of each match, in order, fetched lazily."""
    if not (bounds := _bounds(query, _extent(), after, oldest_first)):
        return iter(())
    low, high = bounds
    stretches = outwards(low[0], high[0], 1) if oldest_first else outwards(high[0], low[0], -1)
    places = _Matcher(query).within(stretches)

    def is_outside(place: Place) -> bool:
        return not low < place < high

    return takewhile(lambda it: not is_outside(it), dropwhile(is_outside, places))


def _extent() -> Extent:
    with connection.cursor() as cursor:
        cursor.execute(EXTENT)
        first, last = cursor.fetchone()
    return (first, last) if first else None


def _bounds(
    query: Query, extent: Extent, after: Place | None, oldest_first: bool
) -> tuple[Place, Place] | None:
    """The exclusive lower and upper bounds of the matches, or None if there can be none."""
    if not extent:
        return None
    first, last = extent
    lows, highs = [(first, 0), (query.since or first, 0)], [(last, 2**63)]
    if query.until:
        highs.append((query.until, 0))
    if after:
        (lows if oldest_first else highs).append(after)
    return (max(lows), min(highs)) if max(lows) < min(highs) else None


class _Matcher:
    def __init__(self, query: Query) -> None:
        facets = {name: [*{facet(name, it) for it in its}] for name, its in query.filters.items()}
        alternatives = {name: its for name, its in facets.items() if len(its) > 1}
        self.values: dict[str, Any] = {
            **alternatives,
            "tokens": [token for term in query.terms for token in requirements(term)],
            "facets": [its[0] for its in facets.values() if len(its) == 1],
            "patterns": [f"%{connection.ops.prep_for_like_query(it)}%" for it in query.terms],
        }
        conditions = {
            "tokens": "tokens @> %(tokens)s::integer[]",
            "facets": "facets @> %(facets)s::bigint[]",
            **{name: f"facets && %({name})s::bigint[]" for name in alternatives},
            "patterns": "text LIKE ALL (%(patterns)s)",
        }
        used = [condition for name, condition in conditions.items() if self.values[name]]
        self.conditions = " AND ".join(used) or "true"

    def between(self, low: Place, high: Place, *, limit: int) -> list[Place]:
        """Unordered matches from one scan of the whole range, which suits rare terms."""
        periods = [it for stretch in outwards(high[0], low[0], -1) for it in stretch.facets]
        ends = {"low": low[0], "first": low[1], "high": high[0], "last": high[1]}
        return self._fetch(f"{self.conditions} AND {BETWEEN}", periods, limit, **ends)

    def within(self, stretches: Iterable[Stretch]) -> Iterator[Place]:
        for stretch in stretches:
            parts = stretch.parts()
            places = self._fetch(
                self.conditions, stretch.facets, MOST_SORTED + 1 if parts else None
            )
            if parts and len(places) > MOST_SORTED:
                yield from self.within(parts)
            else:
                yield from sorted(places, reverse=stretch.periods.step < 0)

    def _fetch(
        self, conditions: str, periods: list[int], limit: int | None, **more: object
    ) -> list[Place]:
        values = {**self.values, "periods": periods, "limit": limit, **more}
        with connection.cursor() as cursor:
            cursor.execute(MATCHES.format(conditions=conditions), values)
            return list(cursor.fetchall())
