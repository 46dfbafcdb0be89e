"""Filling the search index, after the fact, so that writing an event stays cheap.

The index is a GIN over hashed tokens and periods of time, so a page reads only as far back as it
needs. It uses no extension.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.db import connection, transaction
from django.db.models import Max

from audit import exceptions
from audit.models import Event, Pending, SearchEntry
from audit.tokens import facet, facets_of, fold, tokens
from audit.types import OUTCOME_SYNONYMS, OUTCOMES
from countersign import jsontext
from countersign.locks import lock

BATCH = 200  # a search may have to wait for one
BATCHES_PER_SWEEP = 25
LONGEST_REMEMBERED = 100  # characters
# The facts that each filter looks at.
FILTERED_FACTS = {
    "skill": ("skill",),
    "version": ("version",),
    "risk": ("risk",),
    "agent": ("agent",),
    "person": ("person", "requester"),
}
ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
ALL_PENDING = "INSERT INTO audit_pending SELECT number FROM audit_event ON CONFLICT DO NOTHING"
# Both queues in one snapshot, as the sealer moves events from the first to the second. Reading
# the first keeps search going while sealing is held up. A join might be planned to read the log.
WAITING = """
    (SELECT event_id FROM audit_unsealed queued
        WHERE (SELECT 1 FROM audit_searchentry WHERE event_id = queued.event_id) IS NULL
        AND (SELECT 1 FROM audit_event WHERE number = queued.event_id) IS NOT NULL
        ORDER BY 1 LIMIT %(most)s)
    UNION (SELECT event_id FROM audit_pending ORDER BY 1 LIMIT %(most)s)
    ORDER BY 1 LIMIT %(most)s
"""
COPY = "COPY audit_searchentry (event_id, time, text, tokens, facets) FROM STDIN"

# Higher layers add to this. A describer says what their tables know of events: the `outcome` of a
# call where the type is too coarse, and for an erased event, the facts that no erasure removes.
DESCRIBERS: list[Callable[[Sequence[Event]], Iterable[tuple[Event, dict[str, Any]]]]] = [
    exceptions.describe
]


def index_pending() -> None:
    """The scheduler's sweep. It ends even under a flood, so that the scheduler can stop."""
    for _ in range(BATCHES_PER_SWEEP):
        if not index_batch():
            return


def index_backlog() -> None:
    """Index every event that has been committed by now, however many are waiting."""
    last = Event.objects.aggregate(last=Max("number"))["last"] or 0
    while any(number <= last for number in waiting(1)):
        index_batch()


def rebuild() -> None:
    """Index every event afresh."""
    with connection.cursor() as cursor:
        cursor.execute(ALL_PENDING)
    index_backlog()


def index_batch() -> bool:
    """Index the oldest events that search does not know yet, and tell whether more are waiting."""
    if not waiting(1):
        return False
    with transaction.atomic():
        lock("audit.indexing")
        numbers = waiting(BATCH + 1)
        reindex(numbers[:BATCH])
    return len(numbers) > BATCH


def waiting(most: int) -> list[int]:
    """The numbers of the oldest events that search does not know yet."""
    with connection.cursor() as cursor:
        cursor.execute(WAITING, {"most": most})
        return [number for (number,) in cursor.fetchall()]


@transaction.atomic
def reindex(numbers: Iterable[int]) -> None:
    """Index these events from what is stored now. An erasure calls it in its own transaction."""
    # Without the lock, an indexer that read a payload before its erasure could write it back.
    lock("audit.indexing")
    numbers = list(numbers)
    SearchEntry.objects.filter(pk__in=numbers).delete()
    add_entries(list(Event.objects.filter(pk__in=numbers).select_related("payload").order_by("pk")))
    Pending.objects.filter(pk__in=numbers).delete()


def add_entries(events: list[Event]) -> None:
    describe(events)
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(COPY) as copy:
        for event in events:
            copy.write_row(_entry(event))


def describe(events: Sequence[Event]) -> None:
    """Fill in each event's `known`, in a few queries for all of them."""
    for describer in DESCRIBERS:
        for event, facts in describer(events):
            event.known = {**event.known, **facts}


def outcome_of(event: Event) -> str:
    """How a described event says that a call, a run or an approval ended; empty if it does not."""
    if event.type == "call.answered_late":
        return ""  # if that ends the call, a settlement follows
    said = event.known.get("outcome") or event.facts.get("outcome") or event.type.partition(".")[2]
    said = OUTCOME_SYNONYMS.get(said, said) if isinstance(said, str) else ""
    return said if said in OUTCOMES else ""


def unescaped(text: str) -> str:
    """Many backends write 退款 as \\u9000\\u6b3e, which nobody would search for."""
    if "\\u" not in text:
        return text
    return jsontext.storable(ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text))


def _entry(event: Event) -> tuple[Any, ...]:
    said = {event.id, event.type, event.actor_id, *event.subjects.values()}
    said.update(event.known[it] for it in ("skill", "agent") if it in event.known)
    _collect(list(event.facts.values()), said)
    lines = [_remembered(it) if len(it) <= LONGEST_REMEMBERED else _line(it) for it in said]
    text = "\n".join(folded for folded, _tokens in lines)
    held = set[str]().union(*(its_tokens for _folded, its_tokens in lines))
    facets = {*_facets(event), *facets_of(event.time)}
    return event.number, event.time, text, _array(held), _array(map(str, facets))


def _collect(value: Any, texts: set[str]) -> None:
    """Gather every string, number and key inside a value."""
    if isinstance(value, dict):
        texts.update(value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _collect(item, texts)
    elif isinstance(value, Decimal):
        texts.update((jsontext.as_text(value), jsontext.as_key(value)))
    elif value is not None:
        texts.add(str(value))


def _line(text: str) -> tuple[str, list[str]]:
    spellings = dict.fromkeys([jsontext.storable(text), jsontext.storable(unescaped(text))])
    folded = " ".join(fold(" ".join(spellings)).split())
    return folded, [str(token) for token in tokens(folded)]


# The events of a call repeat its ids and arguments, and all calls repeat the same few names.
_remembered = lru_cache(maxsize=4096)(_line)


def _array(numbers: Iterable[str]) -> str:
    # Spelled here, as psycopg would adapt the hundreds of numbers one by one.
    return f"{{{','.join(numbers)}}}"


def _facets(event: Event) -> Iterator[int]:
    facts, actor = event.facts_or_known, event.facts.get("actor", {})
    values = {name: [facts.get(it) for it in names] for name, names in FILTERED_FACTS.items()}
    if event.is_erased:
        values["person"] = []  # by id only, so that no trace of the name is stored
    values["type"] = [event.type, event.type.partition(".")[0]]
    values["outcome"] = [outcome_of(event)]
    values["exception"] = list(exceptions.kinds_of(event))
    values["subject"] = list(event.subjects.values())
    values["actor"] = [event.actor_id, actor.get("name")]
    values["person"] += [event.subjects.get(kind) for kind in FILTERED_FACTS["person"]]
    if event.actor_id.startswith("person_"):
        values["person"] += values["actor"]
    return (facet(name, value) for name, its in values.items() for value in its if value)
