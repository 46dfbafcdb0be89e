"""Giving a column's dates or numbers one spelling. Each distinct value is worked out once."""

import re
from typing import NamedTuple

from django.utils.translation import gettext as _

from audit.errors import Refused
from skills.catalog.tables import spellings
from skills.catalog.tables.spellings import Order

NARROW = {
    code: code - 0xFEE0
    for first, last in ("０９", "ＡＺ", "ａｚ")
    for code in range(ord(first), ord(last) + 1)
}
NUMBER = re.compile(r"[-+]?\d[\d.,]*")
WITH_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?")
WITH_DECIMAL_POINT = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?")
# With a plain space and no decimals, it may as well be a phone number.
IN_SPACED_GROUPS = re.compile(r"-?[1-9]\d{0,2}(?:(?:\s\d{3})+[.,]\d+|(?:[\xa0\u202f]\d{3})+)")
SIGNS = str.maketrans({**dict.fromkeys("¥￥元"), "，": ",", "．": ".", "－": "-"})
VALUES_SAMPLED = 200


class Spelling(NamedTuple):
    kind: str  # date, number or text
    new: dict[str, str]  # for each value that changes
    notes: list[str]


def spelling_for(heading: str, column: list[str], order: Order | None) -> Spelling:
    values = [it for it in dict.fromkeys(column) if it.strip()]
    sample = values[:: len(values) // VALUES_SAMPLED + 1]
    if 2 * sum(map(_is_a_date, sample)) >= max(len(sample), 1):
        return _dates(heading, values, spellings.order_in(values) or order)
    if 2 * sum(bool(NUMBER.fullmatch(_bare(it))) for it in sample) >= max(len(sample), 1):
        return _numbers(heading, values)
    return Spelling(
        "text",
        {it: new for it in values if not it.isascii() and (new := it.translate(NARROW)) != it},
        [],
    )


def _is_a_date(text: str) -> bool:
    return spellings.iso_date(text, "day_first") is not None


def _dates(heading: str, values: list[str], order: Order | None) -> Spelling:
    try:
        read = {it: spellings.iso_date(it, order) for it in values}
    except spellings.Ambiguous as unclear:
        message = _(
            "In %(heading)s, %(value)s could be either of two dates. "
            "Set date_order to day_first or month_first."
        )
        raise Refused("ambiguous", message % {"heading": heading, "value": unclear}) from None
    odd = [it[:30] for it, date in read.items() if date is None]
    notes = [
        _("In %(heading)s, values such as “%(value)s” are no dates, and were left.")
        % {"heading": heading, "value": it}
        for it in odd[:1]
    ]
    return Spelling("date", {it: date for it, date in read.items() if date and date != it}, notes)


def _numbers(heading: str, values: list[str]) -> Spelling:
    """A comma is read only as the column itself proves, as 1,200.50 or 12,5 does."""
    numbers = {
        it: bare
        for it in values
        if NUMBER.fullmatch(bare := it if it.isdecimal() and it.isascii() else _bare(it))
    }
    notes, with_comma = [], [it for it in numbers.values() if "," in it]
    if with_comma:
        point, comma = (
            all(map(it.fullmatch, numbers.values()))
            for it in (WITH_DECIMAL_POINT, WITH_DECIMAL_COMMA)
        )
        if point and (not comma or any(map(_is_in_yuan, numbers))):
            numbers = {it: bare.replace(",", "") for it, bare in numbers.items()}
        elif comma and not point:
            numbers = {it: bare.replace(".", "").replace(",", ".") for it, bare in numbers.items()}
        else:
            words = {"heading": heading, "value": with_comma[0][:30]}
            notes = [
                _("In %(heading)s, the comma in %(value)s is ambiguous, so it was left.") % words
            ]
    return Spelling("number", {it: new for it, new in numbers.items() if new != it}, notes)


def _bare(text: str) -> str:
    text = text.strip() if text.isascii() else text.translate(NARROW).translate(SIGNS).strip()
    return "".join(text.split()) if IN_SPACED_GROUPS.fullmatch(text) else text


def _is_in_yuan(text: str) -> bool:
    return not set(text).isdisjoint("¥￥元")
