"""A condition on an argument, such as amount>500: reading it, and finding what meets it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Case, F, Func, Q, TextField, Value, When
from django.db.models.functions import Coalesce, Collate, StrIndex
from django.db.models.lookups import (
    GreaterThan,
    GreaterThanOrEqual,
    IsNull,
    LessThan,
    LessThanOrEqual,
)
from django.utils.translation import gettext as _

from audit.masking import MASK
from countersign import typed_numbers
from skills.calls.models import NumberField
from skills.catalog.conditions.fields import Kind
from skills.ledger.columns import Column, Columns
from skills.ledger.entries import DAY, LEAST, MOST, TIME, key_of, mark_of
from skills.ledger.models import HAS_A_NUMBER, SLOTS
from skills.ledger.values import comparable, has_leading_zeros, microseconds, moment_in, number_in

ORDERINGS: dict[str, Any] = {
    ">": GreaterThan,
    ">=": GreaterThanOrEqual,
    "<": LessThan,
    "<=": LessThanOrEqual,
}
SPELLINGS = {"==": "=", "≥": ">=", "≤": "<=", "≠": "!=", "<>": "!="}
SIGNS = tuple("<>=~")
WRITTEN = re.compile(r"([^<>=!~≥≤≠]+)(>=|<=|!=|==|<>|[<>=~≥≤≠])(.*)", re.S)
WIDE_SIGNS = str.maketrans("＜＞＝！～", "<>=!~")
QUOTED = re.compile(r'"(.*)"|\'(.*)\'|“(.*)”', re.S)
BOOLEANS = {
    **dict.fromkeys(("true", "yes", "是"), "true"),
    **dict.fromkeys(("false", "no", "否"), "false"),
}
MOST_NAMED = 20


@dataclass(frozen=True)
class Condition:
    column: Column
    test: str
    typed: str
    rows: Q

    def __str__(self) -> str:
        return written(self.column.path, self.test, self.typed)


def written(path: str, test: str, typed: str) -> str:
    is_unclear = typed.translate(WIDE_SIGNS).startswith(SIGNS) or typed != typed.strip()
    needs_quotes = is_unclear or QUOTED.fullmatch(typed)
    return f'{path}{test}"{typed}"' if needs_quotes else f"{path}{test}{typed}"


def parts_of(text: str) -> tuple[str, str, str]:
    """The path, the test and the value. Raises ValidationError."""
    found = WRITTEN.fullmatch(text.translate(WIDE_SIGNS))
    if not found or not found[3].strip() or found[3].strip().startswith(SIGNS):
        message = _("Write an argument, one of > >= < <= = != ~ and a value, as in amount>500.")
        raise ValidationError(message)
    typed = text[found.start(3) :].strip()
    if quoted := QUOTED.fullmatch(typed):
        typed = "".join(quoted.groups(""))
    return found[1].strip(), SPELLINGS.get(found[2], found[2]), typed


def column_at(path: str, columns: Columns) -> Column:
    """Raises ValidationError, as a misspelt name would otherwise give a total of nothing."""
    column = columns.find(path) or columns.find(path.removeprefix("args.").replace("[]", ""))
    if column and column.is_sensitive:
        raise ValidationError(_("%s is sensitive, so it cannot be searched or added up.") % path)
    if column and column.holds_values:
        return column
    paths = [it.path for it in columns.usable]
    alike_first = dict.fromkeys([*get_close_matches(path, paths), *paths])
    names = ", ".join([*alike_first][:MOST_NAMED]) or "—"
    message = _("%(path)s is not an argument here. The arguments include: %(names)s.")
    raise ValidationError(message % {"path": path, "names": names})


def condition(path: str, test: str, typed: str, columns: Columns, zone: tzinfo) -> Condition:
    """Raises ValidationError for a value that could never match."""
    column = column_at(path, columns)
    if MASK in typed:
        raise ValidationError(_("Masked values cannot be searched for."))
    if not typed:
        raise ValidationError(_("Give a value to compare with."))
    if test == "~":
        rows = _containing(column, typed)
    elif test in ORDERINGS:
        rows = _ordered(column, test, typed, zone)
    elif test == "=":
        rows = _equal(column, typed, zone)
    else:  # a comparison with what a call lacks is null, and so is its negation
        differs = Case(When(_equal(column, typed, zone), False), default=True)
        rows = given(column.path) & Q(differs)
    return Condition(column, test, typed, rows)


def number_at(path: str) -> Case:
    """The number that a call adds to a total: that of a list is the sum of its items."""
    slots = (When(Q((f"key{it}", key_of(path))), F(f"number{it}")) for it in range(SLOTS))
    return Case(*slots, default=_other_number(path), output_field=NumberField())


def given(path: str) -> Q:
    has_a_number = Q(IsNull(number_at(path), False)) | _given_as(LEAST + path)
    return has_a_number | Q(IsNull(_text(path), False))


def _containing(column: Column, typed: str) -> Q:
    if column.kinds <= {Kind.NUMBER, Kind.BOOLEAN}:
        raise ValidationError(_("%s is not text, so it cannot contain any.") % column.label)
    return Q(GreaterThan(StrIndex(_text(column.path), Value(comparable(typed))), 0))


def _ordered(column: Column, test: str, typed: str, zone: tzinfo) -> Q:
    if column.kinds == {Kind.BOOLEAN}:
        raise ValidationError(_("%s is yes or no, so it is never more or less.") % column.label)
    path, lookup, end = column.path, ORDERINGS[test], MOST if ">" in test else LEAST
    if moment := _moment(column, typed, zone):
        return _against(path, test, moment, zone)
    if (number := _number(column, typed)) is not None:
        furthest = Coalesce(_other_number(end + path), number_at(path))
        return HAS_A_NUMBER & Q(lookup(furthest, number))
    return Q(lookup(Collate(Coalesce(_text(end + path), _text(path)), "C"), comparable(typed)))


def _against(path: str, test: str, moment: date | datetime, zone: tzinfo) -> Q:
    """Beside a time, a date stands for its whole day. Beside a date, a time stands for its day."""
    end = MOST if ">" in test else LEAST
    if isinstance(moment, datetime):
        day, instant = moment.astimezone(zone).date(), microseconds(moment)
    else:
        start, stop = (datetime.combine(moment + timedelta(it), time.min, zone) for it in (0, 1))
        day, instant = (
            moment,
            microseconds(stop) - 1 if test in (">", "<=") else microseconds(start),
        )
    lookup = ORDERINGS[test]
    days, times = _other_number(end + DAY + path), _other_number(end + TIME + path)
    return HAS_A_NUMBER & (Q(lookup(days, day.toordinal())) | Q(lookup(times, instant)))


def _equal(column: Column, typed: str, zone: tzinfo) -> Q:
    path, text = column.path, comparable(typed)
    marks = [mark_of(path, text)]
    if Kind.BOOLEAN in column.kinds and text in BOOLEANS:
        marks.append(mark_of(path, BOOLEANS[text]))
    elif column.kinds == {Kind.BOOLEAN}:
        raise ValidationError(_("%s is true or false.") % column.label)
    elif isinstance(moment := _moment(column, typed, zone), datetime):
        marks.append(mark_of(TIME + path, microseconds(moment)))
    elif moment:
        that_day = _against(path, ">=", moment, zone) & _against(path, "<=", moment, zone)
        timed = _given_as(LEAST + TIME + path)
        return Q(marks__overlap=[mark_of(DAY + path, moment.toordinal())]) | (timed & that_day)
    elif (number := _number(column, typed)) is not None and (
        Kind.NUMBER in column.kinds or not has_leading_zeros(typed)
    ):
        marks.append(mark_of(path, number))
    return Q(marks__overlap=marks)


def _given_as(key: str) -> Q:
    return Q(IsNull(_other_number(key), False))


def _number(column: Column, typed: str) -> Decimal | None:
    if column.kinds == {Kind.NUMBER}:
        return Decimal(typed_numbers.number(typed))
    if column.kinds & {Kind.NUMBER, Kind.UNKNOWN} or typed_numbers.is_amount(typed):
        with suppress(ValidationError):
            return Decimal(typed_numbers.number(typed))
    return number_in(typed)


def _moment(column: Column, typed: str, zone: tzinfo) -> date | datetime | None:
    moment = None if column.kinds == {Kind.NUMBER} else moment_in(typed, zone)
    if moment and 1 < moment.year < 9999:
        return moment
    if column.kinds <= {Kind.DATE, Kind.TIME}:
        raise ValidationError(
            _("Write a date or a time, such as 2026-01-31 or 2026-01-31T09:30+08:00.")
        )
    return None


def _other_number(key: str) -> Func:
    template = "(%(expressions)s)::numeric"
    parts = F("numbers"), Value(key)
    return Func(*parts, arg_joiner=" -> ", template=template, output_field=NumberField())


def _text(key: str) -> Func:
    parts = F("texts"), Value(key)
    return Func(*parts, arg_joiner=" ->> ", template="(%(expressions)s)", output_field=TextField())
