"""What a CSV file or an Excel sheet is read into, and how its notes name rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _

MOST_COLUMNS = 500
MOST_NAMED = 30  # in one note


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


class Merge(NamedTuple):
    rows: range  # by their numbers
    columns: range  # from 0


@dataclass
class Sheet:
    rows: list[Row]  # those that hold anything. A merged cell's value is in each of its rows
    merges: list[Merge] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unworked: str = ""  # the note on formulas with no stored value, which are in rows as text
    is_ragged: bool = False  # a row ends at its last value, so its length means nothing


class Limits(NamedTuple):
    rows: int
    cells: int

    def check(self, row: int, width: int, cells: int) -> None:
        if width > MOST_COLUMNS:
            words = {"row": row, "most": MOST_COLUMNS}
            raise unreadable(_("Row %(row)d has more than %(most)d columns.") % words)
        if row > self.rows + MOST_NAMED or cells > self.cells:  # a title and headings are extra
            raise self.passed()

    def passed(self) -> Refused:
        message = _("A table may have at most %(rows)d rows and, in this format, %(cells)d cells.")
        return unreadable(message % self._asdict())


def unreadable(message: str) -> Refused:
    return Refused("unreadable_file", jsontext.storable(message))


def ambiguous(message: str) -> Refused:
    return Refused("ambiguous", jsontext.storable(message))


def listed(names: Sequence[str], *, more: int = 0) -> str:
    """The first few, and a count of the rest along with `more` that have no name here."""
    first, more = ", ".join(names[:MOST_NAMED]), more + len(names[MOST_NAMED:])
    return _("%(first)s and %(more)d more") % {"first": first, "more": more} if more else first


def spans(numbers: Iterable[int]) -> str:
    """Row numbers as ranges, such as 2, 5–9."""
    runs = [
        [number for _at, number in run]
        for _gap, run in groupby(enumerate(sorted(numbers)), lambda it: it[1] - it[0])
    ]
    names = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_NAMED]]
    return listed(names, more=sum(map(len, runs[MOST_NAMED:])))
