"""Grouping events for display: those about one call form a chapter, showing shared facts once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from django.urls import reverse
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from approvals.cards import Tone
from audit.index import describe, outcome_of
from audit.models import Event
from audit.tokens import fold
from audit.types import OUTCOMES
from countersign import jsontext
from countersign.messages import retold
from skills.calls.descriptions import visible
from skills.catalog.models import Version
from skills.console.audit.fields import in_lines
from skills.console.audit.sentences import actor_names, is_aside, sentence_of, tone_of, values_of
from skills.console.oversight.sequels import Sequel

LONGEST_SHOWN = 400
BEFORE_A_MATCH = 80

_folded = lru_cache(maxsize=8192)(fold)

# Every event of a call repeats these. An edit changes them, and so starts a new chapter.
ABOUT_THE_CALL = ("skill", "version", "risk", "agent", "requester", "arguments")
LINKS = {
    "call": _("Call"),
    "approval": _("Approval"),
    "run": pgettext_lazy("noun", "Run"),
    "standing": _("Standing approval"),
}

Value = tuple[str, SafeString]


@dataclass(frozen=True)
class Highlighter:
    terms: Sequence[str]  # folded

    def finds(self, text: str) -> bool:
        folded = fold(text)
        return any(term in folded for term in self.terms)

    def excerpt(self, text: str) -> SafeString:
        """The text, or if it is long, the part around its first match."""
        if len(text) <= LONGEST_SHOWN:
            return self.mark(text)
        start = max(min(self._spans(text), default=(0, 0))[0] - BEFORE_A_MATCH, 0)
        end = start + LONGEST_SHOWN
        return self.mark(f"{'…' if start else ''}{text[start:end]}{'…' if text[end:] else ''}")

    def mark(self, text: str) -> SafeString:
        text, done = visible(text), 0
        if not (spans := self._spans(text)):
            return escape(text)
        parts = []
        for start, end in sorted(spans):
            if end > done:
                parts.append((text[done:start], text[max(start, done) : end]))
                done = end
        return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", parts), text[done:])

    def _spans(self, text: str) -> list[tuple[int, int]]:
        if not self.finds(text):
            return []
        # Folding can change a character's length (ß is ss), so note where each came from.
        pieces = list(map(_folded, text))
        origins = [at for at, piece in enumerate(pieces) for _character in piece]
        folded = "".join(pieces)
        return [
            (origins[found.start()], origins[found.end() - 1] + 1)
            for term in self.terms
            for found in re.finditer(re.escape(term), folded)
        ]


@dataclass(frozen=True)
class Line:
    event: Event
    sentence: SafeString
    badge: str
    tone: Tone
    sequel: Sequel | None
    values: list[Value]
    header: str
    payload: str


@dataclass(frozen=True)
class Chapter:
    heading: SafeString | None  # only a call has one
    values: list[Value]
    timeline: str
    links: list[tuple[str, str]]
    lines: list[Line]


def chapters_of(
    events: Sequence[Event],
    highlighter: Highlighter,
    *,
    in_full: bool = False,
    sequels: Mapping[str, Sequel] | None = None,
) -> list[Chapter]:
    """`in_full` is for a timeline, which shows cards and raw replies, and shortens nothing."""
    describe(events)
    versions = Version.objects.in_bulk({it.subjects.get("version", "") for it in events})
    teller = _ChapterBuilder(highlighter, actor_names(events), versions, sequels or {}, in_full)
    chapters, told = [], []
    for topic, group in groupby(events, _topic):
        chapter = teller.chapter(list(group))
        chapters.append(replace(chapter, values=[]) if topic in told else chapter)
        told.append(topic)
    return chapters


def timeline_of(subjects: Mapping[str, str]) -> str:
    id = next((subjects[kind] for kind in LINKS if kind in subjects), None)
    return reverse("timeline", args=[id]) if id else ""


def _topic(event: Event) -> object:
    if call := event.subjects.get("call"):
        return call, [event.facts_or_known.get(name) for name in ABOUT_THE_CALL]
    return event.id


@dataclass(frozen=True)
class _ChapterBuilder:
    highlighter: Highlighter
    actors: Mapping[str, str]
    versions: Mapping[str, Version]
    sequels: Mapping[str, Sequel]
    in_full: bool

    def chapter(self, events: list[Event]) -> Chapter:
        first = events[0]
        subjects = {kind: id for event in events for kind, id in event.subjects.items()}
        shared = ABOUT_THE_CALL if "call" in subjects else ()
        facts = first.facts_or_known
        heading = retold(facts.get("summary") or "") or facts.get("skill") or _("Erased")
        links = [
            (str(label), reverse(kind, args=[subjects[kind]]))
            for kind, label in LINKS.items()
            if kind in subjects
        ]
        return Chapter(
            heading=self._show(str(heading)) if shared else None,
            values=[
                (it, self._show(text)) for name, it, text in self._values(first) if name in shared
            ],
            timeline="" if self.in_full else timeline_of(subjects),
            links=links,
            lines=[self._line(event, shared) for event in events],
        )

    def _line(self, event: Event, shared: tuple[str, ...]) -> Line:
        sentence, values = sentence_of(event, self.actors[event.id]), list(self._values(event))
        usual = [it for it in values if not is_aside(it[0], event) or self._is_added(it[0])]
        shown = [it for it in usual if it[0] not in shared]
        if not self.highlighter.finds(" ".join([sentence, *(text for *_rest, text in usual)])):
            # Show why the search found this event.
            shown += [it for it in values if it[0] not in shared and self.highlighter.finds(it[2])]
        return Line(
            event=event,
            sentence=self._show(sentence),
            badge=str(OUTCOMES.get(outcome_of(event), event.label)),
            tone=tone_of(event),
            sequel=self.sequels.get(event.id),
            values=[(label, self._show(text)) for _name, label, text in shown],
            header=_indented(event.header),
            payload="" if event.is_erased else _indented(event.payload.text),
        )

    def _values(self, event: Event) -> Iterator[tuple[str, str, str]]:
        version = self.versions.get(event.subjects.get("version", ""))
        skill = version.definition if version else None
        for name, label, text in values_of(event):
            is_raw = self.in_full and name in ("request", "responses")
            lines = None if is_raw else in_lines(name, event.facts.get(name), skill)
            yield name, label, lines or text

    def _is_added(self, name: str) -> bool:
        return self.in_full and name == "card"

    def _show(self, text: str) -> SafeString:
        return self.highlighter.mark(text) if self.in_full else self.highlighter.excerpt(text)


def _indented(text: str) -> str:
    return visible(jsontext.dumps(jsontext.stored(text), indent=2))
