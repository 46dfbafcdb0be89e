"""Dates as people spell them, and as a spreadsheet counts them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Literal

Order = Literal["day_first", "month_first", "year_first"]
ORDERS: tuple[Order, ...] = ("day_first", "month_first", "year_first")

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = rf"(?P<name>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
CLOCK = (
    r"(?:,?[ T]+(?P<noon>[上下]午)? ?(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d)?)"
    r"(?: ?(?P<half>[ap]m))?)?"
)
WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
YEAR_FIRST = r"(?P<y>\d{4}) ?[-/.年] ?(?P<m>\d{1,2}) ?[-/.月] ?(?P<d>\d{1,2}) ?[日号]?"
DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?"
CLEAR = [
    re.compile(pattern + CLOCK, re.IGNORECASE)
    for pattern in (
        YEAR_FIRST + r"(?:,? ?\(?(?:星期|周)[一二三四五六日天]\)?)?",
        rf"{WEEKDAY}{DAY}[ -]{MONTH},?[ -](?P<y>\d{{4}}|\d\d)",
        rf"{WEEKDAY}{MONTH} {DAY},? (?P<y>\d{{4}})",
    )
]
UNCLEAR = re.compile(
    r"(?P<a>\d{1,2})([-/.])(?P<b>\d{1,2})\2(?P<y>\d{4}|\d{1,2})" + CLOCK, re.IGNORECASE
)
COMPACT = re.compile(r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)" + CLOCK)
SERIAL = re.compile(r"[1-7]\d{4}(?:[.,]\d{1,15})?")  # the years 1927 to 2119
DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
LAST_SHORT_YEAR = 2049


class Ambiguous(ValueError):
    """A date can be read in more than one order, as 01/02/2026 can."""


def iso_date(text: str, order: Order | None = None, *, expected: bool = False) -> str | None:
    """YYYY-MM-DD, with any time of day after it. None for text that is no date."""
    found = readings(text, expected=expected)
    if order in found:
        return found[order]
    if len(dates := set(found.values())) > 1:
        raise Ambiguous(text.strip())
    return next(iter(dates), None)


def order_in(texts: Iterable[str], *, expected: bool = False) -> Order | None:
    """The order that a column's dates prove, as 25/12/2026 does, if they all agree."""
    orders = set(ORDERS)
    for text in texts:
        if UNCLEAR.fullmatch(_plain(text)) and (found := readings(text, expected=expected)):
            orders.intersection_update(found)
    return orders.pop() if len(orders) == 1 else None


def readings(text: str, *, expected: bool = False) -> dict[Order, str]:
    """The text as an ISO date, for each order in which it is a valid one.

    46083, 20260302 and 3/2/26 are dates only where one is expected.
    """
    text = _plain(text)
    for pattern in [*CLEAR, COMPACT] if expected else CLEAR:
        if found := pattern.fullmatch(text):
            name = found.groupdict().get("name")
            month = MONTHS.index(name.lower()) + 1 if name else int(found["m"])
            spelled = _spelled(found, found["y"], month, int(found["d"]))
            return dict.fromkeys(ORDERS, spelled) if spelled else {}
    if expected and SERIAL.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return dict.fromkeys(ORDERS, spell(DAY_ZERO + timedelta(seconds=seconds)))
    if not (found := UNCLEAR.fullmatch(text)) or (len(found["y"]) < 4 and not expected):
        return {}
    first, second, last = found["a"], int(found["b"]), found["y"]
    parts: dict[Order, tuple[str, int, int]] = {
        "day_first": (last, second, int(first)),
        "month_first": (last, int(first), second),
        "year_first": (first, second, int(last)),
    }
    return {order: it for order in ORDERS if (it := _spelled(found, *parts[order]))}


def has_a_short_year(text: str) -> bool:
    found = UNCLEAR.fullmatch(plain := _plain(text)) or CLEAR[1].fullmatch(plain)
    return found is not None and len(found["y"]) < 4


def spell(moment: datetime) -> str:
    return (
        moment.date().isoformat() if moment.time() == time() else moment.isoformat(" ", "seconds")
    )


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _spelled(found: re.Match[str], year: str, month: int, day: int) -> str | None:
    if len(year) == 1:
        return None
    full = int(year) if len(year) == 4 else LAST_SHORT_YEAR - (LAST_SHORT_YEAR - int(year)) % 100
    try:
        spelled = date(full, month, day).isoformat()
    except ValueError:
        return None
    if not found["hour"]:
        return spelled
    hour, half = int(found["hour"]), (found["half"] or found["noon"] or "").lower()
    if half:
        hour = hour % 12 + 12 * (half in ("pm", "下午"))
    return f"{spelled} {hour:02}{found['rest']}"
