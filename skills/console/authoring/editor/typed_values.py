"""The values of a policy as people type them: ¥1,200, 2027年3月31日, 24 hours, or a, "b, c"."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.forms import ValidationError
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _

from countersign import jsontext
from skills.catalog.admin.forms import guess
from skills.catalog.conditions.fields import Kind
from skills.catalog.definitions.parts import LONGEST_SPAN, SECONDS
from skills.console.authoring.editor import notation
from skills.expressions import numbers, times

AMOUNT = re.compile(
    r"([-+]?)[¥$€£]? ?([1-9]\d{0,2}(?:,\d{3})+|\d*)(\.\d+)? ?([千万]?)[元块]?", re.ASCII
)
SCALES = {"千": 1000, "万": 10_000}
MEASURE_WORD = re.compile(r" ?(?:个?人|[个位次笔项单]|calls?|times?|people|persons?)$")
CHINESE_NUMBER = re.compile("([一二三四五六七八九]?十)?([一二两三四五六七八九]?)")
DIGITS = dict(zip("一二三四五六七八九", range(1, 10), strict=True)) | {"两": 2, "十": 1}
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
            return amount(text)
        case Kind.DATE:
            return day(text)
        case Kind.TIME:
            return moment(text)
        case Kind.BOOLEAN:
            return notation.switch(text)
    # Of no declared kind: 42 and ¥1,200 are numbers, and 042 and "42" are text.
    if AMOUNT.fullmatch(narrow := _narrow(text)) and re.search(
        r"[¥$€£].*\d|\d.*[,千万元块]", narrow
    ):
        return amount(text)
    return number if jsontext.is_number(number := guess(narrow)) else guess(text)


def spell(value: Any, kind: Kind) -> str:
    is_guessed = kind in (Kind.UNKNOWN, Kind.LIST, Kind.OBJECT) and isinstance(value, str)
    return notation.spell_for_guessing(value) if is_guessed else notation.spell(value)


def read_several(text: str, kind: Kind) -> list[Any]:
    has_numbers = kind == Kind.NUMBER or (kind == Kind.UNKNOWN and '"' not in text)
    if has_numbers and re.search(r"\d,\d{3}(?!\d)", text):
        raise ValidationError(_("Put a space after each comma, and no comma inside a number."))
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


def amount(text: str) -> jsontext.Number:
    found = AMOUNT.fullmatch(_narrow(text).replace("−", "-"))
    if not found or not (found[2] or found[3]) or len(text) > 100:
        return notation.number(text)
    sign, units, decimals, scale = found.groups("")
    number = notation.number(f"{sign.strip('+')}{int(units.replace(',', '') or 0)}{decimals}")
    return numbers.as_decimal(numbers.exact(number) * SCALES[scale]) if scale else number


def count(text: str) -> int:
    """20, 20次 or 两人."""
    if not text:
        raise ValidationError(_("Fill in a value."))
    with suppress(ValidationError):
        number = amount(MEASURE_WORD.sub("", _in_digits(text)))
        if isinstance(number, int) and number >= 0:
            return number
    raise ValidationError(_("“%s” is not a whole number.") % text)


def share(percent: str) -> jsontext.Number:
    """10 or 10% as 0.1."""
    number = amount(_narrow(percent).removesuffix("%").strip() or "0")
    if not 0 <= number <= 100:
        raise ValidationError(_("Write a percentage from 0 to 100."))
    return Decimal(number) / 100


def day(text: str) -> str:
    if found := DAY.fullmatch(_narrow(text)):
        with suppress(ValueError):
            return date(*map(int, found.groups())).isoformat()
    raise ValidationError(_("Write a date, such as 2027-03-31."))


def moment(text: str) -> str:
    """With no offset, it is in the viewer's time zone."""
    with suppress(ValueError, ValidationError):
        typed = DAY.sub(lambda it: day(it[0]), _narrow(text), count=1)
        if found := parse_datetime(typed):
            if times.INSTANT.fullmatch(typed):
                return typed
            return (found if timezone.is_aware(found) else timezone.make_aware(found)).isoformat()
    raise ValidationError(_("Write a date and a time, such as 2027-03-31 18:00."))


def length_of_time(text: str) -> str:
    """As a definition writes it: “24 hours” gives 24h, and 两周 gives 14d."""
    for unit, spellings in UNITS.items():
        pattern = rf"([0-9]{{1,6}}) ?(?:{spellings})"
        if (found := re.fullmatch(pattern, _in_digits(text))) and (number := int(found[1])):
            number, unit = (number * 7, "d") if unit == "w" else (number, unit)
            if timedelta(seconds=number * SECONDS[unit]) > LONGEST_SPAN:
                raise ValidationError(_("It must be at most %dd.") % LONGEST_SPAN.days)
            return f"{number}{unit}"
    raise ValidationError(_("Write a whole number and a unit, such as 24 hours or 30 days."))


def _in_digits(text: str) -> str:
    """With a leading Chinese number below a hundred in digits: 三十天 gives 30天."""
    text = _narrow(text).lower()
    found = CHINESE_NUMBER.match(text)
    if not found or not found[0] or re.search(r"\d", text):
        return text
    tens, units = found.groups("")
    return f"{10 * DIGITS.get(tens[:1], 0) + DIGITS.get(units, 0)}{text[found.end() :]}"


def _narrow(text: str) -> str:
    return unicodedata.normalize("NFKC", text)  # a Chinese keyboard may give ５００
