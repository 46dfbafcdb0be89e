"""JSON as text that PostgreSQL can store and that reads back exactly.

`jsonb` would reorder keys, rewrite numbers and reject NUL, so nothing here uses it. A number is
read as an `int` or a `Decimal`. A `float` may be written, and stands for the digits of its `repr`.
"""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any

import simplejson
from django.db import models

from countersign.messages import edited

MAX_DEPTH = 40
MAX_EXPONENT = 400
MAX_DIGITS = 4300  # what Python allows an integer
SURROGATE = re.compile("[\ud800-\udfff]")

_STORED = json.JSONDecoder(parse_float=Decimal)

Number = int | float | Decimal


def loads(text: str | bytes) -> Any:
    """Parse JSON from outside. Raises ValueError for NaN, huge numbers and deep nesting too."""
    too_deep = ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    try:
        value = json.loads(text, parse_float=decimal, parse_constant=decimal)
    except RecursionError:
        raise too_deep from None
    if deeper_than(value, MAX_DEPTH):
        raise too_deep
    return value


def stored(text: str) -> Any:
    """Parse JSON that `dumps` wrote, which no limit may keep from opening."""
    return _STORED.decode(text)


def decimal(literal: str) -> Decimal:
    """The number that a literal spells. Raises ValueError if it is none, or is past the limits."""
    try:
        number = Decimal(literal)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise ValueError(f"{literal[:20]} is not a number that JSON allows")
    if abs(number.adjusted()) > MAX_EXPONENT:
        raise ValueError(f"the exponent of {literal[:20]} is beyond ±{MAX_EXPONENT}")
    if len(literal) > MAX_DIGITS:
        raise ValueError(f"a number has more than {MAX_DIGITS} digits")
    return number


def dumps(
    value: Any,
    *,
    sort_keys: bool = False,
    indent: int | None = None,
    default: Callable[[Any], Any] | None = None,
) -> str:
    """`default` turns what JSON has no type for into what it has."""
    if (text := _encoder(sort_keys, indent, default).encode(value)).isascii():
        return text
    # UTF-8 cannot hold a lone surrogate, so it becomes the six characters that name it.
    return SURROGATE.sub(lambda found: f"\\\\u{ord(found[0]):04x}", text)


def canonical(value: Any) -> str:
    """One spelling for each value, to hash: sorted keys, no spaces, and no trailing zeros.

    RFC 8785 would refuse the integers from 2^53 up, which real order ids reach.
    """
    return dumps(_respelled(value, _shortest), sort_keys=True)


def storable(text: str) -> str:
    """Text that a text column and a page can hold: NUL and lone surrogates are spelled out."""
    return edited(text, _storable)


def _storable(text: str) -> str:
    return text.replace("\0", "\\u0000").encode(errors="backslashreplace").decode()


def as_text(value: Any, *, sort_keys: bool = False) -> str:
    """A value as it reads inside a sentence or a URL: 19.90 as it is, and 1e3 as 1000."""
    if isinstance(value, str):
        return value
    return dumps(_respelled(value, _plain), sort_keys=sort_keys)


def as_key(value: Any) -> str:
    """A value as text to compare, in which 19.90 and 19.9 are the same."""
    return value if isinstance(value, str) else dumps(_respelled(value, _trimmed))


def is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def leaves(value: Any) -> Iterator[Any]:
    """Every string, number and boolean inside a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield value


def deeper_than(value: Any, limit: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return limit == 0 or any(deeper_than(item, limit - 1) for item in items)


def exact(value: Any) -> Any:
    """A copy of a value as it would read back: with lists for tuples, and no `float`."""
    return with_fractions(value, _exact)


def with_fractions(value: Any, convert: Callable[[Any], Any]) -> Any:
    """A copy of a value, with each `float` and `Decimal` in it converted."""
    if isinstance(value, str):  # as most are
        return value
    if isinstance(value, dict):
        return {key: with_fractions(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_fractions(item, convert) for item in value]
    return convert(value) if isinstance(value, float | Decimal) else value


@cache
def _encoder(
    sort_keys: bool, indent: int | None, default: Callable[[Any], Any] | None
) -> simplejson.JSONEncoder:
    def written(value: Any) -> Any:
        if isinstance(value, Decimal):
            return simplejson.RawJSON(_as_given(_exact(value)))
        if not default:
            raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
        return default(value)

    return simplejson.JSONEncoder(
        ensure_ascii=False,
        allow_nan=False,
        separators=(",", ": " if indent else ":"),
        indent=indent,
        sort_keys=sort_keys,
        default=written,
        # Its own spelling of 0.00000001 is 1E-8. Bytes and named tuples are as `json` has them.
        use_decimal=False,
        encoding=None,  # type: ignore[arg-type]
        namedtuple_as_object=False,
    )


def _respelled(value: Any, spell: Callable[[Decimal], str]) -> Any:
    return with_fractions(value, lambda number: simplejson.RawJSON(spell(_exact(number))))


def _exact(number: float | Decimal) -> Decimal:
    # By its digits, since Decimal(1e23) is 99999999999999991611392.
    exact = number if isinstance(number, Decimal) else Decimal(float.__repr__(number))
    if not exact.is_finite():
        raise ValueError(f"{number} is not a number that JSON allows")
    return exact


def _as_given(number: Decimal) -> str:
    text = str(number).lower()
    return f"{number:f}" if "e-" in text and number.adjusted() > -20 else text


def _plain(number: Decimal) -> str:
    # 1001.0 is how a program that has only floats writes a whole number, such as an id in a path.
    return f"{number or number.copy_abs():f}".removesuffix(".0")


def _trimmed(number: Decimal) -> str:
    # Not by `normalize`, which rounds to 28 digits.
    text = _plain(number)
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _shortest(number: Decimal) -> str:
    """As Python spells a float, so that the hashes in format 1 can be worked out again."""
    text = _trimmed(number)
    if not number or number.adjusted() >= -4:
        return text
    digits, _, exponent = f"{Decimal(text):e}".partition("e-")
    return f"{digits}e-{exponent:0>2}"


class JSONTextField(models.Field[Any, Any]):
    """Any JSON value, in a text column."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None and self.null else dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else stored(value)
