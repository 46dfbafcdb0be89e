"""A week's figures from a table: which of its rows count, and which columns are added up.

Whatever is left out of a total is named in the table's notes.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal, localcontext
from typing import NamedTuple

from countersign import amounts
from countersign.amounts import Mark
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.builtin.data import columns as kinds
from skills.builtin.data.columns import Column, Columns, says
from skills.builtin.data.tables import ROUNDED_ID, Table
from skills.builtin.data.total_rows import Figures, Totals, totals_among
from skills.builtin.documents.sums import DURATION, Figure, Sums, Term
from skills.files.tables import dates
from skills.files.tables.dates import Order
from skills.files.tables.sheets import ambiguous, listed, spans

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
LIKE_AN_ID = re.compile(r"0\d+|\+?\d{11,}")
RECENT_SERIAL = re.compile(r"4[3-9]\d{3}(?:\.\d+)?")  # the years 2017 to 2036
OF_A_BALANCE = re.compile(r"balance|[余餘][额額]|[结結][余餘存]|残高")
NO_DATES = "none"
MOST_GROUPS = 12
PRECISION = 400  # more digits than any sum of amounts can have


@dataclass(frozen=True)
class Week:
    days: tuple[date, date] | None  # None for a table with no dates, which is taken whole
    figures: list[Figure]
    grouped_by: str
    groups: list[tuple[str, int]]


class Asked(NamedTuple):
    ending: date | None = None
    date_column: str = ""
    order: Order | None = None
    mark: Mark | None = None
    skip_rows: Collection[int] = ()  # by their numbers. Naming any settles which are totals


def week_of(table: Table, asked: Asked) -> Week:
    if skipped := set(asked.skip_rows) & set(table.numbers):
        table.remove(skipped)
        table.notes.append(_("Rows were left out as asked: %s.") % spans(skipped))
    with localcontext(prec=PRECISION):
        return _Report(table, asked).week()


class _Report:
    """Rows are known by their places in the table."""

    def __init__(self, table: Table, asked: Asked) -> None:
        self.table, self.asked, self.notes = table, asked, table.notes
        self.columns = Columns(table.headings, table.rows, asked.mark)
        self.when = self._date_column()
        self.days = self._days()
        # For each column to add up, what its values come to. An odd one is missing here.
        self.terms = {
            at: self._terms(column)
            for at, column in enumerate(self.columns.all)
            if at != self.when and self._is_an_amount(column)
        }

    def week(self) -> Week:
        period, now, before = self._two_weeks(self._without_totals())
        figures = [Figure("", Decimal(len(now)), Decimal(len(before)) if before else None)]
        sums = Sums(self.table, self.columns, self.terms)
        for at in self.terms:
            figures += sums.figures(at, now, before)
        for at, heading in enumerate(self.table.headings):
            if at != self.when and at not in self.terms and not self.columns.all[at].holds_numbers:
                sizes = Counter(cell for it in now if (cell := self.table.rows[it][at]))
                if 1 < len(sizes) <= min(MOST_GROUPS, len(now) - 1):
                    return Week(period, figures, heading, sizes.most_common())
        return Week(period, figures, "", [])

    # Which rows count

    def _date_column(self) -> int | None:
        named, columns = self.asked.date_column, self.columns.all
        if named in self.table.headings:
            columns[self.table.headings.index(named)].expects_dates = True
        elif named.lower() == NO_DATES:
            return None
        dated = [it.heading for it in columns if it.holds_dates or it.mostly(_starts_with_a_day)]
        if (named and named not in dated) or (not named and len(dated) > 1):
            message = _("Set date_column to one of the columns of dates: %s.")
            raise ambiguous(message % (", ".join(dated) or NO_DATES))
        if dated:
            return self.table.headings.index(named or dated[0])
        for column in columns:
            self._check_is_no_date(column)
        return None

    def _check_is_no_date(self, column: Column) -> None:
        """Before a table is taken whole, for having no dates."""
        if not column.values:
            return
        words = {"heading": column.heading, "value": column.values[0][:30]}
        is_named = any(says(it, column.heading) for it in (kinds.OF_MONEY, kinds.OF_AN_ID))
        if not is_named and column.mostly(_may_be_a_date):
            message = _(
                "In %(heading)s, %(value)s could be a date. "
                "Set date_column to %(heading)s if it is, or else to none."
            )
            raise ambiguous(message % words)
        if column.expects_dates and self.asked.ending:
            message = _("In %(heading)s, %(value)s is no whole date, so no week can be picked.")
            raise Refused("invalid_input", message % words)
        if column.expects_dates:
            self.notes.append(_("In %(heading)s, %(value)s is no whole date.") % words)

    def _days(self) -> list[date | None]:
        if self.when is None:
            return [None] * len(self.table.rows)
        column = self.columns.all[self.when]
        days = {it: _day(read or it) for it, read in column.dates(self.asked.order).items()}
        self.notes += column.on_dates()
        return [days.get(row[self.when]) for row in self.table.rows]

    def _without_totals(self) -> list[int]:
        totals = totals_among(
            (at, row, self._amounts_in(row), bool(self.days[at]))
            for at, row in enumerate(self.table.rows)
        )
        # Where there are dates, a row with none is left out whatever it is.
        if self.when is None and self.terms and not self.asked.skip_rows:
            self._check_is_settled(totals)
        if totals.found:
            self.notes.append(
                _("Rows of totals were left out: %s.") % self.table.named(totals.found)
            )
        return [at for at in range(len(self.table.rows)) if at not in totals.found]

    def _amounts_in(self, row: list[str]) -> Figures:
        return {at: terms[row[at]].value for at, terms in self.terms.items() if row[at] in terms}

    def _check_is_settled(self, totals: Totals) -> None:
        if totals.doubtful:
            cause = _("These rows may be totals, or be worked out from one: %s.") % listed(
                [self._with_label(at) for at in totals.doubtful]
            )
        elif totals.unmatched is not None:
            message = _("The rows above row %s come to more than it, so some may include others.")
            cause = message % self._with_label(totals.unmatched)
        else:
            return
        advice = _("Set skip_rows to the numbers of the rows to leave out, or to [0] for none.")
        raise ambiguous(joined(cause, advice))

    def _two_weeks(self, rows: list[int]) -> tuple[tuple[date, date] | None, list[int], list[int]]:
        if self.when is None:
            return None, rows, []
        days = {at: day for at in rows if (day := self.days[at])}
        if undated := [self._with_amounts(at) for at in rows if at not in days]:
            self.notes.append(_("Rows with no date were left out: %s.") % listed(undated))
        last = self.asked.ending or max(days.values(), default=date.max)
        now, before = ([at for at in days if (last - days[at]).days // 7 == ago] for ago in (0, 1))
        if not now:
            raise Refused("invalid_input", _("No row falls in the week that ends on %s.") % last)
        if others := days.keys() - {*now, *before}:
            self.notes.append(
                _("Rows of other weeks were left out: %s.") % self.table.named(others)
            )
        if before:
            self.notes.append(
                _("These rows make up the week before: %s.") % self.table.named(before)
            )
        return (last - timedelta(days=min(6, last.toordinal() - 1)), last), now, before

    def _with_label(self, at: int) -> str:
        return f"{self.table.numbers[at]} “{next(filter(None, self.table.rows[at]))[:30]}”"

    def _with_amounts(self, at: int) -> str:
        cells = ", ".join(filter(None, (self.table.rows[at][it][:20] for it in self.terms)))
        return f"{self.table.numbers[at]} ({cells[:60]})" if cells else str(self.table.numbers[at])

    # Which columns are added up

    def _is_an_amount(self, column: Column) -> bool:
        heading = column.heading
        if column.holds_dates or not column.values:
            return False
        if column.mostly(lambda it: amounts.seconds_in(it) is not None):
            is_long = any((amounts.seconds_in(it) or 0) > 86_400 for it in column.values)
            is_summed = is_long or says(kinds.OF_A_DURATION, heading)
        elif column.holds_numbers or self._should_hold_numbers(column):
            is_running = self.when is not None and says(OF_A_BALANCE, heading)
            is_other = is_running or _holds_ids(column) or self._holds_nearby_days(column)
            is_summed = kinds.may_be_summed(heading) and not is_other
        else:
            return False
        if not is_summed:
            self.notes.append(_("%s was not added up, as it seems to be no amount.") % heading)
        return is_summed

    def _holds_nearby_days(self, column: Column) -> bool:
        """A spreadsheet's numbers for days within a year of the table's own."""
        if says(kinds.OF_MONEY, column.heading) or not all(
            map(RECENT_SERIAL.fullmatch, column.values)
        ):
            return False
        own = [(it - dates.DAY_ZERO.date()).days for it in self.days if it]
        first, last = min(own, default=0) - 366, max(own, default=0) + 366
        return all(first <= float(it) <= last for it in column.values)

    def _should_hold_numbers(self, column: Column) -> bool:
        """So that a note says why it has no total."""
        is_named = any(says(it, column.heading) for it in (kinds.OF_MONEY, kinds.OF_A_COUNT))
        return (is_named and column.mostly(_has_a_digit_or_an_error)) or (
            kinds.may_be_summed(column.heading) and column.mostly(lambda it: it.startswith("="))
        )

    def _terms(self, column: Column) -> dict[str, Term]:
        terms = {
            it: Term(Decimal(seconds), DURATION)
            for it in column.values
            if (seconds := amounts.seconds_in(it)) is not None
        }
        for text, amount in column.amounts.items():
            if mark := self.columns.mark_for(column, amount):
                terms[text] = Term(Decimal(amount.plain(mark)), amount.unit)
        return terms


def _starts_with_a_day(text: str) -> bool:
    return ISO_DAY.match(text) is not None


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:10]) if ISO_DAY.match(text) else None
    except ValueError:
        return None


def _may_be_a_date(text: str) -> bool:
    is_old = dates.SERIAL.fullmatch(text) and not RECENT_SERIAL.fullmatch(text)
    return not is_old and bool(dates.readings(text, expected=True))


def _has_a_digit_or_an_error(text: str) -> bool:
    return re.search(r"^[#=]|\d|[壹贰叁肆伍陆柒捌玖]", text) is not None


def _holds_ids(column: Column) -> bool:
    """Or rates, or moments. A heading that speaks of money lets an amount be long."""
    if column.expects_dates or column.mostly(lambda it: it.endswith(("%", "％"))):
        return True
    if says(kinds.OF_MONEY, column.heading):
        return False
    return any(LIKE_AN_ID.fullmatch(it) or ROUNDED_ID.fullmatch(it) for it in column.values)
