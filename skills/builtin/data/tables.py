"""A file as one table: a heading for each column, and rows of text."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from countersign import jsontext
from countersign.amounts import amount_of, seconds_in
from countersign.messages import gettext as _
from skills.builtin.data.columns import may_be_summed
from skills.builtin.data.headings import ROWS_SAMPLED, heading_rows, names_in
from skills.files.sources import Source
from skills.files.tables.reader import ZIP, read_sheet
from skills.files.tables.sheets import Limits, Row, Sheet, ambiguous, listed, spans, unreadable

LIMITS, LIMITS_OF_EXCEL = Limits(500_000, 3_000_000), Limits(500_000, 500_000)
ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[Ee]\+?(?:1[1-9]|[2-9]\d)")


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str]]
    numbers: list[int]  # of the rows, as a spreadsheet shows them
    notes: list[str] = field(default_factory=list)  # on what reading it took
    records: list[dict[str, Any]] | None = None  # as they were, if it was JSON
    # The numbers of rows that share a merged amount. They differ from rows that look the same.
    sharing: set[int] = field(default_factory=set)

    def column(self, at: int) -> list[str]:
        return [row[at] for row in self.rows]

    def named(self, places: Iterable[int]) -> str:
        return spans(self.numbers[at] for at in places)

    def remove(self, numbers: Collection[int]) -> None:
        kept = [at for at, number in enumerate(self.numbers) if number not in numbers]
        self.rows, self.numbers = [self.rows[at] for at in kept], [self.numbers[at] for at in kept]


def format_of(source: Source) -> str:
    if source.data.startswith(ZIP):
        return "xlsx"
    return "json" if source.name.lower().endswith(".json") else "csv"


def read_table(
    source: Source,
    *,
    header_row: int | None = None,
    header_rows: int = 0,
    sheet: str = "",
    leave_out: Collection[str] = (),
) -> Table:
    if (format := format_of(source)) == "json":
        return _from_json(source.text)
    limits = LIMITS_OF_EXCEL if format == "xlsx" else LIMITS
    read = read_sheet(
        source.data, limits, sheet=sheet, encoding=source.encoding, leave_out=leave_out
    )
    if not read.rows:
        raise unreadable(_("The file holds no table."))
    top = heading_rows(read, header_row, header_rows)
    if header_row is None and header_rows and top:
        top = heading_rows(read, read.rows[top.start].number, header_rows)
    table = _below(read, top, limits, is_told=header_row is not None)
    table.notes[:0] = [*filter(None, [read.unworked]), *read.notes, *_on_headings(read.rows, top)]
    _count_merged_amounts_once(table, read)
    _drop_blank_columns(table)
    _name_columns(table, says_so=bool(top))
    table.notes += _on_rounded_ids(table)
    return table


def _on_headings(rows: list[Row], top: range) -> Iterator[str]:
    numbers = spans(rows[at].number for at in top)
    if not top:
        yield _("The table has no headings, so its columns are named by their places.")
    elif len(top) > 1:
        yield _("The headings are in rows %s, which were joined.") % numbers
    elif top.start:
        yield _("The headings are in row %s.") % numbers
    if above := [
        f"{it.number} “{' '.join(' '.join(it.cells).split())[:60]}”" for it in rows[: top.start]
    ]:
        yield _("Rows above the table were left out: %s.") % listed(above)


def _below(sheet: Sheet, top: range, limits: Limits, *, is_told: bool) -> Table:
    heads, rows = sheet.rows[top.start : top.stop], sheet.rows[top.stop :]
    headings = names_in(heads, sheet.merges)
    if sheet.is_ragged:
        width = max(len(it.cells) for it in [*heads, *rows])
    else:
        width = _width_of_csv(len(headings), rows, is_told=is_told or not heads)
    if width * len(rows) > 2 * limits.cells:  # many short rows under many headings
        raise limits.passed()
    table = Table(headings + [""] * (width - len(headings)), [], [])
    again, repeated = [_padded(it, width) for it in heads], []
    for row in rows:
        if (cells := _padded(row, width)) in again:
            repeated.append(row.number)
        else:
            table.rows.append(cells)
            table.numbers.append(row.number)
    if empty := sum(b.number - a.number - 1 for a, b in pairwise(heads[-1:] + rows)):
        table.notes.append(_("Rows with nothing to read were removed: %d in all.") % empty)
    if repeated:
        table.notes.append(_("Rows that repeat the headings were removed: %s.") % spans(repeated))
    return table


def _width_of_csv(named: int, rows: list[Row], *, is_told: bool) -> int:
    """Where every row is longer than the headings, headings may be missing."""
    sample = rows[:ROWS_SAMPLED]
    usual = max(
        Counter(len(it.cells) for it in sample).items(), key=lambda it: it[1], default=(0,)
    )[0]
    if is_told or usual <= named:
        return max(named, usual)
    if all(len(it.cells) == usual for it in sample) and any(it.at(named) for it in sample):
        message = _(
            "Row %d has more cells than there are headings. Is a comma unquoted? "
            "If the last headings are only missing, set header_row."
        )
        raise ambiguous(message % next(it.number for it in sample if it.at(named)))
    return named


def _padded(row: Row, width: int) -> list[str]:
    if len(row.cells) == width:
        return row.cells
    if any(map(str.strip, row.cells[width:])):
        message = _("Row %d has more cells than there are headings. Is a comma unquoted?")
        raise unreadable(message % row.number)
    return row.cells[:width] + [""] * (width - len(row.cells))


def _count_merged_amounts_once(table: Table, sheet: Sheet) -> None:
    """A merged date or name is each row's. A merged amount in each row would be added twice."""
    filled, shared = set[int](), set[int]()
    for merge in sheet.merges:
        first, last = (bisect_left(table.numbers, it) for it in (merge.rows.start, merge.rows.stop))
        if last - first < 2 or (at := merge.columns.start) >= len(table.headings):
            continue
        value = table.rows[first][at]
        is_an_amount = amount_of(value) or seconds_in(value) is not None
        if is_an_amount and may_be_summed(table.headings[at]):
            shared.add(at)
            table.sharing.update(table.numbers[first:last])
            for row in table.rows[first + 1 : last]:
                row[at] = ""
        elif value:
            filled.add(at)
    sentences = (
        (_("A merged cell's value was put in each of its rows, in: %s."), filled),
        (_("A merged amount was kept in its first row only, in: %s."), shared),
    )
    table.notes += [
        sentence % listed([table.headings[at] or str(at + 1) for at in sorted(columns)])
        for sentence, columns in sentences
        if columns
    ]


