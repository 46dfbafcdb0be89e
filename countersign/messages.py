"""Saying stored English in the viewer's language, by knowing the catalogue's sentences again.

Whatever is no sentence of the catalogue, such as an author's or a backend's words, stays as it is.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from django.conf import settings
from django.utils import timezone, translation
from django.utils.translation import get_language, gettext, trans_real

STORED = "stored"  # the context under which the compiled catalogue repeats what may be stored
LONGEST = 4000  # characters. Anything longer is not ours.
DEEPEST = 3
MOST_SENTENCES = 4  # in one entry of the catalogue
GAP = re.compile(r"%(?:\((\w+)\))?[\d.]*[sdfgX]|\$\{([\w.]+)\}")
BREAK = re.compile(r"(?<=[.?;]) ")
# A contract's complaint is the name of a field and then a demand.
DEMAND = re.compile(r"([a-z_][\w.\[\]-]*) ((?:must|does not) .*)")
# What follows these is somebody else's, though more sentences of ours may come after it.
QUOTING = re.compile(r"The reason: |It said: |A reviewer found that it was (?:not )?done\. ")
STATES = {"approved", "rejected", "expired", "withdrawn", "cancelled", "succeeded", "failed"}

# Their contexts in the catalogue.
BUILT_IN = "built-in skill"
STARTER = "starter"
DEMO = "demo"

ABOUT_IT = {"title", "description", "use_when", "avoid_when", "summary"}
# The last two are the arguments of samples, which repeat the user's words.
FOR_PEOPLE = {*ABOUT_IT, "template", "user_input", "text", "complaint"}
# The demo's samples are in both languages already, and its script knows the prompts in English.
IN_THE_DEMO = {*ABOUT_IT, "notice", "message", "usage_notes", "errors"}
ONLY_A_VALUE = re.compile(r"\$\{[^}]*\}")


@dataclass(frozen=True)
class Pattern:
    """A sentence with gaps. It is matched without backtracking, as the text may be anybody's."""

    fixed: tuple[str, ...]  # before, between and after the gaps
    gaps: tuple[str, ...]  # their names, which may be empty
    translation: str

    @property
    def is_unmistakable(self) -> bool:
        return len(re.findall(r"[A-Za-z]+", " ".join(self.fixed))) > 4 or ": " in self.fixed[0]

    def values_in(self, text: str) -> list[str] | None:
        first, *middle, last = self.fixed
        if not (text.startswith(first) and text.endswith(last)):
            return None
        rest, values = text[len(first) : len(text) - len(last)], []
        for words in middle:
            value, found, rest = rest.partition(words)
            if not found:
                return None
            values.append(value)
        values.append(rest)
        # Only a gap at the very end may take in whole sentences.
        inner = values if last else values[:-1]
        return values if all(values) and not any(". " in it for it in inner) else None

    def filled(self, values: Iterable[str]) -> str:
        by_name = dict(zip(self.gaps, values, strict=True))
        return GAP.sub(lambda gap: by_name[_name(gap)], self.translation.replace("%%", "%"))


@dataclass(frozen=True)
class Phrasebook:
    whole: dict[str, str]
    patterns: list[Pattern]  # the most particular first

    @cached_property
    def unmistakable(self) -> "Phrasebook":
        """Without the likes of "It takes %s.", which a reviewer's "It takes too long." fits."""
        whole = {english: it for english, it in self.whole.items() if len(english.split()) > 3}
        return Phrasebook(whole, [it for it in self.patterns if it.is_unmistakable])


def retold(text: str) -> str:
    if len(text) > LONGEST or is_english():
        return text
    book = _phrasebook(get_language(), STORED)
    if not (quoting := QUOTING.search(text)):
        return _passage(text, book, DEEPEST)
    ours = _passage(f"{text[: quoting.end()]}…", book, DEEPEST)
    before, _gap, after = ours.rpartition("…")
    return before + _passage(text[quoting.end() :], book.unmistakable, DEEPEST) + after


