"""A week's figures from a table, in exact decimals."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from django.utils.translation import gettext as _

from audit.errors import Refused
from skills.builtin.data.saving import QUANTITY
from skills.builtin.data.tables import Table, is_a_total
from skills.catalog.finding.words import spaced
from skills.catalog.tables.spellings import plain_number

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
LIKE_A_NUMBER = re.compile(r"[-$£€]*\d[\d.,]*$")
# Sums of these mean nothing.
NO_AMOUNT = re.compile(
    r"(?<![a-z])(?:id|no|code|year|zip|phone|tel|price|rate)(?![a-z])(?!\.? of)|number$"
    r"|[号码率]$|年份|单价|电话|手机|^#$"
)
MOST_GROUPS = 12

Rows = list[list[str]]


@dataclass(frozen=True)
class Figure:
    name: str  # a column's heading; empty for the count of rows
    now: Decimal
    before: Decimal | None

    @property
    def change(self) -> str:
        return f"{(self.now - self.before) / abs(self.before):+.1%}" if self.before else ""


@dataclass(frozen=True)
class Week:
    days: tuple[date, date] | None  # None for a table with no dates, which is taken whole
    figures: list[Figure]
    grouped_by: str
    groups: list[tuple[str, int]]


def week_of(table: Table, ending: date | None, date_column: str) -> Week:
    """The table has been standardized. What is left out is added to its notes."""
    rows = [row for row in table.rows if not is_a_total(row)]
    if totals := len(table.rows) - len(rows):
        table.notes.append(_("Rows of totals left out: %d.") % totals)
    table.rows = rows
    columns = range(len(table.headings))
    when = _date_column(table, date_column)
    days, now, before = (None, rows, None) if when is None else _two_weeks(table, when, ending)
    summed = [at for at in columns if _is_an_amount(table, at)]
    figures = [Figure("", Decimal(len(now)), Decimal(len(before)) if before else None)]
    figures += [
        Figure(table.headings[at], _sum(now, at), _sum(before, at) if before else None)
        for at in summed
    ]
    for at in columns:
        sizes = Counter(row[at] for row in now if row[at])
        if at != when and at not in summed and 1 < len(sizes) <= min(MOST_GROUPS, len(now) - 1):
            return Week(days, figures, table.headings[at], sizes.most_common())
    return Week(days, figures, "", [])


def _date_column(table: Table, named: str) -> int | None:
    dated = [it for at, it in enumerate(table.headings) if _mostly(table, at, ISO_DAY)]
    if (named and named not in dated) or (not named and len(dated) > 1):
        message = _("Set date_column to one of the columns of dates: %s.")
        raise Refused("ambiguous", message % (", ".join(dated) or _("none")))
    return table.headings.index(named or dated[0]) if dated else None


def _two_weeks(
    table: Table, when: int, ending: date | None
) -> tuple[tuple[date, date], Rows, Rows]:
    dated = [(day, row) for row in table.rows if (day := _day(row[when]))]
    if undated := len(table.rows) - len(dated):
        table.notes.append(_("Rows left out for having no date: %d.") % undated)
    last = ending or max((day for day, _row in dated), default=date.max)
    now, before = ([row for day, row in dated if (last - day).days // 7 == ago] for ago in (0, 1))
    if not now:
        raise Refused("invalid_input", _("No row falls in the week that ends on %s.") % last)
    return (last - timedelta(days=6), last), now, before


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:10]) if ISO_DAY.match(text) else None
    except ValueError:
        return None


def _mostly(table: Table, at: int, pattern: re.Pattern[str]) -> bool:
    cells = [cell for cell in table.column(at) if cell]
    return 2 * sum(bool(pattern.match(cell)) for cell in cells) > len(cells)


def _is_an_amount(table: Table, at: int) -> bool:
    """All of it, since a sum that skipped a cell would be wrong without showing it."""
    heading, cells = table.headings[at], [cell for cell in table.column(at) if cell]
    if not _mostly(table, at, LIKE_A_NUMBER):
        return False
    odd = [cell for cell in cells if not QUANTITY.fullmatch(_amount(cell))]
    if NO_AMOUNT.search(spaced(heading).lower()) or (odd and all(map(str.isdecimal, odd))):
        table.notes.append(_("%s was not added up, as it seems to be no amount.") % heading)
        return False
    if odd:
        words = {"heading": heading, "value": odd[0][:30]}
        table.notes.append(_("%(heading)s was not added up, because of “%(value)s”.") % words)
    return not odd


def _amount(cell: str) -> str:
    """After $ or £ a comma can only group thousands."""
    return plain_number(cell) if cell.startswith(("$", "£")) else cell


def _sum(rows: Rows, at: int) -> Decimal:
    return sum((Decimal(_amount(row[at])) for row in rows if row[at]), Decimal())
