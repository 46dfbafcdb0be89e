"""Events as a story: those about one call stand together, and say each thing once."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from django.urls import reverse
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from approvals.cards import Tone
from audit.models import Event
from skills.console.audit.highlighting import Highlighter
from skills.console.audit.wording import is_aside, sentence_of, tone_of, values_of

# Every event of a call repeats these. An edit changes them, and so starts a new chapter.
ABOUT_THE_CALL = ("skill", "version", "risk", "agent", "requester", "arguments")
LINKS = {"call": _("Call"), "approval": _("Approval"), "run": _("Run")}

Value = tuple[str, SafeString]


@dataclass(frozen=True)
class Line:
    event: Event
    sentence: SafeString
    tone: Tone
    values: list[Value]
    header: SafeString
    payload: SafeString


@dataclass(frozen=True)
class Chapter:
    heading: SafeString | None  # only a call has one
    values: list[Value]
    links: list[tuple[str, str]]
    lines: list[Line]


def chapters_of(events: Iterable[Event], highlighter: Highlighter) -> list[Chapter]:
    return [_chapter(list(group), highlighter) for _topic_of, group in groupby(events, _topic)]


def _topic(event: Event) -> object:
    if call := event.subjects.get("call"):
        return call, [event.facts.get(name) for name in ABOUT_THE_CALL]
    return event.id


def _chapter(events: list[Event], highlighter: Highlighter) -> Chapter:
    first = events[0]
    subjects = {kind: id for event in events for kind, id in event.subjects.items()}
    shared = ABOUT_THE_CALL if "call" in subjects else ()
    heading = first.facts.get("summary") or first.facts.get("skill") or ""
    return Chapter(
        heading=highlighter.excerpt(heading) if shared else None,
        values=[
            (label, highlighter.excerpt(text))
            for name, label, text in values_of(first)
            if name in shared
        ],
        links=[
            (str(label), reverse(kind, args=[subjects[kind]]))
            for kind, label in LINKS.items()
            if kind in subjects
        ],
        lines=[_line(event, shared, highlighter) for event in events],
    )


def _line(event: Event, shared: tuple[str, ...], highlighter: Highlighter) -> Line:
    sentence = sentence_of(event)
    own = [value for value in values_of(event) if value[0] not in shared]
    shown = [(label, text) for name, label, text in own if not is_aside(name, event)]
    plain = [text for name, _label, text in values_of(event) if not is_aside(name, event)]
    if not highlighter.finds(" ".join([sentence, *plain])):
        # Show why the search found this event.
        shown += [(label, text) for _name, label, text in own if highlighter.finds(text)]
    return Line(
        event=event,
        sentence=highlighter.excerpt(sentence),
        tone=tone_of(event),
        values=[(label, highlighter.excerpt(text)) for label, text in shown],
        header=highlighter.mark(_indented(event.header)),
        payload=highlighter.mark(_indented(event.payload.text)),
    )


def _indented(text: str) -> str:
    return json.dumps(json.loads(text), indent=2, ensure_ascii=False)
