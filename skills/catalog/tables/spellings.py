"""Dates and numbers as people spell them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from typing import Literal

Order = Literal["day_first", "month_first"]

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = rf"(?P<name>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
CLOCK = r"(?:[ T]+(?P<clock>\d{1,2}:\d\d(?::\d\d)?))?"
YEAR_FIRST = r"(?P<y>\d{4}) ?[-/.年] ?(?P<m>\d{1,2}) ?[-/.月] ?(?P<d>\d{1,2}) ?[日号]?"
DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?"
CLEAR = [
    re.compile(pattern + CLOCK, re.IGNORECASE)
    for pattern in (
        YEAR_FIRST,
        rf"{DAY}[ -]{MONTH},?[ -](?P<y>\d{{4}})",
        rf"{MONTH} {DAY},? (?P<y>\d{{4}})",
    )
]
YEAR_LAST = re.compile(r"(?P<a>\d{1,2})([-/.])(?P<b>\d{1,2})\2(?P<y>\d{4})" + CLOCK)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


class Ambiguous(ValueError):
    """Such as 01/02/2026."""


def iso_date(text: str, order: Order | None = None) -> str | None:
    """YYYY-MM-DD, with any time of day after it. None for text that is no date."""
    text = unicodedata.normalize("NFKC", text).strip()
    for pattern in CLEAR:
        if found := pattern.fullmatch(text):
            name = found.groupdict().get("name")
            month = MONTHS.index(name.lower()) + 1 if name else int(found["m"])
            return _spelled(found, month, int(found["d"]))
    if not (found := YEAR_LAST.fullmatch(text)):
        return None
    first, second = int(found["a"]), int(found["b"])
    order = _order_of(found) or order
    if not order and first != second:
        raise Ambiguous(text)
    return _spelled(found, *((second, first) if order == "day_first" else (first, second)))


def order_in(texts: Iterable[str]) -> Order | None:
    """The order that a column's dates prove, as 25/12/2026 does, if they all agree."""
    matches = (YEAR_LAST.fullmatch(unicodedata.normalize("NFKC", it).strip()) for it in texts)
    orders = {order for found in matches if found and (order := _order_of(found))}
    return orders.pop() if len(orders) == 1 else None


def plain_number(text: str) -> str:
    """¥1,200.50 as 1200.50. Anything else comes back as it is, for its reader to refuse."""
    bare = unicodedata.normalize("NFKC", text).strip().lstrip("¥$€£").removesuffix("元").strip()
    return bare.replace(",", "") if GROUPED.fullmatch(bare) else bare


def _order_of(found: re.Match[str]) -> Order | None:
    if int(found["a"]) > 12:
        return "day_first"
    return "month_first" if int(found["b"]) > 12 else None


def _spelled(found: re.Match[str], month: int, day: int) -> str | None:
    try:
        spelled = date(int(found["y"]), month, day).isoformat()
    except ValueError:
        return None
    if not (clock := found["clock"]):
        return spelled
    return f"{spelled} {clock if clock[2] == ':' else f'0{clock}'}"
