"""A week's figures from a table: a total for each column and currency, in exact decimals.

Whatever is left out of a total is named in the table's notes.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal, localcontext
from typing import NamedTuple

from django.utils.translation import gettext as _

from audit.errors import Refused
from skills.builtin.data import columns as kinds
from skills.builtin.data.columns import Column, Columns, is_missing, says
from skills.builtin.data.tables import ROUNDED_ID, Table
from skills.builtin.data.total_rows import Figures, Totals, totals_among
from skills.builtin.documents.wording import worded
from skills.catalog.tables import amounts, dates
from skills.catalog.tables.amounts import Mark, currency_of
from skills.catalog.tables.dates import Order
from skills.catalog.tables.sheets import ambiguous, listed, spans

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
LIKE_AN_ID = re.compile(r"0\d+|\+?\d{11,}")
RECENT_SERIAL = re.compile(r"4[3-9]\d{3}(?:\.\d+)?")  # the years 2017 to 2036
OF_A_CURRENCY = re.compile(r"currency|ccy|^curr?$|[币幣][种種别別]|[货貨][币幣]|通貨")
OF_A_UNIT = re.compile(r"^(?:units? of measure|unit|uom|[单單]位)$")
OF_A_BALANCE = re.compile(r"balance|[余餘][额額]|[结結][余餘存]|残高")
IN_HOME_CURRENCY = re.compile(
    r"(?<![a-z])(?:base|home|local|converted)(?![a-z])|本位?[币幣]|折[合算]"
)
# What a statement writes beside an amount that has no sign.
DIRECTIONS = {
    **dict.fromkeys(("credit", "cr", "income", "deposit", "收入", "收", "贷", "貸", "转入"), "in"),
    **dict.fromkeys(("debit", "dr", "expense", "withdrawal", "支出", "支", "借", "转出"), "out"),
}
NO_DATES = "none"
DURATION = "h:mm"  # the unit of figures in seconds
MOST_GROUPS, MOST_UNITS = 12, 60
PRECISION = 400  # more digits than any sum of amounts can have


@dataclass(frozen=True)
class Figure:
    name: str  # a column's heading, with the unit if it has several. Empty for the count of rows
    now: Decimal
    before: Decimal | None
    unit: str = ""  # unless the name has it

    @property
    def change(self) -> str:
        return f"{(self.now - self.before) / abs(self.before):+.1%}" if self.before else ""

    @property
    def total(self) -> Decimal | str:
        return amounts.duration(int(self.now)) if self.unit == DURATION else self.now

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def spell(self, value: Decimal) -> str:
        return amounts.duration(int(value)) if self.unit == DURATION else f"{value:,f}"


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


class _Term(NamedTuple):
    value: Decimal
    unit: str  # as it is spelled


# The unit of each row that has an amount, and what to call each unit.
_Units = tuple[dict[int, str], dict[str, str]]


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
        self.of_currencies = self._columns_that(_holds_currencies)
        self.of_measures = self._columns_that(_holds_measures)
        self.of_directions = self._columns_that(_holds_directions)

    def _columns_that(self, test: Callable[[Column], bool]) -> list[int]:
        return [at for at, column in enumerate(self.columns.all) if test(column)]

    def week(self) -> Week:
        period, now, before = self._two_weeks(self._without_totals())
        figures = [Figure("", Decimal(len(now)), Decimal(len(before)) if before else None)]
        for at in self.terms:
            figures += self._figures(at, now, before)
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
            self.notes.append(_("Rows of totals were left out: %s.") % self._named(totals.found))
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
        raise ambiguous(f"{cause} {advice}")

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
            self.notes.append(_("Rows of other weeks were left out: %s.") % self._named(others))
        if before:
            self.notes.append(_("These rows make up the week before: %s.") % self._named(before))
        return (last - timedelta(days=min(6, last.toordinal() - 1)), last), now, before

    def _named(self, rows: set[int] | list[int]) -> str:
        return spans(self.table.numbers[at] for at in rows)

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

    def _terms(self, column: Column) -> dict[str, _Term]:
        terms = {
            it: _Term(Decimal(seconds), DURATION)
            for it in column.values
            if (seconds := amounts.seconds_in(it)) is not None
        }
        for text, amount in column.amounts.items():
            if mark := self.columns.mark_for(column, amount):
                terms[text] = _Term(Decimal(amount.plain(mark)), amount.unit)
        return terms

    # The totals

    def _figures(self, at: int, now: list[int], before: list[int]) -> list[Figure]:
        heading, rows = self.table.headings[at], self.table.rows
        if not self._can_be_added(at, [*now, *before]):
            return []
        beside = self._unit_columns(at)
        units, names = self._units(at, [*now, *before], next(iter(beside), None))
        if len(beside) > 1 or len(names) > MOST_UNITS or (DURATION in names and len(names) > 1):
            self.notes.append(_("%s was not added up, as its units are unclear.") % heading)
            return []
        if self.of_directions and DURATION not in names:
            units, names = self._by_direction(at, units, names)
        sums = [dict.fromkeys(names, Decimal()), dict.fromkeys(names, Decimal())]
        for week, total in zip((now, before), sums, strict=True):
            for row in week:
                if row in units:
                    total[units[row]] += self.terms[at][rows[row][at]].value
        if len(names) > 1:
            words = {"heading": heading, "units": ", ".join(names.values())}
            self.notes.append(_("%(heading)s has a total for each of: %(units)s.") % words)
        return [
            Figure(
                f"{heading} ({name})" if len(names) > 1 else heading,
                sums[0][unit],
                sums[1][unit] if before else None,
                "" if len(names) > 1 or not unit else name,
            )
            for unit, name in names.items()
        ]

    def _can_be_added(self, at: int, rows: list[int]) -> bool:
        """All of it, since a sum that skipped a cell would be wrong without showing it."""
        column, missing = self.columns.all[at], []
        for row in sorted(rows):
            if (cell := self.table.rows[row][at]) in self.terms[at]:
                continue
            words = {"heading": column.heading, "value": cell[:30], "row": self.table.numbers[row]}
            if cell in column.amounts and not self.asked.mark:
                message = _(
                    "In %(heading)s, the comma or point in %(value)s is ambiguous. "
                    "Set decimal_mark to point or comma."
                )
                raise ambiguous(message % words)
            if not is_missing(cell):
                message = _("%(heading)s was not added up, because of “%(value)s” in row %(row)d.")
                self.notes.append(message % words)
                return False
            if self.table.numbers[row] not in self.table.sharing:
                missing.append(row)
        if missing:
            words = {"heading": column.heading, "rows": self._named(missing)}
            self.notes.append(_("%(heading)s has no amount in these rows: %(rows)s.") % words)
        return True

    def _by_direction(self, at: int, units: dict[int, str], names: dict[str, str]) -> _Units:
        """Money in is not added to money out, unless their signs already tell them apart."""
        rows, terms = self.table.rows, self.terms[at]
        ways = {row: rows[row][self.of_directions[0]] for row in units}
        signs = {(DIRECTIONS.get(ways[it].lower()), terms[rows[it][at]].value < 0) for it in units}
        is_signed = any((it, True) in signs and (it, False) not in signs for it in ("in", "out"))
        if is_signed or len(set(ways.values())) < 2:
            return units, names
        parted = {
            row: ", ".join(filter(None, (names[unit] * (len(names) > 1), ways[row] or "-")))
            for row, unit in units.items()
        }
        return parted, {it: it for it in parted.values()}

    def _units(self, at: int, rows: list[int], beside: int | None) -> _Units:
        units, names = {}, dict[str, str]()
        for row in rows:
            if term := self.terms[at].get((cells := self.table.rows[row])[at]):
                stated = "" if beside is None or is_missing(cells[beside]) else cells[beside]
                is_clear = currency_of(term.unit) not in ("", "¥", "$")
                spelled = term.unit if is_clear else stated or term.unit
                units[row] = unit = currency_of(spelled) or spelled
                names.setdefault(unit, spelled[:20])
        for unit, same in self._same_units(at, names, units, is_stated=beside is not None):
            del names[unit]
            units = {row: same if it == unit else it for row, it in units.items()}
        if "" in names and len(names) > 1:
            names[""] = worded("no currency", chinese=self.columns.is_eastern)
        return units, names or {"": ""}

    def _same_units(
        self, at: int, names: dict[str, str], units: dict[int, str], *, is_stated: bool
    ) -> Iterator[tuple[str, str]]:
        """In Chinese, ¥ is the yuan. A bare number is in its column's one unit, if it is local."""
        if self.columns.is_eastern and {"¥", "CNY"} <= names.keys():
            yield "CNY", "¥"
        if "" not in names or len(names) != 2 or is_stated or DURATION in names:
            return
        (unit,) = names.keys() - {""}
        if unit in ("¥", "CNY") or not (self.columns.is_eastern and currency_of(unit)):
            bare = self._named([row for row, it in units.items() if not it])
            words = {"heading": self.table.headings[at], "unit": names[unit], "rows": bare}
            self.notes.append(
                _("In %(heading)s, these rows were taken as %(unit)s: %(rows)s.") % words
            )
            yield "", unit

    def _unit_columns(self, at: int) -> list[int]:
        """The column that says what this one's amounts are in, or all those that might."""
        heading, found = self.table.headings[at], self.of_currencies
        if says(kinds.OF_A_COUNT, heading) and not says(kinds.OF_MONEY, heading):
            return self.of_measures[:1]
        if says(IN_HOME_CURRENCY, heading) or _names_a_currency(heading):
            return []
        # Each stands just after its amounts, or each just before them.
        after, before = (all(to + step in self.terms for to in found) for step in (-1, 1))
        own = [to for to in found if to > at][:1] if after else [to for to in found if to < at][-1:]
        return own if own and after != before else found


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


