"""JSON as text that PostgreSQL can store and that reads back exactly.

`jsonb` would reorder keys, rewrite numbers and reject NUL, so nothing here uses it.
"""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any

from django.db import models

MAX_DEPTH = 40
SURROGATE = re.compile("[\ud800-\udfff]")


def loads(text: str | bytes) -> Any:
    """Parse JSON from outside. Raises ValueError for NaN, infinity and deep nesting too."""
    too_deep = ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    try:
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise too_deep from None
    if deeper_than(value, MAX_DEPTH):
        raise too_deep
    return value


def dumps(value: Any, *, sort_keys: bool = False) -> str:
    if (text := _encoder(sort_keys).encode(value)).isascii():
        return text
    # UTF-8 cannot hold a lone surrogate, so it becomes the six characters that name it.
    return SURROGATE.sub(lambda found: f"\\\\u{ord(found[0]):04x}", text)


def canonical(value: Any) -> str:
    """One spelling for each value, to hash: sorted keys, no spaces, and 100.0 as 100."""
    return dumps(_whole_numbers(value), sort_keys=True)


def storable(text: str) -> str:
    """Text that a text column and a page can hold: NUL and lone surrogates are spelled out."""
    return text.replace("\0", "\\u0000").encode(errors="backslashreplace").decode()


def as_text(value: Any) -> str:
    """A value as it reads inside a sentence or a URL."""
    return value if isinstance(value, str) else dumps(_whole_numbers(value))


def leaves(value: Any) -> Iterator[Any]:
    """Every string, number and boolean inside a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield value


@cache
def _encoder(sort_keys: bool) -> json.JSONEncoder:
    return json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=sort_keys
    )


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(f"{literal[:20]} is not a number that JSON allows")
    return number


def deeper_than(value: Any, limit: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return limit == 0 or any(deeper_than(item, limit - 1) for item in items)


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_numbers(item) for item in value]
    # By its digits, since int(1e23) is 99999999999999991611392.
    return int(Decimal(repr(value))) if isinstance(value, float) and value.is_integer() else value


class JSONTextField(models.Field[Any, Any]):
    """Any JSON value, in a text column."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None and self.null else dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)
