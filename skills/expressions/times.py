"""CEL's timestamps and durations, to the nanosecond."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

from countersign import jsontext
from countersign.messages import gettext as _
from skills.expressions import numbers
from skills.expressions.syntax import ExpressionError

SECOND = 10**9
UNITS = {"h": 3600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 10**6, "us": 1000, "ns": 1}
UNITS |= {"µs": 1000, "μs": 1000}
LONGEST = 315_576_000_000 * SECOND  # 10,000 years
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
AMOUNT = re.compile(r"((?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)([muµμn]s|[hms])")
DURATION = re.compile(rf"[-+]?(?:(?:{AMOUNT.pattern}){{1,20}}|0)")
OFFSET = re.compile(r"([-+]?)([01][0-9]|2[0-3]):([0-5][0-9])")
INSTANT = re.compile(
    r"(\d{4}-\d\d-\d\d[Tt ](?:[01]\d|2[0-3]):\d\d):([0-5]\d|60)(?:\.(\d++))?([Zz]|[-+]\d\d:\d\d)",
    re.ASCII,
)
PARTS_OF_A_TIME: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda it: it.year,
    "getMonth": lambda it: it.month - 1,
    "getDate": lambda it: it.day,
    "getDayOfMonth": lambda it: it.day - 1,
    "getDayOfWeek": lambda it: it.isoweekday() % 7,
    "getDayOfYear": lambda it: it.timetuple().tm_yday - 1,
    "getHours": lambda it: it.hour,
    "getMinutes": lambda it: it.minute,
    "getSeconds": lambda it: it.second,
    "getMilliseconds": lambda it: it.microsecond // 1000,
}
UNIT_OF_A_PART = {"getHours": "h", "getMinutes": "m", "getSeconds": "s", "getMilliseconds": "ms"}


@dataclass(frozen=True, order=True)
class Duration:
    nanoseconds: int

    def __post_init__(self) -> None:
        if abs(self.nanoseconds) > LONGEST:
            raise OverflowError

    def __neg__(self) -> "Duration":
        return Duration(-self.nanoseconds)

    def __add__(self, other: object) -> "Duration":
        if not isinstance(other, Duration):
            return NotImplemented
        return Duration(self.nanoseconds + other.nanoseconds)

    def __sub__(self, other: object) -> "Duration":
        return self + -other if isinstance(other, Duration) else NotImplemented

    def __str__(self) -> str:
        """The duration in Go's notation, such as 1h30m0s or 1.5ms."""
        sign, size = "-" * (self.nanoseconds < 0), abs(self.nanoseconds)
        minutes, rest = divmod(size, UNITS["m"])
        hours = f"{minutes // 60}h" if minutes >= 60 else ""
        unit = next((it for it in ("s", "ms", "µs", "ns") if size >= UNITS[it]), "s")
        amount = jsontext.as_key(Decimal(rest) / UNITS[unit])
        return sign + (f"{hours}{minutes % 60}m" if minutes else "") + amount + unit


@dataclass(frozen=True, order=True)
class Timestamp:
    nanoseconds: int  # since 1970
    written_in: tzinfo = field(default=UTC, compare=False)  # only for writing it out again

    def __post_init__(self) -> None:
        self.in_zone(UTC)  # raises outside the years 1 to 9999

    def in_zone(self, zone: tzinfo) -> datetime:
        return (EPOCH + timedelta(microseconds=self.nanoseconds // 1000)).astimezone(zone)

    def __add__(self, other: object) -> "Timestamp":
        if not isinstance(other, Duration):
            return NotImplemented
        return Timestamp(self.nanoseconds + other.nanoseconds, self.written_in)

    __radd__ = __add__

    def __sub__(self, other: object) -> "Timestamp | Duration":
        if isinstance(other, Timestamp):
            return Duration(self.nanoseconds - other.nanoseconds)
        return self + -other if isinstance(other, Duration) else NotImplemented

    def __str__(self) -> str:
        text = self.in_zone(self.written_in).isoformat(timespec="seconds")
        fraction = f".{self.nanoseconds % SECOND:09}"
        while fraction.endswith("000"):
            fraction = fraction[:-3]
        return text[:19] + fraction.removesuffix(".") + text[19:]


def timestamp(value: Any) -> Timestamp:
    """From RFC 3339 text, or from the seconds since 1970."""
    if isinstance(value, Timestamp):
        return value
    if not isinstance(value, str):
        return Timestamp(int(numbers.exact(value) * SECOND))
    if not (found := INSTANT.fullmatch(value)):
        raise ExpressionError(_("a timestamp must be written like 2026-01-31T09:30:00+08:00"))
    minute, second, fraction, offset = found.groups("")
    zone = UTC if offset in "Zz" else _zone(offset)
    start = datetime.fromisoformat(minute).replace(tzinfo=zone)
    seconds = (start - EPOCH) // timedelta(seconds=1) + min(int(second), 59)  # 60 is a leap second
    return Timestamp(seconds * SECOND + int(fraction[:9].ljust(9, "0")), zone)


def duration(value: Any) -> Duration:
    if isinstance(value, Duration):
        return value
    if not DURATION.fullmatch(value):
        raise ExpressionError(_("a duration must be written like 1h30m, in h, m, s, ms, us or ns"))
    amounts = AMOUNT.findall(value)
    size = int(sum(Fraction(jsontext.decimal(it)) * UNITS[unit] for it, unit in amounts))
    return Duration(-size if value.startswith("-") else size)


def part_reader(name: str) -> Callable[..., int]:
    def read(value: Any, zone: Any = UTC) -> int:
        if isinstance(value, Timestamp):
            return PARTS_OF_A_TIME[name](value.in_zone(UTC if zone is UTC else _zone(zone)))
        if isinstance(value, Duration) and zone is UTC and name in UNIT_OF_A_PART:
            return int(Fraction(value.nanoseconds, UNITS[UNIT_OF_A_PART[name]]))
        raise TypeError

    return read


def _zone(name: str) -> tzinfo:
    if found := OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
        return timezone(-offset if found[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, RecursionError):
        message = _("a time zone must be written like Asia/Shanghai or +08:00")
        raise ExpressionError(message) from None