def _holds_currencies(column: Column) -> bool:
    if column.values and all(map(currency_of, column.values)):
        return True
    if len(column.values) > 2 and column.mostly(lambda it: bool(currency_of(it))):
        return True
    return says(OF_A_CURRENCY, column.heading) and bool(column.values) and not _is_money(column)


def _holds_directions(column: Column) -> bool:
    ways = {DIRECTIONS.get(it.lower()) for it in column.values}
    return {"in", "out"} <= ways and len(column.values) <= MOST_GROUPS


def _is_money(column: Column) -> bool:
    """Such as "Amount in local currency". A currency's own column may hold codes such as 840."""
    return column.holds_numbers and not column.mostly(lambda it: len(it) == 3 and it.isdecimal())


def _holds_measures(column: Column) -> bool:
    """单位 also means an employer."""
    return (
        says(OF_A_UNIT, column.heading)
        and all(len(it) <= 6 for it in column.values)
        and column.mostly(amounts.MEASURES.__contains__)
    )


def _names_a_currency(heading: str) -> bool:
    """Such as "Amount (USD)". $ and ¥ may stand for money of any kind."""
    words = re.findall(r"[A-Za-z]+", heading)
    return any(
        (name in words if name.isascii() and name.isalpha() else name in heading)
        for name, currency in amounts.CURRENCIES.items()
        if currency not in ("¥", "$")
    )