def _drop_blank_columns(table: Table) -> None:
    used = [
        at
        for at, name in enumerate(table.headings)
        if name or any(map(str.strip, table.column(at)))
    ]
    if len(used) < len(table.headings):
        table.headings = [table.headings[at] for at in used]
        table.rows = [[row[at] for at in used] for row in table.rows]


def _name_columns(table: Table, *, says_so: bool) -> None:
    """A preview and JSON are keyed by heading, so two of one name would lose a column."""
    taken, seen = set(table.headings), Counter[str]()
    for at, heading in enumerate(table.headings):
        seen[heading] += 1
        if not heading or seen[heading] > 1:
            name = f"{heading or 'column'}_{at + 1}"
            while name in taken:
                name += "_"
            taken.add(name)
            table.headings[at] = name
            if says_so:
                words = {"at": at + 1, "name": name}
                table.notes.append(_("Column %(at)d is now headed %(name)s.") % words)


def _on_rounded_ids(table: Table) -> Iterator[str]:
    for at, heading in enumerate(table.headings):
        if found := next(
            (it for it in table.column(at) if "+" in it and ROUNDED_ID.fullmatch(it)), None
        ):
            yield _(
                "%(heading)s holds %(value)s. If that is an id, a spreadsheet has rounded it: "
                "export it again as text."
            ) % {"heading": heading, "value": found}


def _from_json(text: str) -> Table:
    try:
        records = jsontext.loads(text)
    except ValueError as error:
        raise unreadable(_("This is not valid JSON: %s.") % error) from None
    notes = []
    if isinstance(records, dict):  # such as {"count": 2, "orders": [...]}
        lists = [name for name, it in records.items() if _are_records(it)]
        if len(lists) == 1 and (others := [it[:30] for it in records if it not in lists]):
            notes.append(_("Keys beside the list were left out: %s.") % listed(others))
        records = records[lists[0]] if len(lists) == 1 else None if lists else [records]
    if not _are_records(records):
        raise unreadable(_("The JSON must hold one list of objects."))
    headings = list(dict.fromkeys(name for record in records for name in record))
    if len(records) > LIMITS.rows or len(records) * len(headings) > LIMITS.cells:
        raise LIMITS.passed()
    rows = [[_cell(record.get(name)) for name in headings] for record in records]
    return Table(_storable(headings), rows, [*range(1, len(rows) + 1)], _storable(notes), records)


def _are_records(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(it, dict) for it in value)


def _storable(texts: Iterable[str]) -> list[str]:
    return [*map(jsontext.storable, texts)]


def _cell(value: Any) -> str:
    return "" if value is None else jsontext.storable(jsontext.as_text(value))