def with_opening_retold(summary: str) -> str:
    """A summary is its author's, but Countersign may have put a warning and a colon before it."""
    opening, colon, rest = summary.partition(": ")
    if not colon or is_english():
        return summary
    warning = _phrasebook(get_language(), STORED).whole.get(f"{opening}:")
    return warning + rest if warning else summary


def as_shipped(text: str) -> str:
    """A title, description or summary of a built-in skill."""
    if is_english():
        return text
    return _sentence(text, _phrasebook(get_language(), BUILT_IN), 0) or text


def _passage(text: str, book: Phrasebook, depth: int) -> str:
    pieces, said, start = BREAK.split(text), "", 0
    while start < len(pieces):
        for end in (len(pieces), *range(min(start + MOST_SENTENCES, len(pieces) - 1), start, -1)):
            if known := _clause(" ".join(pieces[start:end]), book, depth):
                said, start = said + known, end
                break
        else:
            said, start = f"{said}{pieces[start]} ", start + 1
    return said.removesuffix(" ")


def _clause(text: str, book: Phrasebook, depth: int) -> str | None:
    """A sentence, or one of several complaints that were joined and given a full stop."""
    if known := _sentence(text, book, depth):
        return known
    stop = {".": "。", ";": "；"}.get(text[-1:], "")
    bare = text[:-1] if stop else text
    if "; " in bare or bare[:1].isupper():
        return None
    if (found := DEMAND.fullmatch(bare)) and (demand := _sentence(found[2], book, 0)):
        return f"{found[1]} {demand}{stop}"
    known = _sentence(bare, book, depth) if stop else None
    return known and known + stop


def _sentence(text: str, book: Phrasebook, depth: int) -> str | None:
    if text in book.whole:
        return book.whole[text]
    for pattern in book.patterns:
        if values := pattern.values_in(text):
            return pattern.filled(
                _value(value, book, depth) if depth and not before.endswith("“") else value
                for before, value in zip(pattern.fixed, values, strict=False)
            )
    return None


def _value(text: str, book: Phrasebook, depth: int) -> str:
    if text in STATES:
        return gettext(text.capitalize())
    return _passage(text, book, depth - 1) if " " in text else text


def _name(gap: re.Match[str]) -> str:
    return gap[1] or gap[2] or ""


@cache
def _phrasebook(language: str, context: str) -> Phrasebook:
    whole, patterns = {}, []
    for key, translated in trans_real.translation(language)._catalog.items():  # type: ignore[attr-defined]
        if not (isinstance(key, str) and key.startswith(f"{context}\x04")):
            continue
        english = key.partition("\x04")[2]
        fixed = tuple(it.replace("%%", "%") for it in GAP.split(english)[::3])
        if len(fixed) == 1:
            whole[english] = translated
        elif context == BUILT_IN or _is_distinctive(english):
            patterns.append(Pattern(fixed, tuple(map(_name, GAP.finditer(english))), translated))
    return Phrasebook(whole, sorted(patterns, key=lambda it: -len("".join(it.fixed))))


def _is_distinctive(english: str) -> bool:
    """Anybody might write "%s from %s to %s", so that is not taken for ours."""
    words = re.findall(r"[A-Za-z]+", GAP.sub("", english))
    return len(words) > 2 or english.endswith(".") or ": " in english or " is missing" in english


def reworded(
    data: Any, reword: Callable[[str], str], keys: Set[str] = FOR_PEOPLE, key: str = ""
) -> Any:
    """A copy of a definition's data, with the text under each of `keys` put through `reword`."""
    if isinstance(data, list):
        return [reworded(it, reword, keys) for it in data]
    if not isinstance(data, dict):
        is_for_people = isinstance(data, str) and key in keys and not ONLY_A_VALUE.fullmatch(data)
        return reword(data) if is_for_people else data
    if key == "confirm" and (shown := data.get("preview")):
        data = data | {"preview": {reword(label): value for label, value in shown.items()}}
    return {
        name: it
        if name == "cases"
        else reworded(it, reword, keys, key if key == "errors" else name)
        for name, it in data.items()
    }


def texts(data: Any, keys: Set[str] = FOR_PEOPLE) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    reworded(data, note, keys)
    return found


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
