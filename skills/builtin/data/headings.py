"""Which rows at the top of a sheet are its headings, and what they call each column."""

import re
from collections import Counter
from functools import cached_property

from countersign import amounts
from countersign.messages import gettext as _
from skills.builtin.data.columns import is_missing
from skills.files.tables import dates
from skills.files.tables.sheets import Merge, Row, Sheet, ambiguous, unreadable

ROWS_SAMPLED = 60
YEAR = re.compile(r"(?:19|20)\d\d")
LABELLED = re.compile(r"\D[:：]")  # such as 单位：元, or Exported: 2026-01-05
DATE, NUMBER, EMAIL, WORD = "date", "number", "email", "word"


def heading_rows(sheet: Sheet, first: int | None, count: int) -> range:
    """Their places in the sheet's rows. The data follows them, even where there are none."""
    if first is None:
        return _Top(sheet).headings()
    at = next((at for at, row in enumerate(sheet.rows) if row.number >= first), None)
    if at is None:
        raise unreadable(_("The file holds no table."))
    if first == 0:
        return range(0)
    last = sheet.rows[at].number + max(count, 1) - 1
    if not count:
        last = max([last, *(it.rows[-1] for it in sheet.merges if last in it.rows)])
    return range(at, at + sum(row.number <= last for row in sheet.rows[at : at + ROWS_SAMPLED]))


def names_in(rows: list[Row], merges: list[Merge]) -> list[str]:
    """A group's name goes before that of each column under it: 2025 Units, 2025 Sales."""
    columns = range(max((len(row.cells) for row in rows), default=0))
    names = [[""] for _column in columns]
    for row in reversed(rows):
        spanned = {
            at for it in merges if row.number in it.rows for at in it.columns[1 : len(columns)]
        }
        group, was_named = "", [any(it) for it in names]
        for at in columns:
            # CSV cannot merge, so there a group reaches to the next one.
            goes_on = at in spanned if spanned else was_named[at - 1]
            own = row.at(at) if len(rows) == 1 else row.at(at).strip("-–—")  # a dash is no unit
            group = own or (group if goes_on and was_named[at] else "")
            if group != names[at][-1]:
                names[at].append(group)
    return [" ".join(filter(None, reversed(it))) for it in names]


def _kind(cell: str) -> str:
    if is_missing(cell):
        return ""
    if dates.readings(cell) or dates.UNCLEAR.fullmatch(cell):
        return DATE
    if amounts.amount_of(cell) or amounts.seconds_in(cell) is not None:
        return NUMBER
    return EMAIL if re.fullmatch(r"[^\s@]+@[^\s@]+", cell[:300]) else WORD


