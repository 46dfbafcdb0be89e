"""Hiding sensitive values wherever they recur."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.spellings import Finder, Span, folded, readings_of
from countersign import jsontext
from countersign.messages import edited

MASK = "•••"
BOOLEANS = frozenset({"true", "false"})  # to mask only the one that it is would tell which

FRACTION = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|(?:\.[0-9]+)?[eE][+-][0-9]+)")
JSON_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"?(\s*:)?|(-?[0-9][0-9.eE+-]*)|(true|false)|[\[\]{},]')
FIELD_NAME = re.compile(r"[A-Za-z_]+(?:[0-9]{1,3}[A-Za-z_]+)*[0-9]{0,3}")


@dataclass(frozen=True)
class Mask:
    """Hides the fields with these names, and these values in any field or sentence."""

    names: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.names or self.values)

    def __or__(self, other: "Mask") -> "Mask":
        if other.names <= self.names and other.values <= self.values:
            return self  # with all that it has worked out
        return Mask(self.names | other.names, self.values | other.values)

    def learning(self, data: Any) -> "Mask":
        """This mask, also hiding whatever `data` holds under a sensitive name."""
        if not self.names:
            return self
        return self | Mask(values=recognisable(self._find(data)))

    def following(self, data: Any) -> "Mask":
        """A mask for wherever `data` is passed on: all values, but only the names that hold
        booleans, which cannot be recognised by value."""
        names = {name for name, item in self._fields_in(data) if has_a_boolean(item)}
        return Mask(frozenset(names), self.values)

    def hide(self, data: Any) -> Any:
        if not self:
            return data
        if isinstance(data, dict):
            return {
                key: MASK if key in self.names else self.hide(item) for key, item in data.items()
            }
        if isinstance(data, list | tuple):
            return [self.hide(item) for item in data]
        if isinstance(data, str):
            return self.hide_text(data)
        is_value = jsontext.is_number(data) and jsontext.as_key(data) in self._with_numbers
        return MASK if is_value else data

    def hide_text(self, text: str) -> str:
        return edited(text, self._hide_text) if self else text

    def _hide_text(self, text: str) -> str:
        pieces, at = list[str](), 0
        for start, end in sorted(self._spans_in(text)):
            if start > at or not pieces:
                pieces += [text[at:start], MASK]
            at = max(at, end)
        return "".join(pieces) + text[at:]

    def hide_keys(self, data: Any, *, spare_names: bool = True) -> Any:
        """Hide values that serve as keys, as in a table of balances by card number."""
        if self.values and isinstance(data, list | tuple):
            return [self.hide_keys(item, spare_names=spare_names) for item in data]
        if not (self.values and isinstance(data, dict)):
            return data
        hidden: dict[str, Any] = {}
        for key, item in data.items():
            is_spared = FIELD_NAME.fullmatch(key) and (spare_names or key not in self.values)
            shown = key if is_spared else self.hide_text(key)
            shown = f"{shown} {len(hidden) + 1}" if shown in hidden else shown
            hidden[shown] = self.hide_keys(item, spare_names=spare_names)
        return hidden

    def _spans_in(self, text: str) -> Iterator[Span]:
        for reading in readings_of(text):
            if self.values:
                yield from self._finder.spans_in(reading)
            if self.names and ("true" in reading.text or "false" in reading.text):
                yield from (reading.origin(*it) for it in self._booleans_in(reading.text))
        if self.values:
            yield from self._finder.spans_in_base64(text)

    def _booleans_in(self, text: str) -> Iterator[Span]:
        """The spans of sensitive booleans, which are recognised by the field name before them."""
        position = 0
        while name := self._before_a_boolean.search(text, position):
            position = name.end()
            for token in _value_at(text, position):
                position = token.end()
                if token[4]:
                    yield token.span()

    def _fields_in(self, data: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(data, dict):
            for key, item in data.items():
                yield from [(key, item)] if key in self.names else self._fields_in(item)
        elif isinstance(data, list | tuple):
            for item in data:
                yield from self._fields_in(item)

    def _find(self, data: Any) -> Iterator[str]:
        if isinstance(data, dict):
            for key, item in data.items():
                yield from texts_in(item) if key in self.names else self._find(item)
        elif isinstance(data, list | tuple):
            for item in data:
                yield from self._find(item)
        elif isinstance(data, str):
            # JSON that was cut off, or quoted in other text or JSON, still names its fields.
            yield from self._find_in_text(data)
            for found in JSON_TOKEN.finditer(data) if '\\"' in data else ():
                yield from self._find_in_text(_unescaped(found[1] or ""))

    def _find_in_text(self, text: str) -> Iterator[str]:
        if "=" in text or "<" in text:
            found = ("".join(it) for it in self._named_in_markup.findall(text))
            yield from (it for it in found if it.lower() not in (*BOOLEANS, "null"))
        position = 0
        while name := self._named_in_json.search(text, position):
            position = name.end()
            for token in _value_at(text, position):
                position = token.end()
                quoted, is_key, number = token.group(1, 2, 3)
                if number or (quoted and not (is_key and FIELD_NAME.fullmatch(quoted))):
                    yield number or _unescaped(quoted)

    @cached_property
    def _named_in_json(self) -> re.Pattern[str]:
        escaped = {json.dumps(name)[1:-1] for name in self.names}
        return re.compile(rf'"{_any_of(self.names | escaped)}"\s*:')

    @cached_property
    def _named_in_markup(self) -> re.Pattern[str]:
        """Matches a sensitive name and its value in XML, a form body or a query string."""
        name = _any_of(self.names)
        return re.compile(
            rf"<(?:\w+:)?{name}(?: [^<>]*)?(?<!/)>(?:<!\[CDATA\[([^<\]]+)|([^<]+)</)"
            rf"""|\b{name}=(?:"([^"<]+)"|([^\s&"'<>,;)\\]+))"""
        )

    @cached_property
    def _before_a_boolean(self) -> re.Pattern[str]:
        name = _any_of(map(folded, self.names))
        return re.compile(
            rf"""(?<![a-z0-9_]){name}(?:["'\]]? ?[:=>] ?["']?(?=true|false)|" *: *+(?=[\[{{tf]))"""
        )

    @cached_property
    def _with_numbers(self) -> frozenset[str]:
        fractions = filter(FRACTION.fullmatch, self.values)
        ungrouped = (re.sub("[ +-]", "", it) for it in self.values if it[-1:].isdecimal())
        return self.values.union(
            *map(_spell_fraction, fractions), (it for it in ungrouped if len(it) > 5)
        )

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._with_numbers)


