"""Stored text as the form shows it: [Order number] for ${args.order_id}, or a path's {order_id}.

Only a bracket that names something is converted, so [urgent] and real expressions stay as they
are. A backslash before a bracket keeps it as plain text.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from skills import expressions
from skills.console.authoring.editor.labels import CLOSING, OPENING, WORD, Glossary, Labels
from skills.console.authoring.editor.notation import NAME

BRACKET = re.compile(rf"[{re.escape(OPENING)}]{WORD}[{re.escape(CLOSING)}]")
IN_BRACES = re.compile(r"\{[^{}]*\}")


@dataclass(frozen=True)
class Chip:
    label: str
    inserts: str


@dataclass(frozen=True)
class Mark:
    """A word in brackets, or its stored form."""

    before: str  # the text since the last mark, without the backslashes at its end
    slashes: int
    text: str

    @property
    def word(self) -> str | None:
        return self.text[1:-1] if self.text[0] in OPENING else None


def as_money(word: str) -> str:
    return _("%s as money") % word


def without_money(word: str) -> str | None:
    """What is to be shown as money, if the word says so in any language."""
    return next((found[1] for it in _money_patterns() if (found := it.fullmatch(word))), None)


@cache
def _money_patterns() -> list[re.Pattern[str]]:
    patterns = []
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            pattern = re.escape(as_money("%s")).replace("%s", "(.+)")
        patterns.append(re.compile(pattern.replace("（", "[(（]").replace("）", "[)）]")))
    return patterns


def code_without_money(code: str) -> str:
    return code[len("money(") : -1] if code.startswith("money(") and code.endswith(")") else code


@dataclass(frozen=True)
class Brackets:
    """The brackets of a summary, a message or a prompt."""

    names: Mapping[str, str]  # each name that may stand in brackets, and the one that it now has
    roots: tuple[str, ...] = ()  # such as result, whose fields may be named as result.state
    labels: Labels = field(default_factory=Labels)

    def show(self, stored: str) -> str:
        def convert(mark: Mark) -> str | None:
            doubled = "\\" * mark.slashes * 2
            if self._meaning(mark):
                return f"{doubled}\\{mark.text}"
            word = not mark.word and self._word(mark.text.removeprefix("$")[1:-1])
            return f"{doubled}[{word}]" if word else None

        return self._converted(stored, convert)

    def read(self, typed: str) -> str:
        def convert(mark: Mark) -> str | None:
            slashes, escaped = divmod(mark.slashes, 2)
            meaning = self._meaning(mark)
            return meaning and "\\" * slashes + (mark.text if escaped else meaning)

        return self._converted(typed, convert)

    def reworded(self, typed: str, other: "Brackets") -> str:
        """The same text, with the other's word in each bracket."""

        def convert(mark: Mark) -> str | None:
            meaning = None if mark.slashes % 2 else self._meaning(mark)
            word = meaning and other._word(meaning.removeprefix("$")[1:-1])
            return word and "\\" * mark.slashes + f"[{word}]"

        return self._converted(typed, convert)

    def strays(self, typed: str) -> list[str]:
        """Brackets that look like a parameter but name none."""
        unread = (it for it in self._marks(typed) if not (it.slashes or self._meaning(it)))
        return [it.text for it in unread if re.fullmatch(r"[^\W\d][\w -]+", it.word or "")]

    def _converted(self, text: str, convert: Callable[[Mark], str | None]) -> str:
        pieces, length = [], 0
        for mark in self._marks(text):
            pieces += [mark.before, convert(mark) or "\\" * mark.slashes + mark.text]
            length += len(mark.before) + mark.slashes + len(mark.text)
        return "".join(pieces) + text[length:]

    def _marks(self, text: str) -> Iterator[Mark]:
        spans, at = [], 0
        for start, end in self._stored_spans(text):
            spans += [*(it.span() for it in BRACKET.finditer(text, at, start)), (start, end)]
            at = end
        spans += [it.span() for it in BRACKET.finditer(text, at)]
        at = 0
        for start, end in spans:
            before = text[at:start].rstrip("\\")
            yield Mark(before, start - at - len(before), text[start:end])
            at = end

    def _stored_spans(self, text: str) -> Iterable[tuple[int, int]]:
        return expressions.spans_in(text)

    def _meaning(self, mark: Mark) -> str | None:
        code = mark.word and self._code(mark.word)
        return f"${{{code}}}" if code else None

    def _code(self, word: str) -> str | None:
        if code := self._value(word):
            return code
        code = (bare := without_money(word)) and self._value(bare)
        return f"money({code})" if code else None

    def _value(self, word: str) -> str | None:
        if word in self.labels.codes:
            return self.labels.codes[word]
        if word.partition(".")[0] in self.roots and re.fullmatch(rf"{NAME}(\.{NAME})+", word):
            return self.names.get(word, word)
        if re.fullmatch(NAME, self.names.get(word, "")):
            return f"args.{self.names[word]}"
        return self.labels.loosely(word)

    def _word(self, code: str) -> str | None:
        word = self._spelt(bare := code_without_money(code))
        word = word if bare == code else as_money(word)
        return word if re.fullmatch(WORD, word) and self._code(word) == code else None

    def _spelt(self, code: str) -> str:
        return self.labels.words.get(code) or code.removeprefix("args.")


class PathBrackets(Brackets):
    def _stored_spans(self, text: str) -> Iterable[tuple[int, int]]:
        return (it.span() for it in IN_BRACES.finditer(text))

    def _meaning(self, mark: Mark) -> str | None:
        # After / or = even an unknown word is meant as a parameter, so the parser reports it.
        if (word := mark.word) and (self._name(word) or mark.before.endswith(("/", "="))):
            return f"{{{self._name(word) or word}}}"
        return None

    def _name(self, word: str) -> str | None:
        if word in self.names and word not in self.labels.codes:
            return self.names[word]
        path = expressions.path_of(expressions.tree_of(self._value(word) or ""))
        return str(path[1]) if len(path) == 2 else None

    def _word(self, code: str) -> str | None:
        word = self.labels.words.get(f"args{expressions.selector(code)}", code)
        return word if re.fullmatch(WORD, word) and self._name(word) == code else None


class Wording:
    """The brackets of a box in an edit, during which fields may be renamed and relabelled."""

    def __init__(self, before: Brackets, now: Brackets, glossary: Glossary) -> None:
        self._stored = replace(before, labels=glossary.stored)
        self._opened = replace(now, labels=glossary.opened)
        self._on_page = replace(now, labels=glossary.on_page)
        self._now = replace(now, labels=glossary.now)

    def show(self, stored: str) -> str:
        return self._stored.show(stored)

    def read(self, typed: str) -> str:
        return self._on_page.read(typed)

    def strays(self, typed: str) -> list[str]:
        return self._on_page.strays(typed)

    def means_another(self, typed: str) -> bool:
        """Whether the same text meant something else at first, as when two labels were swapped."""
        has_moved = self._opened.labels.codes != self._on_page.labels.codes
        return has_moved and self._opened.read(typed) != self.read(typed)

    def updated(self, typed: str) -> str:
        """With the labels as they are now."""
        return self._on_page.reworded(typed, self._now)

    def chip(self, code: str, label: str = "") -> Chip:
        """A field's is labelled with the word that it inserts, which no other has."""
        inserts = self._now.show(f"${{{code}}}")
        return Chip(self._now.labels.words.get(code) or label or inserts.strip("[]"), inserts)
