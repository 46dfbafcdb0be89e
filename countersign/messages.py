"""Countersign's own sentences, which keep their ids so that a page can translate them later.

Import `gettext` from here wherever a text may be stored, or made under `in_english` and then shown.
`%`, `+`, `join` and `joined` keep a message's id and parameters. An f-string, a slice or any other
method of `str` gives plain text, and plain text is never translated.

Store a message as a fact of an event, or in a field that a `Worded` model lists. Cut or clean it
with `edited`, and show it with `retold`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from django.conf import settings
from django.utils import timezone, translation
from django.utils.functional import lazy

PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?([-+#\d.]*[a-zA-Z%])")
# As in a compiled catalogue, an id may have a context or a singular before its English.
AFTER_CONTEXT, AFTER_SINGULAR = "\x04", "\0"
FULL_WIDTH_STOPS = tuple("。？！：；")  # no space follows these


class Placeholder(NamedTuple):
    key: str | int  # its name, or else its position
    format: str  # such as %s or %.1f


class Phrase(NamedTuple):
    """One entry of the catalogue, filled in."""

    id: str
    template: str  # in the language that was active when it was made
    parameters: Mapping[Placeholder, str]  # as text, and each may be a message itself

    def __str__(self) -> str:
        if not self.parameters:
            return self.template
        pieces = pieces_of(self.template)
        return "".join(it if isinstance(it, str) else self.parameters[it] for it in pieces)


class Message(str):
    """Text that knows which of its parts are phrases of ours, and which are somebody's words."""

    parts: tuple[Phrase | str, ...]

    def __str__(self) -> str:
        return self  # so that `str(error)` keeps the parts

    def __mod__(self, values: Any) -> str:
        text = super().__mod__(values)
        match self.parts:
            case [Phrase(id, template, filled)] if not filled:
                in_order = values if isinstance(values, tuple) else (values,)
                parameters = {
                    it: _formatted(
                        it, values[it.key] if isinstance(it.key, str) else in_order[it.key]
                    )
                    for it in pieces_of(template)
                    if isinstance(it, Placeholder)
                }
                return _message(text, (Phrase(id, template, parameters),))
        return text

    def __add__(self, other: str) -> str:
        return composed([self, other]) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> str:
        return composed([other, self]) if isinstance(other, str) else NotImplemented

    def join(self, texts: Iterable[str], /) -> str:
        return composed([it for text in texts for it in (self, text)][1:])


def gettext(id: str) -> str:
    """As Django's, but a message. It is English, except on a page outside `in_english`."""
    template = translation.gettext(id)
    return _message(template, (Phrase(id, template, {}),))


def pgettext(context: str, english: str) -> str:
    id = f"{context}{AFTER_CONTEXT}{english}"
    return composed([Phrase(id, _translated(id), {})])


def ngettext(singular: str, plural: str, count: int) -> str:
    id = f"{singular}{AFTER_SINGULAR}{singular if count == 1 else plural}"
    return composed([Phrase(id, _translated(id), {})])


def gettext_noop(id: str) -> str:
    """A message that is English on any page."""
    return _message(id, (Phrase(id, id, {}),))


gettext_lazy = lazy(gettext, str)


def joined(*texts: str, by: str = " ") -> str:
    """One after the other, leaving out the empty ones."""
    if len(said := [it for it in texts if it]) == 1:
        return said[0]
    return composed([it for text in said for it in (by, text)][1:])


def retold(text: str) -> str:
    """In the active language. An id that the catalogue lacks stays English."""
    if not isinstance(text, Message):
        return text
    said = ""
    for part in text.parts:
        if isinstance(part, Phrase):
            parameters = {name: retold(it) for name, it in part.parameters.items()}
            said += str(Phrase(part.id, _translated(part.id), parameters))
        elif part != " " or is_english() or not said.endswith(FULL_WIDTH_STOPS):
            said += part
    return said


def edited(text: str, edit: Callable[[str], str]) -> str:
    """`edit(text)`, still a message if editing only its parameters gives the very same text."""
    if not isinstance(text, Message):
        return edit(text)
    if (whole := edit(str.__str__(text))) == text:
        return text
    by_parts = _with_parameters_edited(text, edit)
    return by_parts if by_parts == whole else whole


def composed(pieces: Iterable[Phrase | str]) -> str:
    parts = [part for it in pieces if it for part in (it.parts if type(it) is Message else [it])]
    text = "".join(map(str, parts))
    return _message(text, tuple(parts)) if any(type(it) is Phrase for it in parts) else text


@lru_cache(maxsize=4096)
def pieces_of(template: str) -> tuple[str | Placeholder, ...]:
    """Its fixed words and its placeholders, in order."""
    pieces, start, position = list[str | Placeholder](), 0, 0
    for found in PLACEHOLDER.finditer(template):
        name, format = found.groups()
        pieces.append(template[start : found.start()])
        pieces.append("%" if format == "%" else Placeholder(name or position, f"%{format}"))
        start, position = found.end(), position + (format != "%")
    return (*pieces, template[start:])


def english_of(id: str) -> str:
    return id.rpartition(AFTER_CONTEXT)[2].rpartition(AFTER_SINGULAR)[2]


def _message(text: str, parts: tuple[Phrase | str, ...]) -> Message:
    message = Message(text)
    message.parts = parts
    return message


def _formatted(placeholder: Placeholder, value: Any) -> str:
    return str(value) if placeholder.format == "%s" else placeholder.format % (value,)


def _translated(id: str) -> str:
    english = english_of(id)
    if context := id.rpartition(AFTER_CONTEXT)[0]:
        return translation.pgettext(context, english)
    if singular := id.rpartition(AFTER_SINGULAR)[0]:
        return translation.ngettext(singular, english, 1 if english == singular else 2)
    return translation.gettext(english)


def _with_parameters_edited(text: str, edit: Callable[[str], str]) -> str:
    if not isinstance(text, Message):
        return edit(text)
    return composed(
        Phrase(
            part.id,
            part.template,
            {name: _with_parameters_edited(it, edit) for name, it in part.parameters.items()},
        )
        if isinstance(part, Phrase)
        else edit(part)
        for part in text.parts
    )


def is_english() -> bool:
    return translation.get_language() in (None, settings.LANGUAGE_CODE)


@contextmanager
def in_english() -> Iterator[None]:
    """For whatever is stored, or read by a program or a model. It also works as a decorator."""
    if is_english():
        yield
    else:
        with translation.override(settings.LANGUAGE_CODE):
            yield


@contextmanager
def as_the_instance() -> Iterator[None]:
    """For text such as a notification, where nobody's browser can be asked."""
    zone = timezone.get_default_timezone()
    with translation.override(settings.INSTANCE_LANGUAGE), timezone.override(zone):
        yield
