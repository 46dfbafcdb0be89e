"""The values of a policy as people type them: ¥1,200, 2027年3月31日, 24 hours, or a, "b, c"."""

import re
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.forms import ValidationError
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _

from countersign import jsontext, typed_numbers
from countersign.typed_numbers import in_digits, narrow
from skills.catalog.admin.forms import guess
from skills.catalog.conditions.fields import Kind
from skills.catalog.definitions.parts import LONGEST_SPAN, SECONDS
from skills.console.authoring.editor import notation
from skills.expressions import times

DAY = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?: ?[日号])?", re.ASCII)
UNITS = {
    "s": "s|secs?|seconds?|秒钟?",
    "m": "m|mins?|minutes?|分钟?",
    "h": "h|hrs?|hours?|个?小时",
    "d": "d|days?|天|日",
    "w": "w|weeks?|周|个?星期",
}
# One value of several: in quotes, or else up to the next comma.
ITEM = re.compile(r'\s*("(?:[^"\\]|\\.)*"|“[^”]*”|[^,，、]*?)\s*(?:[,，、]|\Z)')


def read(text: str, kind: Kind) -> Any:
    if not text:
        raise ValidationError(_("Fill in a value."))
    match kind:
        case Kind.TEXT:
            return text
        case Kind.NUMBER:
            return typed_numbers.number(text)
        case Kind.DATE:
            return day(text)
        case Kind.TIME:
            return moment(text)
        case Kind.BOOLEAN:
            return notation.switch(text)
    # Of no declared kind: 42 and ¥1,200 are numbers, and 042 and "42" are text.
    if typed_numbers.is_amount(text) or jsontext.is_number(guess(narrow(text))):
        return typed_numbers.number(text)
    return guess(text)


def spell(value: Any, kind: Kind) -> str:
    is_guessed = kind in (Kind.UNKNOWN, Kind.LIST, Kind.OBJECT) and isinstance(value, str)
    return notation.spell_for_guessing(value) if is_guessed else notation.spell(value)


def read_several(text: str, kind: Kind) -> list[Any]:
    has_groups = kind == Kind.UNKNOWN and '"' not in text and re.search(r"\d,\d{3}(?!\d)", text)
    if kind == Kind.NUMBER or has_groups:
        return [read(it, Kind.NUMBER) for it in typed_numbers.split(text) or [""]]
    items = [it for it in ITEM.findall(text) if it] or [""]
    return [_read_one_of_several(it, kind) for it in items]


def _read_one_of_several(text: str, kind: Kind) -> Any:
    if text.startswith("“") and text.endswith("”"):
        text = jsontext.dumps(text[1:-1])
    return read(text, Kind.UNKNOWN if kind == Kind.TEXT and text.startswith('"') else kind)


def spell_several(values: list[Any], kind: Kind) -> str:
    def one(value: Any) -> str:
        needs_quotes = isinstance(value, str) and re.search(r'[,，、"“\r\n]|^\s|\s$|^$', value)
        return jsontext.dumps(value) if needs_quotes else spell(value, kind)

    return ", ".join(map(one, values))


def count(text: str) -> int:
    """20, 20次 or 两人."""
    if not text:
        raise ValidationError(_("Fill in a value."))
    if (number := typed_numbers.whole_number(text)) < 0:
        raise ValidationError(_("“%s” is not a whole number.") % text)
    return number


def share(percent: str) -> jsontext.Number:
    """10 or 10% as 0.1."""
    number = typed_numbers.number(percent or "0", typed_numbers.PERCENT)
    if not 0 <= number <= 100:
        raise ValidationError(_("Write a percentage from 0 to 100."))
    return Decimal(number) / 100


def day(text: str) -> str:
    if found := DAY.fullmatch(narrow(text)):
        with suppress(ValueError):
            return date(*map(int, found.groups())).isoformat()
    raise ValidationError(_("Write a date, such as 2027-03-31."))


def moment(text: str) -> str:
    """With no offset, it is in the viewer's time zone."""
    with suppress(ValueError, ValidationError):
        typed = DAY.sub(lambda it: day(it[0]), narrow(text), count=1)
        if found := parse_datetime(typed):
            if times.INSTANT.fullmatch(typed):
                return typed
            return (found if timezone.is_aware(found) else timezone.make_aware(found)).isoformat()
    raise ValidationError(_("Write a date and a time, such as 2027-03-31 18:00."))


def length_of_time(text: str) -> str:
    """As a definition writes it: “24 hours” gives 24h, and 两周 gives 14d."""
    for unit, spellings in UNITS.items():
        pattern = rf"([0-9]{{1,6}}) ?(?:{spellings})"
        if (found := re.fullmatch(pattern, in_digits(text).lower())) and (number := int(found[1])):
            number, unit = (number * 7, "d") if unit == "w" else (number, unit)
            if timedelta(seconds=number * SECONDS[unit]) > LONGEST_SPAN:
                raise ValidationError(_("It must be at most %dd.") % LONGEST_SPAN.days)
            return f"{number}{unit}"
    raise ValidationError(_("Write a whole number and a unit, such as 24 hours or 30 days."))
