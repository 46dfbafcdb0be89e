"""Filling the search index, after the fact, so that writing an event stays cheap."""

from collections.abc import Iterable
from typing import Any

from django.db import connection, transaction

from audit import jsontext
from audit.locks import lock
from audit.models import Event, Pending, SearchEntry
from audit.tokens import facet, fold, tokens

BATCH = 2000
LONGEST_TEXT = 50_000  # characters; keeps the tokens under tsvector's limit of 1 MB
FILTERED_FACTS = ("skill", "agent")

INSERT = """
    INSERT INTO audit_searchentry (event_id, time, text, tokens)
    VALUES (%s, %s, %s, array_to_tsvector(%s::text[]))
"""


def index_pending() -> None:
    """Index the oldest batch of events that search does not know yet."""
    if not Pending.objects.exists():
        return
    with transaction.atomic():
        lock("audit.indexing")
        reindex(Pending.objects.order_by("pk").values_list("pk", flat=True)[:BATCH])


@transaction.atomic
def reindex(numbers: Iterable[int]) -> None:
    """Index these events from what is stored now. An erasure calls it in its own transaction."""
    # Without the lock, an indexer that read a payload before its erasure could write it back.
    lock("audit.indexing")
    numbers = list(numbers)
    events = Event.objects.filter(pk__in=numbers).select_related("payload")
    SearchEntry.objects.filter(pk__in=numbers).delete()
    with connection.cursor() as cursor:
        cursor.executemany(INSERT, [_entry(event) for event in events])
    Pending.objects.filter(pk__in=numbers).delete()


def _entry(event: Event) -> tuple[Any, ...]:
    parts = [event.id, event.type, *event.subjects.values()]
    # Short values first: if the text must be cut, a huge reply loses its tail and nothing else.
    parts += sorted({jsontext.as_text(leaf) for leaf in jsontext.leaves(event.facts)}, key=len)
    text = fold(jsontext.storable("\n".join(parts)))[:LONGEST_TEXT]
    return event.number, event.time, text, list({*tokens(text), *_facets(event)})


def _facets(event: Event) -> list[str]:
    return [
        facet("type", event.type),
        facet("type", event.type.partition(".")[0]),
        facet("actor", event.actor_id),
        *([] if event.is_erased else [facet("actor", event.facts["actor"]["name"])]),
        *(facet("subject", id) for id in event.subjects.values()),
        *(facet(name, str(event.facts[name])) for name in FILTERED_FACTS if name in event.facts),
    ]
