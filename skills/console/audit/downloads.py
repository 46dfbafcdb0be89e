"""Every match of a search, streamed as CSV or JSON Lines."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from accounts.models import Person
from audit.actors import Actor
from audit.downloads import record_download
from audit.index import describe, index_backlog, outcome_of
from audit.models import Event
from audit.search import every_match
from countersign import jsontext
from countersign.time_limits import long_job
from skills.console.audit.form import SearchForm
from skills.console.audit.sentences import actor_names, sentence_of

FORMATS = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}
FACTS = ("skill", "version", "risk", "agent", "requester", "summary")
SUBJECTS = ("call", "approval", "run")
COLUMNS = (
    *("id", "time", "type", "actor", "event", "outcome", *FACTS, *SUBJECTS),
    *("payload", "erased"),
)
LONGEST_SEARCH = 3600  # seconds for the next chunk, whose matches may lie far apart
LONGEST_CELL = 32_700  # UTF-16 units. Excel spills a longer cell into rows of its own.


def export(form: SearchForm, format: str, *, actor: Actor) -> StreamingHttpResponse:
    now = timezone.now()  # so that the export does not find its own event
    query = replace(form.query, until=min(form.query.until or now, now))
    named = Person.objects.filter(
        pk__in=[*form.cleaned_data["person"], *form.cleaned_data["actor"]]
    )
    record_download(format, actor=actor, about=[it.id for it in named], search=form.as_typed)
    with long_job(LONGEST_SEARCH):
        index_backlog()
    chunks = _with_long_time_limit(every_match(query, oldest_first=form.paging["oldest_first"]))
    lines = _csv(chunks) if format == "csv" else map(_json_lines, chunks)
    name = (
        f"audit-{timezone.localtime(now, timezone.get_default_timezone()):%Y%m%d-%H%M%S}.{format}"
    )
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(lines, content_type=FORMATS[format], headers=headers)


def _with_long_time_limit(chunks: Iterator[list[Event]]) -> Iterator[list[Event]]:
    """Lift the time limit only while fetching a chunk, as a download may be dropped after any."""
    while True:
        with long_job(LONGEST_SEARCH):
            events = next(chunks, None)
        if events is None:
            return
        yield events


def as_data(events: list[Event]) -> list[dict[str, Any]]:
    describe([it for it in events if it.is_erased])
    names = actor_names(events)
    return [
        {
            "id": event.id,
            "time": event.fields["time"],
            "type": event.type,
            "actor": names[event.id],
            "subjects": event.subjects,
            "payload": event.facts,
            "erased": event.is_erased,
            **({"kept": {**event.known, "outcome": outcome_of(event)}} if event.is_erased else {}),
        }
        for event in events
    ]


def _json_lines(events: list[Event]) -> str:
    # These three end a line for some readers, though JSON allows them inside a string.
    breaks = {ord(it): f"\\u{ord(it):04x}" for it in "\x85\u2028\u2029"}
    return "".join(jsontext.dumps(it).translate(breaks) + "\n" for it in as_data(events))


def _csv(chunks: Iterable[list[Event]]) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}" + _rows([COLUMNS])  # without the mark, Excel garbles Chinese
    for events in chunks:
        describe(events)
        names = actor_names(events)
        yield _rows(map(_cell, _values(event, names[event.id])) for event in events)


def _rows(rows: Iterable[Iterable[str]]) -> str:
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _values(event: Event, actor: str) -> list[str]:
    return [
        *(event.id, timezone.localtime(event.time).isoformat(timespec="microseconds")),
        *(event.type, actor, sentence_of(event, actor), outcome_of(event)),
        *(jsontext.as_text(event.facts_or_known.get(name) or "") for name in FACTS),
        *(event.subjects.get(kind, "") for kind in SUBJECTS),
        "" if event.is_erased else event.payload.text,
        "yes" if event.is_erased else "no",
    ]


def _cell(text: str) -> str:
    text = jsontext.storable(text)
    if len(units := text.encode("utf-16-le")) > 2 * LONGEST_CELL:
        start = units[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore")
        text = f"{start}… [cut for Excel: JSON Lines has it whole]"
    # A spreadsheet would work out a formula, and round a long number or drop its zeros.
    first = unicodedata.normalize("NFKC", text[:1])
    is_special = first.startswith(("=", "+", "-", "@")) or first.isspace() or text.isdecimal()
    return f"'{text}" if is_special else text
