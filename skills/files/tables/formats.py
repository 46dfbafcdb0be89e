"""An Excel cell as text: every digit that it holds, and the unit that its format shows."""

import locale
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from countersign import amounts
from skills.files.tables import dates

# Built-in formats of Chinese, Japanese and Korean Excel, which a file names by number alone.
EASTERN_DATES = frozenset([*range(27, 37), *range(50, 59)])
PART = re.compile(r'"(?P<quoted>[^"]*)"|[\\!](?P<escaped>.)|\[(?P<code>[^\]]*)\]|[_*].|(?P<bare>.)')
# The country that a bare $ or ¥ means. Any other is written out, as AU$ or JP¥.
HOME = {"$": "US", "¥": "CN"}
DIGITS_KEPT = 15


class Format(NamedTuple):
    before: str = ""  # a currency
    after: str = ""  # a currency, a measure or %
    power: int = 0
    decimals: int = 0
    pattern: str = ""  # of an id, with \0 for each digit


def text_of_value(value: Any, code: str) -> str:
    """A cell's value as text, given its number format. Dates are ISO, and nothing is rounded."""
    match value:
        case bool():
            return str(value).upper()
        case timedelta():
            return amounts.duration(round(value.total_seconds()))
        case datetime() if value.year == 1900 and not re.search("[yd]", code, re.IGNORECASE):
            # Hours past 24 in a clock's format. Excel's day 1 is 1 January 1900.
            return text_of_value(value - datetime(1899, 12, 31), code)  # noqa: DTZ001
        case datetime():
            return dates.spell(value)
        case date():
            return value.isoformat()
        case time():
            return value.isoformat("seconds")
        case float() if abs(value) >= 10**DIGITS_KEPT:
            return f"{value:.14E}"  # zeros would hide that Excel has dropped digits
        case int() | float():
            number = Decimal(f"{value:.{DIGITS_KEPT}g}" if isinstance(value, float) else value)
            return _number(number, _format(code))
    return str(value)


def _number(number: Decimal, format: Format) -> str:
    digits = f"{number.copy_abs().scaleb(format.power) if format.power else number.copy_abs():f}"
    sign = "-" * (number < 0)
    if format.pattern and digits.isdecimal() and not sign:
        first, *rest = format.pattern.split("\0")
        padded = digits.zfill(len(rest))
        extra = len(padded) - len(rest)
        return first + padded[:extra] + "".join(map(str.__add__, padded[extra:], rest))
    if format.decimals and (format.before or format.after):
        whole, _point, fraction = digits.partition(".")
        digits = f"{whole}.{fraction.ljust(format.decimals, '0')}"
    return sign + amounts.joined(format.before, digits, format.after)


@lru_cache(maxsize=1024)
def _format(code: str) -> Format:
    """Parse a number format's first section. The others only style negatives, zeros and text."""
    shape = shown = ""  # the placeholders alone, and what is written, with \0 for a digit
    for part in PART.finditer(re.sub("(?i)general", "#", code[:255])):
        if (bare := part["bare"]) == ";":
            break
        if bare and bare in "0#?.,%":
            shape += bare
            shown += "%" if bare == "%" else "\0"
        else:
            shown += (
                _currency(part["code"] or "") or bare or part["quoted"] or part["escaped"] or ""
            )
    if "\0" not in shown:
        return Format()
    first, *between, last = shown.replace("￥", "¥").split("\0")
    before, after = first.strip(" +-("), last.strip(" )")
    decimals = shape.partition(".")[2].count("0")
    if "%" in shape:
        return Format(after="%", power=2, decimals=decimals)
    if shape.endswith(",") or "." in between:  # shown in thousands, so its suffix is no unit
        after = after.lstrip("千万萬百亿kKM")
    if amounts.currency_of(before):
        return Format(before=before, decimals=decimals)
    if amounts.is_a_unit(after.lstrip("万萬亿億")):
        return Format(after=after, decimals=decimals)
    return Format(pattern=shown.strip()) if set(shape) == {"0"} else Format()


def _currency(code: str) -> str:
    """The currency in a format code such as $€-407 or $$-en-AU."""
    if not code.startswith("$"):
        return ""
    sign, _dash, place = code[1:].replace("￥", "¥").partition("-")
    if re.fullmatch("[0-9A-Fa-f]+", place):
        place = locale.windows_locale.get(int(place[-4:], 16), "")
    country = re.search("(?<=[-_])[A-Z]{2}$", place)
    return country[0] + sign if country and HOME.get(sign, country[0]) != country[0] else sign