class _Top:
    """The first rows. Headings show by being words above a column of dates or numbers."""

    def __init__(self, sheet: Sheet) -> None:
        self.rows = sheet.rows[:ROWS_SAMPLED]
        self.merges = [it for it in sheet.merges if it.rows.start <= self.rows[-1].number]
        self.filled = [{at for at in range(len(row.cells)) if row.at(at)} for row in self.rows]
        self.kinds = [
            {at: _kind(row.at(at)) for at in filled}
            for row, filled in zip(self.rows, self.filled, strict=True)
        ]
        self.width = max(map(len, self.filled))

    def headings(self) -> range:
        first = last = self._among_words() if self.data is None else self._above(self.data)
        if first < 0:
            return self._none(self.data or 0)
        while first and self._groups(first - 1):
            first -= 1
        while last + 1 < len(self.rows) and self._subdivides(last + 1):
            last += 1
        return range(first, last + 1)

    @cached_property
    def data(self) -> int | None:
        """The first row that is plainly data. A table of words has none."""
        return next((at for at in range(len(self.rows)) if self._is_data(at)), None)

    @cached_property
    def typed(self) -> dict[int, str]:
        return {} if self.data is None else self._types(self.data)

    def _types(self, start: int) -> dict[int, str]:
        """The columns that are mostly not words, from this row down."""
        counts: dict[int, Counter[str]] = {}
        for kinds in self.kinds[start:]:
            for at, kind in kinds.items():
                if kind:
                    counts.setdefault(at, Counter())[kind] += 1
        likeliest = {
            at: max(it, key=lambda kind: (it[kind], kind != WORD)) for at, it in counts.items()
        }
        return {at: kind for at, kind in likeliest.items() if kind != WORD}

    def _is_data(self, at: int) -> bool:
        is_last = 0 < at == len(self.rows) - 1
        types, kinds = self._types(at + (not is_last)), self.kinds[at]
        alike = [column for column, kind in types.items() if kinds.get(column) == kind]
        unlike = sum(bool(kinds.get(column)) for column in types) - len(alike)
        if len(alike) <= unlike or self._is_a_series(at, sorted(alike)):
            return False
        # A total or a date of export above the headings fills few cells.
        return 2 * len(kinds) > self.width or not self._has_headings_below(at)

    def _has_headings_below(self, at: int) -> bool:
        return any(
            len(kinds) > len(self.kinds[at]) and set(kinds.values()) == {WORD}
            for kinds in self.kinds[at + 1 :]
        )

    def _is_a_series(self, at: int, columns: list[int]) -> bool:
        """Years, or 1, 2, 3, over columns of other numbers."""
        cells = [self.rows[at].at(it) for it in columns]
        below = [row.at(it) for row in self.rows[at + 1 : at + 4] for it in columns]
        if all(map(YEAR.fullmatch, cells)):
            is_first = not any(kinds.get(columns[0]) == WORD for kinds in self.kinds[:at])
            return is_first and not all(map(YEAR.fullmatch, below))
        counted = [*map(str, range(len(cells) + 1))]
        is_first = all(len(it) < len(cells) for it in self.filled[:at])  # but for titles
        return is_first and len(cells) > 2 and cells in (counted[1:], counted[:-1])

    def _above(self, data: int) -> int:
        """The fullest row that names a column of dates or numbers, or -1."""
        plain = [at for at in range(data) if not self._is_a_caption(at)]
        naming = [at for at in plain if self.filled[at] & self.typed.keys()]
        if found := naming or plain:
            return max(found, key=lambda at: len(self.filled[at]))
        # Each row above looks like a title. The last is not, if it stands over the data's columns.
        at = data - 1
        return (
            at
            if data and (len(self.filled[at]) > 1 or self.filled[at] <= self.typed.keys())
            else -1
        )

    def _among_words(self) -> int:
        at = next((at for at in range(len(self.rows)) if not self._is_a_caption(at)), 0)
        filled, everywhere = self.filled[at], set[int]().union(*self.filled[at:])
        if 2 * len(filled) > self.width or {min(everywhere), max(everywhere)} <= filled:
            return at
        if at + 1 < len(self.rows) and self._is_merged(at, across=True):
            return at + 1
        message = _("Row %d could be a title, or headings with some missing. Set header_row.")
        raise ambiguous(message % self.rows[at].number)

    def _is_a_caption(self, at: int) -> bool:
        row, filled, later = self.rows[at], self.filled[at], self.kinds[at + 1 : self.data]
        if len(filled) == 1 < self.width:
            return True
        if not any(len(it) >= len(filled) for it in later):
            return False
        if any(LABELLED.search(row.at(it)) for it in filled):
            return self.data is not None or len(filled) < self.width
        has_a_value = set(self.kinds[at].values()) & {DATE, NUMBER} and len(filled) == 2
        stands_apart = self.rows[at + 1].number > row.number + 1 and self.data is not None
        return bool(has_a_value or stands_apart)

    def _none(self, data: int) -> range:
        """Numbers may be headings, as sizes are. A date, a price or an address is not."""
        row, kinds = self.rows[data], self.kinds[data]
        prices = (amounts.amount_of(row.at(at)) for at in self.typed)
        if any(it and it.before for it in prices) or any(
            kinds.get(at) == kind != NUMBER for at, kind in self.typed.items()
        ):
            return range(data, data)
        message = _(
            "Row %(row)d could be headings or data. "
            "Set header_row to %(row)d, or to 0 if the table has no headings."
        )
        raise ambiguous(message % {"row": row.number})

    def _groups(self, at: int) -> bool:
        """Whether this row names groups of the columns that the next one names."""
        row, below = self.rows[at], self.rows[at + 1]
        if self._is_merged(at, across=False):
            return True
        if below.number > row.number + 1 or any(LABELLED.search(it) for it in row.cells):
            return False
        if max(self.filled[at]) <= min(self.filled[at + 1] | self.filled[-1]):
            return False  # a title
        names = [below.at(it) for it in self.filled[at + 1]]
        fills_gaps = min(self.filled[at]) < min(self.filled[at + 1])
        return self._is_merged(at, across=True) or len(set(names)) < len(names) or fills_gaps

    def _subdivides(self, at: int) -> bool:
        """Whether this row names the parts, or the units, of the columns above it."""
        if self._is_merged(at - 1, across=False) and (self.data is None or at < self.data):
            return True
        if self.rows[at].number > self.rows[at - 1].number + 1:
            return False
        if self.data is None:
            is_heading = self._is_merged(at - 1, across=True) and bool(
                self.filled[at] - self.filled[at - 1]
            )
        else:
            is_heading = at < self.data and bool(self.filled[at] & self.typed.keys())
        return is_heading and min(self.filled[at - 1]) not in self.filled[at]

    def _is_merged(self, at: int, *, across: bool) -> bool:
        """Across columns, or else down into the next row."""
        mine = [it for it in self.merges if self.rows[at].number in it.rows]
        if across:
            return any(len(it.columns) > 1 for it in mine)
        return any(self.rows[at + 1].number in it.rows for it in mine)
