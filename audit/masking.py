"""Hiding sensitive values wherever they recur."""

import html
import json
import math
import re
import string
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from os.path import commonprefix
from typing import Any
from urllib.parse import quote, quote_plus

from audit import jsontext

MASK = "•••"
# A shorter value is hidden only where it stands as a whole word, or "1" would riddle every id.
SHORTEST_INSIDE_A_WORD = 4
LONGEST_IN_A_PATTERN = 100  # longer ones would make it slow to compile, or too deeply nested

WORD_START = r"(?:(?<![0-9a-z])|(?<=%[0-9a-f]{2})|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"
DIGITS_IN_GROUPS = re.compile(r"\+?[0-9]+(?:[ -][0-9]+)+")
FRACTION = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|(?:\.[0-9]+)?[eE][+-][0-9]+)")
JSON_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"?(\s*:)?|(-?[0-9][0-9.eE+-]*)|[\[\]{},]')
LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Mask:
    """Hides the fields with these names, and these values in any field or sentence."""

    names: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()

    def __or__(self, other: "Mask") -> "Mask":
        return Mask(self.names | other.names, self.values | other.values)

    def learning(self, data: Any) -> "Mask":
        """This mask, also hiding whatever `data` holds under a sensitive name."""
        if not self.names:
            return self
        return Mask(self.names, self.values | set(filter(str.strip, self._find(data))))

    def hide(self, data: Any) -> Any:
        if not (self.names or self.values):
            return data
        if isinstance(data, dict):
            return {
                key: MASK if key in self.names else self.hide(item) for key, item in data.items()
            }
        if isinstance(data, list | tuple):
            return [self.hide(item) for item in data]
        if isinstance(data, str):
            return self.hide_text(data)
        return MASK if jsontext.as_key(data) in self._with_fractions else data

    def hide_text(self, text: str) -> str:
        if not self.values:
            return text
        for spelling in self._long_spellings:
            text = text.replace(spelling, MASK)
        return self._pattern.sub(MASK, text)

    def hide_keys(self, data: Any) -> Any:
        """Hide values that serve as keys, as in a table of balances by card number."""
        if self.values and isinstance(data, list | tuple):
            return [self.hide_keys(item) for item in data]
        if not (self.values and isinstance(data, dict)):
            return data
        hidden: dict[str, Any] = {}
        for key, item in data.items():
            is_field_name = key.isascii() and key.isidentifier()
            shown = key if is_field_name else self.hide_text(key)
            hidden[f"{shown} {len(hidden) + 1}" if shown in hidden else shown] = self.hide_keys(
                item
            )
        return hidden

    def _find(self, data: Any) -> Iterator[str]:
        if isinstance(data, dict):
            for key, item in data.items():
                if key in self.names:
                    yield from _texts(jsontext.leaves(item))
                else:
                    yield from self._find(item)
        elif isinstance(data, list | tuple):
            for item in data:
                yield from self._find(item)
        elif isinstance(data, str):
            # JSON that was cut off, or quoted in other text or JSON, still names its fields.
            yield from self._find_in_json(data)
            for found in JSON_TOKEN.finditer(data) if '\\"' in data else ():
                yield from self._find_in_json(_unescaped(found[1] or ""))

    def _find_in_json(self, text: str) -> Iterator[str]:
        position = 0
        while name := self._named_in_json.search(text, position):
            position = name.end()
            for token in _value_at(text, position):
                position = token.end()
                quoted, is_key, number = token.group(1, 2, 3)
                if number or (quoted and not is_key):
                    yield from [number] if number else {quoted, _unescaped(quoted)}

    @cached_property
    def _named_in_json(self) -> re.Pattern[str]:
        names = {spelling for name in self.names for spelling in _in_json(name)}
        return re.compile(rf'"{_any_of(names)}"\s*:')

    @cached_property
    def _with_fractions(self) -> frozenset[str]:
        fractions = filter(FRACTION.fullmatch, self.values)
        return self.values.union(*map(_spell_fraction, fractions))

    @cached_property
    def _spellings(self) -> set[str]:
        return {it for value in self._with_fractions for it in _spell(value) if it}

    @cached_property
    def _long_spellings(self) -> list[str]:
        long = (it for it in self._spellings if len(it) > LONGEST_IN_A_PATTERN)
        return sorted(long, key=len, reverse=True)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        words = {it.translate(LOWER_CASE) for it in self._spellings - {*self._long_spellings}}
        short = {it for it in words if len(it) < SHORTEST_INSIDE_A_WORD and it.isascii()}
        numbers = {it for it in words - short if it.isdecimal()}
        fractions = set(filter(FRACTION.fullmatch, words))
        short_word = f"(?:{_any_of(short & fractions)}0*|{_any_of(short - fractions)})"
        choices = [
            _any_of(words - short - numbers - fractions),
            f"{_any_of(fractions - short)}0*",
            _any_of(numbers, gap="(?:[ +-]|%20)?"),  # people type long numbers in groups
            f"{WORD_START}{short_word}(?![0-9a-z])" if short else _any_of(short),
        ]
        return re.compile("|".join(choices), re.IGNORECASE | re.ASCII)


def _texts(values: Iterable[Any]) -> Iterator[str]:
    return (jsontext.as_text(value) for value in values if not isinstance(value, bool))


def _value_at(text: str, start: int) -> Iterator[re.Match[str]]:
    """The tokens of the JSON value that starts here, even if it never ends."""
    depth = 0
    for token in JSON_TOKEN.finditer(text, start):
        yield token
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth <= 0:
            return


def _unescaped(quoted: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{quoted}"'))
    return quoted.replace("\\", "")


def _spell(value: str) -> set[str]:
    """A value as it appears in prose, in JSON, in a URL and in a page."""
    encoded = value.encode(errors="backslashreplace")
    return {
        value,
        value.strip(),
        re.sub(r"\D", "", value) if DIGITS_IN_GROUPS.fullmatch(value) else value,
        *_in_json(value),
        *(twice for once in _in_json(value) for twice in _in_json(once)),
        quote(encoded),
        quote(encoded, safe=""),
        quote_plus(encoded),
        html.escape(value),
    }


def _spell_fraction(literal: str) -> set[str]:
    """With and without its trailing zeros and exponent, and as a backend with floats echoes it."""
    spellings = (jsontext.as_key, jsontext.as_text, jsontext.canonical, jsontext.dumps)
    with suppress(ValueError):
        number = jsontext.decimal(literal)
        numbers = [number, rounded] if 0 < abs(rounded := float(number)) < math.inf else [number]
        return {spell(it) for spell in spellings for it in numbers}
    return set()


def _in_json(value: str) -> set[str]:
    """As Python writes it in a JSON string, and as PHP and Go do."""
    narrow, wide = json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]
    go = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", wide)
    return {narrow, wide, narrow.replace("/", "\\/"), go}


def _any_of(words: Collection[str], gap: str = "") -> str:
    """A pattern for the longest of these words. Sharing their beginnings keeps thousands quick."""
    branches = []
    for _first, alike in groupby(sorted(filter(None, words)), key=lambda word: word[0]):
        beginning = commonprefix(group := list(alike))  # noqa: RUF071 (these are not paths)
        branch = gap.join(map(re.escape, beginning))
        if len(endings := [word.removeprefix(beginning) for word in group]) > 1:
            branch += f"(?:{gap}{_any_of(endings, gap)}){'?' if '' in endings else ''}"
        branches.append(branch)
    return f"(?:{'|'.join(branches)})" if branches else "(?!)"
