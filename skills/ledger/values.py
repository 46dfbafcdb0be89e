"""A call's arguments by path, and what each value is taken for: a number, a date or text."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from audit.tokens import fold
from countersign import jsontext
from countersign.amounts import total

# A filter could not be told from a name that held one of these.
UNFIT_IN_A_PATH = re.compile(r"[<>=!~\x00-\x1f]")
LONGEST_NUMBER = 100  # characters, of one that is written as text
NUMBER = re.compile(
    r"([-+]?)[¥$€£]? ?([0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(\.[0-9]+)? ?元?", re.ASCII
)
DATE = re.compile(r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)日?(?:[T ](\d\d:\d\d.*))?", re.ASCII | re.I)
# A query string turns the + of an unescaped +08:00 into a space.
LOST_PLUS = re.compile(r"(?<=\d) (?=\d\d:?\d\d$)")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def path_of(parent: str, name: str) -> str:
    name = UNFIT_IN_A_PATH.sub("_", name)
    return f"{parent}.{name}" if parent else name


def by_path(arguments: Any) -> dict[str, list[Any]]:
    """Each value under a path such as `customer.level`. A list's items share the list's path."""
    found: dict[str, list[Any]] = {}
    for path, value in _leaves(arguments, "") if isinstance(arguments, dict) else ():
        found.setdefault(path, []).append(value)
    return found


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, path_of(path, name))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    elif value is not None:
        yield path, value


def number_in(value: Any) -> Decimal | None:
    """A number, or text that can only be one, such as "500.10" or "¥1,200"."""
    if not isinstance(value, str):
        return Decimal(value) if jsontext.is_number(value) else None
    if len(value) > LONGEST_NUMBER or not (found := NUMBER.fullmatch(_narrow(value))):
        return None
    return Decimal("".join(found.groups("")).replace(",", ""))


def has_leading_zeros(value: Any) -> bool:
    """As the code 0042 has, which is more than 40, but is not the code 42."""
    return isinstance(value, str) and bool(re.match("0[0-9]", _narrow(value)))


def moment_in(value: Any, zone: tzinfo) -> date | datetime | None:
    """A date, or a time, which is in `zone` unless it has an offset."""
    if not (isinstance(value, str) and (found := DATE.fullmatch(_narrow(value[:60])))):
        return None
    with suppress(ValueError):
        day = date(*map(int, found.group(1, 2, 3)))
        if not found[4]:
            return day
        time = datetime.fromisoformat(f"{day}T{LOST_PLUS.sub('+', found[4].upper())}")
        return time if time.tzinfo else time.replace(tzinfo=zone)
    return None


def microseconds(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def comparable(value: Any) -> str:
    """As text in which case, width and spacing make no difference."""
    return " ".join(fold(jsontext.storable(jsontext.as_text(value))).split())


def sum_at(path: str, arguments: Any) -> Decimal | None:
    return sum_of(by_path(arguments).get(path, []))


def sum_of(values: list[Any]) -> Decimal | None:
    """None unless all are numbers: a list with a masked item has no sum."""
    numbers = [it for it in map(number_in, values) if it is not None]
    if not numbers or len(numbers) < len(values):
        return None
    return numbers[0] if len(numbers) == 1 else total(*numbers)


def _narrow(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).strip()
