"""Numbers as people type them into any box: 2,000, ¥1,500.50, 三百元, ８０．５ or 1.5万.

They are read exactly. What could mean two things is refused, with the cause.
"""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django import forms
from django.forms import ValidationError
from django.utils.translation import gettext as _

from countersign import amounts, jsontext, number_words

SECONDS = ("s", "sec", "secs", "second", "seconds", "秒", "秒钟")
DAYS = ("d", "day", "days", "天", "日")
PERCENT = ("%",)

POWERS = {"百": 2, "千": 3, "百万": 6, "千万": 7}  # those that a sheet's cell never has
POWER = re.compile(rf"(?<=\d) ?({'|'.join(POWERS)})(?=[元块]?$)")
# A word that only counts changes nothing. One that measures may: 5 min is not 5 seconds.
COUNTER = re.compile(
    r" ?(?:个?人|块钱?|[个位次笔项单件台箱份套条张]|calls?|times?|people|persons?|pcs|units)$"
)
# Anything but a comma that has a digit on each side.
SEPARATOR = re.compile(r"[、;；\r\n]|[,，](?!\d)|(?<!\d)[,，]")
MAY_BE_ONE = re.compile(r"(?<![\d.])\d{1,3}[,，]\d{3}(?!\d)|^\D*\d+,\d+\D*$")


def number(text: str, units: Collection[str] = ()) -> int | Decimal:
    """It may name a currency, or one of `units`: those that the box is known to be in."""
    plain = in_digits(text).strip().replace("。", ".")
    with suppress(ValueError):
        if jsontext.is_number(value := jsontext.loads(plain)):
            return value if isinstance(value, int) else Decimal(value)
    own = (it for it in sorted(units, key=len, reverse=True) if plain.lower().endswith(it.lower()))
    plain = plain[: -len(unit)] if (unit := next(own, "")) else COUNTER.sub("", plain)
    power = POWERS[found[1]] if (found := POWER.search(plain)) else 0
    amount = amounts.amount_of(POWER.sub("", plain))
    if not amount or plain.endswith("-") or "(" in plain:  # only a ledger means a debt by these
        raise ValidationError(_("“%s” is not a number, such as 1200 or 129.5.") % text)
    if "point" not in amount.marks:
        message = _(
            "The comma in “%s” is unclear. Write decimals after a point, as in 1.5, "
            "and thousands in threes, as in 1,500."
        )
        raise ValidationError(message % text)
    if amount.unit and not amounts.currency_of(amount.unit):
        message = _("“%(text)s” is in %(unit)s, which this box may not be. Write only the number.")
        raise ValidationError(message % {"text": text, "unit": amount.unit})
    digits = amount._replace(power=amount.power + power).plain("point")
    return Decimal(digits) if "." in digits else int(digits)


def whole_number(text: str, units: Collection[str] = ()) -> int:
    if (value := number(text, units)) != int(value):
        raise ValidationError(_("“%s” is not a whole number.") % text)
    return int(value)


def split(text: str) -> list[str]:
    """Several numbers, each still as it was typed: “500, 1,500” holds two."""
    pieces = [it.strip() for it in SEPARATOR.split(text) if it.strip()]
    if len(pieces) != 1 or SEPARATOR.search(text):
        return pieces
    if "," in text and "，" in text:
        return text.split("，")
    if MAY_BE_ONE.search(text):
        message = _(
            "“%s” could be one number or several. Put a space after each comma between numbers, "
            "or write a single number with no comma."
        )
        raise ValidationError(message % text)
    return re.split("[,，]", pieces[0])


def is_amount(text: str) -> bool:
    """Whether text of no declared type is plainly an amount: ¥1,200 or 1.5万, but not 042."""
    with suppress(ValidationError):
        number(text)
        return bool(re.search(r"[¥$€£].*\d|\d.*[,千万亿元块]", narrow(text)))
    return False


def in_digits(text: str) -> str:
    """With a leading Chinese number in digits: 三十天 gives 30天."""
    text = narrow(text)
    found = number_words.chinese_at_the_start(text)
    if not found or re.search(r"\d", text[found.end :]):
        return text
    return f"{jsontext.as_key(found.number)}{text[found.end :]}"


def narrow(text: str) -> str:
    """５００ as 500. Raised and circled digits are spoilt, or 10² would be read as 102."""
    kept = ("?" if unicodedata.category(it) == "No" else it for it in text)
    return unicodedata.normalize("NFKC", "".join(kept))


class WholeNumberField(forms.IntegerField):
    """In a text box, since a browser's own number box drops whatever it cannot read."""

    widget = forms.TextInput({"inputmode": "numeric"})

    def __init__(self, *, units: Collection[str] = (), **options: Any) -> None:
        super().__init__(**options)
        self.units = units

    def to_python(self, value: Any) -> Any:
        text = "" if value is None else str(value).strip()
        return self.read(text) if text else None

    def read(self, text: str) -> jsontext.Number:
        return whole_number(text, self.units)


class SecondsField(WholeNumberField):
    """A length of time that may have a fraction."""

    widget = forms.TextInput({"inputmode": "decimal"})

    def read(self, text: str) -> float:
        return float(Decimal(number(text, SECONDS)))
