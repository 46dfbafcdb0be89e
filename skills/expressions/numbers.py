"""Exact arithmetic. A number comes in and goes out as an int or a Decimal.

In between it is a fraction, so that 100 / 3 * 3 is 100 and nothing is rounded twice.
"""

import re
from decimal import ROUND_HALF_UP, Context, Decimal, Inexact
from fractions import Fraction
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from skills.expressions.syntax import ExpressionError

Number = int | Decimal | Fraction

TYPES = (int, Decimal, Fraction)  # to compare a type with, since True is an int to isinstance
TOO_LARGE = 10 ** (jsontext.MAX_EXPONENT + 1)
FINEST = 10**4000  # a denominator, which grows with each product of decimals
PLACES = 28  # the significant digits after the point of a fraction that never ends
SPELLING = re.compile(r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][-+]?[0-9]++)?")


def exact(value: Any) -> int | Fraction:
    """The value, ready to calculate with. Raises TypeError unless it is a number."""
    if type(value) is Decimal:
        if abs(value.adjusted()) > jsontext.MAX_EXPONENT and value:
            raise _out_of_range()
        return Fraction(value)
    if type(value) is int or type(value) is Fraction:
        return value
    raise TypeError


def bounded(number: int | Fraction) -> int | Fraction:
    """The result of a calculation, if it is within the limits."""
    above, below = abs(number.numerator), number.denominator
    if below == 1 and above < TOO_LARGE:
        return number.numerator
    if above >= below * TOO_LARGE or above * TOO_LARGE < below * 10 or below > FINEST:
        raise _out_of_range()
    return number


def quotient(dividend: int | Fraction, divisor: int | Fraction) -> Fraction:
    return Fraction(dividend, divisor)


def remainder(dividend: int | Fraction, divisor: int | Fraction) -> int | Fraction:
    """The remainder, with the sign of the dividend, as in CEL."""
    return dividend - divisor * int(quotient(dividend, divisor))


def rounded(value: Any, places: Any = 0) -> int | Fraction:
    """Round to `places` decimals, with halves going away from zero."""
    if abs(places := whole(places)) > jsontext.MAX_EXPONENT:
        raise _out_of_range()
    number, unit = exact(value), Fraction(10) ** -places
    size = int(abs(number) / unit + Fraction(1, 2)) * unit
    return bounded(size if number >= 0 else -size)


def whole(value: Any) -> int:
    if (number := exact(value)).denominator != 1:
        raise ValueError
    return number.numerator


def as_decimal(number: Number) -> int | Decimal:
    if not isinstance(number, Fraction):
        return number
    above, below = Decimal(number.numerator), Decimal(number.denominator)
    # A terminating quotient has no more digits than its numerator and denominator have bits.
    ample = Context(prec=number.numerator.bit_length() + number.denominator.bit_length())
    result = ample.divide(above, below)
    if not ample.flags[Inexact]:
        return result
    digits = PLACES + max(0, result.adjusted() + 1)
    return Context(prec=digits, rounding=ROUND_HALF_UP).divide(above, below)


def number_in(text: str) -> Decimal | None:
    """The number that the text spells, or None. Unlike Decimal, this refuses 1_000, NaN and
    full-width digits."""
    try:
        return jsontext.decimal(text) if SPELLING.fullmatch(text) else None
    except ValueError:
        return None


def _out_of_range() -> ExpressionError:
    return ExpressionError(_("a number in it is too large, too small or too long"))
