"""The words that stand for fields in brackets, and keeping them while their labels are retyped.

The page posts the words that its text is written in, each with the id of its field. So a bracket
keeps its meaning whatever has been done to the labels since the page was last brought up to date.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl, urlencode

from django.http import QueryDict

OPENING, CLOSING = "[【［", "]】］"
WORD = rf"[^{re.escape(OPENING + CLOSING)}{{}}\\]+"


@dataclass(frozen=True)
class Labelled:
    id: str  # its code when the edit began, which no rename changes
    code: str  # args.order_id
    label: str
    name: str  # order_id, which stands in for a label that is missing or is another's too


@dataclass(frozen=True)
class Labels:
    codes: Mapping[str, str] = field(default_factory=dict)  # by each word that is understood
    words: Mapping[str, str] = field(default_factory=dict)  # the one that is shown, by code

    def __or__(self, other: "Labels") -> "Labels":
        return Labels({**self.codes, **other.codes}, {**self.words, **other.words})

    def loosely(self, word: str) -> str | None:
        """The code of the only word that differs from this one in case, width or spacing."""
        found = self._by_folded.get(folded(word), set())
        return next(iter(found)) if len(found) == 1 else None

    @cached_property
    def _by_folded(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for word, code in self.codes.items():
            found.setdefault(folded(word), set()).add(code)
        return found


@dataclass(frozen=True)
class Glossary:
    """Some fields' words, at each moment of an edit."""

    stored: Labels  # when the edit began, with the codes of then
    opened: Labels  # the same words, with the codes of now
    on_page: Labels  # what the posted text is written in
    now: Labels

    def __or__(self, other: "Glossary") -> "Glossary":
        return Glossary(
            self.stored | other.stored,
            self.opened | other.opened,
            self.on_page | other.on_page,
            self.now | other.now,
        )


NO_WORDS = Glossary(Labels(), Labels(), Labels(), Labels())


class Vocabulary:
    """All the words of one page, by id."""

    def __init__(self, posted: QueryDict | None) -> None:
        self._on_page = dict(parse_qsl(posted.get("words", ""))) if posted else {}
        self._now: dict[str, str] = {}

    def glossary(
        self, before: Sequence[Labelled], now: Sequence[Labelled], beside: Glossary = NO_WORDS
    ) -> Glossary:
        """Words for these fields that are unlike each other, and unlike those `beside` them."""
        then, words = _words(before, beside.stored), _words(now, beside.now)
        self._now |= words
        codes = {it.id: it.code for it in now}
        current = _labels(words, codes)

        def reading(known: Mapping[str, str]) -> Labels:
            # A removed field keeps its word, so that a text which still uses it is refused.
            gone = {word: id for id, word in known.items() if id in then and id not in codes}
            kept = {word: codes[id] for id, word in known.items() if id in codes}
            return Labels({**gone, **current.codes, **kept}, current.words)

        stored = _labels(then, {it.id: it.code for it in before})
        return Glossary(stored, reading(then), reading(then | self._on_page), current)

    @property
    def has_moved(self) -> bool:
        """Whether a field's word is no longer the one on the page."""
        return any(self._now.get(id, word) != word for id, word in self._on_page.items())

    def __str__(self) -> str:
        # A row whose label was just emptied has no word, and must find its old one again.
        return urlencode(self._on_page | self._now)


def folded(word: str) -> str:
    return "".join(unicodedata.normalize("NFKC", word).casefold().split())


def _labels(words: Mapping[str, str], codes: Mapping[str, str]) -> Labels:
    return Labels(
        {word: codes[id] for id, word in words.items()},
        {codes[id]: word for id, word in words.items()},
    )


def _words(fields: Sequence[Labelled], taken: Labels) -> dict[str, str]:
    claims = Counter(word for it in fields for word in {folded(it.label), folded(it.name)})
    claims.update(map(folded, taken.codes))
    words, used = dict[str, str](), set(taken.codes)
    for it in fields:
        label = " ".join(it.label.split())
        is_shared = claims[folded(label)] > 1 and label != it.name
        wanted = [f"{label} ({it.name})" if label and is_shared else label, it.name]
        if word := next((w for w in wanted if re.fullmatch(WORD, w) and w not in used), None):
            used.add(words.setdefault(it.id, word))
    return words
