"""The functions that an expression can call. TypeError or ValueError means a wrong argument."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Any

from pydantic import StringConstraints, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from countersign import jsontext
from countersign.cpu_limits import TooCostly
from countersign.messages import gettext as _
from skills.expressions import numbers, patterns, times
from skills.expressions.syntax import ExpressionError
from skills.expressions.times import Duration, Timestamp

MOST_MATCHING = 200_000_000  # a text's length times its pattern's, which bounds the engine's work
ASCII_DIGITS = {r"\d": "[0-9]", r"\D": "[^0-9]"}  # this engine allows a set inside a set


@dataclass(frozen=True)
class Type:
    name: str


TYPE_NAMES: dict[type, str] = {
    bool: "bool",
    str: "string",
    bytes: "bytes",
    list: "list",
    Mapping: "map",
    type(None): "null_type",
    Type: "type",
    Timestamp: "google.protobuf.Timestamp",
    Duration: "google.protobuf.Duration",
}
TYPES = {it: Type(it) for it in (*TYPE_NAMES.values(), "int", "double")} | {"uint": Type("int")}


def check_order(left: Any, right: Any) -> None:
    """Raise TypeError unless the two values can be ordered."""
    if type(left) in numbers.TYPES and type(right) in numbers.TYPES:
        return
    if type(left) is not type(right) or type(left) not in (str, bytes, bool, Timestamp, Duration):
        raise TypeError


@lru_cache(maxsize=32)
def matcher(pattern: str) -> tuple[TypeAdapter[str], int]:
    """A compiled pattern and its size. It uses pydantic's Rust engine, which like CEL's own never
    backtracks."""
    if len(pattern) > patterns.MOST_PARTS:
        raise TooCostly
    respelt = re.sub(r"\\.", lambda it: ASCII_DIGITS.get(it[0], it[0]), pattern)
    try:
        adapter = TypeAdapter[str](Annotated[str, StringConstraints(pattern=respelt)])
    except SchemaError:
        raise ExpressionError(_("the pattern of matches is no regular expression")) from None
    return adapter, patterns.written_out(pattern, at_most=True)


def _matches(text: Any, pattern: Any) -> bool:
    adapter, size = matcher(_text(pattern))
    if size * len(_text(text)) > MOST_MATCHING:
        raise TooCostly
    try:
        adapter.validate_python(text)
    except ValidationError as error:
        if error.errors()[0]["type"] != "string_pattern_mismatch":
            raise
        return False
    return True


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _string(value: Any) -> str:
    """CEL's string(). A number has one spelling, or a caller could pass a rule by adding zeros."""
    if type(value) in numbers.TYPES:
        return jsontext.as_key(numbers.as_decimal(value))
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Timestamp | Duration):
        return str(value)
    return jsontext.dumps(value) if isinstance(value, bool) else _text(value)


def _double(value: Any) -> Any:
    number = numbers.number_in(value) if isinstance(value, str) else value
    if type(number) not in numbers.TYPES:
        raise TypeError
    return number


def _int(value: Any) -> int:
    if isinstance(value, Timestamp):
        return value.nanoseconds // times.SECOND
    if isinstance(value, str) and not value.lstrip("+-").isdigit():
        raise ValueError
    return int(numbers.exact(_double(value)))


def _uint(value: Any) -> int:
    if (number := _int(value)) < 0:
        raise ValueError
    return number


def _type(value: Any) -> Type:
    if type(value) in numbers.TYPES:
        return TYPES["int" if numbers.exact(value).denominator == 1 else "double"]
    return next(TYPES[name] for kind, name in TYPE_NAMES.items() if isinstance(value, kind))


def _money(amount: Any) -> str:
    """1200.5 as 1,200.50. An amount with finer decimals keeps them, so nothing is hidden."""
    number = numbers.exact(_double(amount.strip() if isinstance(amount, str) else amount))
    units, _point, cents = f"{Decimal(numbers.as_decimal(number)):,f}".partition(".")
    return f"{units}.{cents:0<2}"


def _sum(values: Any) -> int | Fraction:
    if not isinstance(values, list):
        raise TypeError
    total: int | Fraction = 0
    for value in values:
        total = numbers.bounded(total + numbers.exact(value))
    return total


def _distinct(values: Any) -> list[Any]:
    """The first of each text or number, in order."""
    if not isinstance(values, list) or not {*map(type, values)} <= {str, *numbers.TYPES}:
        raise TypeError
    return [*dict.fromkeys(values)]


def _extreme(pick: Callable[[Any], Any]) -> Callable[..., Any]:
    def extreme(first: Any, *others: Any) -> Any:
        values = [first, *others] if others else first
        if not isinstance(values, list):
            raise TypeError
        for value in values:
            check_order(values[0], value)
        return pick(values)

    return extreme


def _abs(value: Any) -> Any:
    if isinstance(value, Duration):
        return max(value, -value)
    return numbers.bounded(max(number := numbers.exact(value), -number))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "size": len,
    "length": len,
    "contains": lambda text, part: _text(part) in _text(text),
    "startsWith": lambda text, part: _text(text).startswith(_text(part)),
    "endsWith": lambda text, part: _text(text).endswith(_text(part)),
    "matches": _matches,
    "string": _string,
    "int": _int,
    "uint": _uint,
    "double": _double,
    "bytes": lambda value: value if isinstance(value, bytes) else _text(value).encode(),
    "type": _type,
    "dyn": lambda value: value,
    "money": _money,
    "round": numbers.rounded,
    "sum": _sum,
    "distinct": _distinct,
    "min": _extreme(min),
    "max": _extreme(max),
    "abs": _abs,
    "timestamp": times.timestamp,
    "duration": times.duration,
    **{name: times.part_reader(name) for name in times.PARTS_OF_A_TIME},
}
