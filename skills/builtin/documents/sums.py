"""Adding a column up in exact decimals, with a total for each currency, unit and direction."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from countersign import amounts
from countersign.amounts import currency_of
from countersign.messages import gettext as _
from skills.builtin.data import columns as kinds
from skills.builtin.data.columns import Column, Columns, is_missing, says
from skills.builtin.data.tables import Table
from skills.builtin.documents.phrases import worded
from skills.files.tables.sheets import ambiguous

OF_A_CURRENCY = re.compile(r"currency|ccy|^curr?$|[币幣][种種别別]|[货貨][币幣]|通貨")
OF_A_UNIT = re.compile(r"^(?:units? of measure|unit|uom|[单單]位)$")
IN_HOME_CURRENCY = re.compile(
    r"(?<![a-z])(?:base|home|local|converted)(?![a-z])|本位?[币幣]|折[合算]"
)
# What a statement writes beside an amount that has no sign.
DIRECTIONS = {
    **dict.fromkeys(("credit", "cr", "income", "deposit", "收入", "收", "贷", "貸", "转入"), "in"),
    **dict.fromkeys(("debit", "dr", "expense", "withdrawal", "支出", "支", "借", "转出"), "out"),
}
DURATION = "h:mm"  # the unit of figures in seconds
MOST_UNITS, MOST_DIRECTIONS = 60, 12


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


class Term(NamedTuple):
    value: Decimal
    unit: str  # as it is spelled


# The unit of each row that has an amount, and what to call each unit.
_Units = tuple[dict[int, str], dict[str, str]]


class Sums:
    """Rows and columns are known by their places in the table."""

    def __init__(self, table: Table, columns: Columns, terms: dict[int, dict[str, Term]]) -> None:
        self.table, self.columns, self.terms, self.notes = table, columns, terms, table.notes
        self.of_currencies = self._columns_that(_holds_currencies)
        self.of_measures = self._columns_that(_holds_measures)
        self.of_directions = self._columns_that(_holds_directions)
        self.sections = _sections(table)

    def _columns_that(self, test: Callable[[Column], bool]) -> list[int]:
        return [at for at, column in enumerate(self.columns.all) if test(column)]

    def figures(self, at: int, now: list[int], before: list[int]) -> list[Figure]:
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
            if cell in column.amounts and not self.columns.given_mark:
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
            words = {"heading": column.heading, "rows": self.table.named(missing)}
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
        sections = self.sections if _may_be_foreign(self.table.headings[at]) else {}
        for row in rows:
            if term := self.terms[at].get((cells := self.table.rows[row])[at]):
                stated = sections.get(row, "") if beside is None else cells[beside]
                stated = "" if is_missing(stated) else stated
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
            bare = self.table.named([row for row, it in units.items() if not it])
            words = {"heading": self.table.headings[at], "unit": names[unit], "rows": bare}
            self.notes.append(
                _("In %(heading)s, these rows were taken as %(unit)s: %(rows)s.") % words
            )
            yield "", unit

    def _unit_columns(self, at: int) -> list[int]:
        """The column that says what this one's amounts are in, or all those that might."""
        heading, found = self.table.headings[at], self.of_currencies
        if not _may_be_foreign(heading):
            return self.of_measures[:1] if _is_a_count(heading) else []
        # Each stands just after its amounts, or each just before them.
        after, before = (all(to + step in self.terms for to in found) for step in (-1, 1))
        own = [to for to in found if to > at][:1] if after else [to for to in found if to < at][-1:]
        return own if own and after != before else found


def _holds_currencies(column: Column) -> bool:
    if column.values and all(map(currency_of, column.values)):
        return True
    if len(column.values) > 2 and column.mostly(lambda it: bool(currency_of(it))):
        return True
    return says(OF_A_CURRENCY, column.heading) and bool(column.values) and not _is_money(column)


def _holds_directions(column: Column) -> bool:
    ways = {DIRECTIONS.get(it.lower()) for it in column.values}
    return {"in", "out"} <= ways and len(column.values) <= MOST_DIRECTIONS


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


def _is_a_count(heading: str) -> bool:
    return says(kinds.OF_A_COUNT, heading) and not says(kinds.OF_MONEY, heading)


def _may_be_foreign(heading: str) -> bool:
    """Whether a row's currency applies to this column, as it does not to "Amount (USD)"."""
    return not (_is_a_count(heading) or says(IN_HOME_CURRENCY, heading) or _currency_in(heading))


def _currency_in(text: str) -> str:
    """As it is spelled there. $ and ¥ may stand for money of any kind, so they name none."""
    words = re.findall(r"[A-Za-z]+", text)
    named = (name for name, currency in amounts.CURRENCIES.items() if currency not in ("¥", "$"))
    return next(
        (it for it in named if it in (words if it.isascii() and it.isalpha() else text)), ""
    )


def _sections(table: Table) -> dict[int, str]:
    """Each row's currency, where rows such as "USD account" part the table."""
    found, currency = {}, ""
    for at, row in enumerate(table.rows):
        if row.count("") == len(row) - 1 and not amounts.amount_of(only := max(row)[:60]):
            currency = _currency_in(only) or currency
        elif currency:
            found[at] = currency
    return found
