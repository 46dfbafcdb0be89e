"""Hiding sensitive values wherever they recur."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from audit import jsontext

MASK = "•••"
# A shorter value is hidden only where it stands as a whole word, or "1" would riddle every id.
SHORTEST_INSIDE_A_WORD = 4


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
        return Mask(self.names, self.values | {value for value in self._find(data) if value})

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
        return MASK if jsontext.as_text(data) in self.values else data

    def hide_text(self, text: str) -> str:
        return self._spellings.sub(MASK, text) if self.values else text

    def _find(self, data: Any) -> Iterator[str]:
        if isinstance(data, dict):
            for key, item in data.items():
                if key in self.names:
                    yield from _texts(jsontext.leaves(item))
                else:
                    yield from self._find(item)
        elif isinstance(data, list):
            for item in data:
                yield from self._find(item)
        elif isinstance(data, str):
            # JSON that was cut off, or quoted in a message, still names its fields.
            names = "|".join(map(re.escape, self.names))
            for found in re.finditer(rf'"(?:{names})"\s*:\s*(?:"([^"]*)|([\d.-]+))', data):
                yield found[1] or found[2]

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        spellings = {spelling for value in self.values for spelling in _spell(value)}
        return re.compile("|".join(map(_pattern, sorted(spellings, key=len, reverse=True))))


def _texts(values: Iterable[Any]) -> Iterator[str]:
    return (jsontext.as_text(value) for value in values if not isinstance(value, bool))


def _spell(value: str) -> set[str]:
    """A value as it appears in prose, in JSON and in a URL."""
    encoded = value.encode(errors="backslashreplace")
    return {
        value,
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        quote(encoded, safe=""),
        quote_plus(encoded),
    }


def _pattern(spelling: str) -> str:
    if len(spelling) < SHORTEST_INSIDE_A_WORD and spelling.isascii():
        return rf"(?<![0-9A-Za-z]){re.escape(spelling)}(?![0-9A-Za-z])"
    if spelling.isdecimal():
        return "[ -]?".join(spelling)  # people type card and phone numbers in groups
    return re.escape(spelling)