def recognisable(texts: Iterable[str]) -> frozenset[str]:
    values = frozenset(filter(str.strip, texts)) - {MASK}
    return values if values.isdisjoint(BOOLEANS) else values | BOOLEANS


def texts_in(value: Any) -> Iterator[str]:
    """The texts by which a value can be recognised: its strings, numbers and data-like keys."""
    if isinstance(value, dict):
        yield from (key for key in value if not FIELD_NAME.fullmatch(key))
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif not isinstance(value, bool | None):
        yield jsontext.as_text(value)


def has_a_boolean(value: Any) -> bool:
    return any(isinstance(it, bool) for it in jsontext.leaves(value))


def _value_at(text: str, start: int) -> Iterator[re.Match[str]]:
    """The tokens of the JSON value that starts here, even if it never ends."""
    depth = 0
    for token in JSON_TOKEN.finditer(text, start):
        yield token
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth <= 0:
            return


def _unescaped(quoted: str) -> str:
    if "\\" in quoted:
        with suppress(ValueError):
            return str(json.loads(f'"{quoted}"'))
    return quoted


def _spell_fraction(literal: str) -> set[str]:
    """A number's spellings: with and without trailing zeros and exponent, and as a float."""
    spellings = (jsontext.as_key, jsontext.as_text, jsontext.canonical, jsontext.dumps)
    with suppress(ValueError):
        number = jsontext.decimal(literal)
        numbers = [number, rounded] if 0 < abs(rounded := float(number)) < math.inf else [number]
        return {spell(it) for spell in spellings for it in numbers}
    return set()


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words)))})"
