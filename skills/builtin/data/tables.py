"""A file as one table: a heading for each column, and rows of text."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext
from skills.builtin.jobs import Source, counted
from skills.catalog.tables.reading import ZIP, Row, rows_of, text_of, unreadable

MOST_ROWS, MOST_CELLS, MOST_CELLS_IN_EXCEL = 500_000, 3_000_000, 500_000
ROWS_SAMPLED = 30
A_VALUE = re.compile(r"[-+¥$]?[\d.,/: -]+")
ROUNDED_ID = re.compile(r"\d\.\d+[Ee]\+1[1-9]")
TOTAL = re.compile(r"(?:grand |sub)?total:?|[合总小]计：?", re.IGNORECASE)

# A table is held whole in memory, and threads would not work on two any faster.
ONE_AT_A_TIME = threading.Lock()


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)  # on what reading it took
    records: list[dict[str, Any]] | None = None  # as they were, if it was JSON

    def column(self, at: int) -> list[str]:
        return [row[at] for row in self.rows]


def read_table(source: Source, *, sheet: str = "", header_row: int = 0) -> Table:
    is_excel = source.data.startswith(ZIP)
    if not is_excel and source.name.lower().endswith(".json"):
        return _from_json(source.data)
    if not is_excel and source.data.count(b"\n") > 2 * MOST_ROWS:
        raise _too_large(MOST_CELLS)
    rows = _within_limits(
        rows_of(source.data, sheet=sheet), MOST_CELLS_IN_EXCEL if is_excel else MOST_CELLS
    )
    filled = (row for row in rows if any(map(str.strip, row.cells)))
    sample = list(islice((it for it in filled if it.number >= header_row), ROWS_SAMPLED))
    if not sample:
        raise unreadable(_("The file holds no table."))
    header = sample[0] if header_row else _header_among(sample)
    table = _with_rows(header, chain(sample[sample.index(header) + 1 :], filled))
    if sample[0] != header:
        table.notes.insert(
            0, _("The headings are in row %d; what is above was left out.") % header.number
        )
    _drop_blank_columns(table)
    _name_columns(table)
    table.notes += _warnings(table)
    return table


def check_fits_excel(table: Table) -> None:
    if len(table.rows) * len(table.headings) > MOST_CELLS_IN_EXCEL:
        raise _too_large(MOST_CELLS_IN_EXCEL)


def _too_large(cells: int) -> Exception:
    message = _("A table may have at most %(rows)d rows and, in this format, %(cells)d cells.")
    return unreadable(message % {"rows": MOST_ROWS, "cells": cells})


def _within_limits(rows: Iterator[Row], most_cells: int) -> Iterator[Row]:
    cells = 0
    for row in rows:
        cells += len(row.cells)
        if cells > most_cells or row.number > MOST_ROWS + ROWS_SAMPLED:
            raise _too_large(most_cells)
        yield row


def _header_among(sample: list[Row]) -> Row:
    """The first row that is as full as any. A title, or a date of export, fills fewer cells."""
    filled = [[cell for cell in map(str.strip, row.cells) if cell] for row in sample]
    width = max(map(len, filled))
    for at, cells in enumerate(filled):
        following = filled[at + 1] if at + 1 < len(filled) else []
        # A heading may be missing, as above an index. Then what follows is plainly data.
        is_before_data = len(following) <= len(cells) or any(map(A_VALUE.fullmatch, following))
        if len(cells) == width or (len(cells) > max(width / 2, 1) and is_before_data):
            return sample[at]
    raise AssertionError("some row is the fullest")


def _with_rows(header: Row, rows: Iterator[Row]) -> Table:
    headings, kept = [cell.strip() for cell in header.cells], []
    width, last, repeated = len(headings), header.number, 0
    for last, cells in rows:
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                message = _("Row %d has more cells than there are headings. Is a comma unquoted?")
                raise unreadable(message % last)
            cells = cells[:width] + [""] * (width - len(cells))
        if cells == header.cells:
            repeated += 1
        else:
            kept.append(cells)
    empty = last - header.number - len(kept) - repeated
    counts = {_("Empty rows removed: %d."): empty, _("Repeated headings removed: %d."): repeated}
    return Table(headings, kept, counted(counts))


def _drop_blank_columns(table: Table) -> None:
    used = [
        at
        for at, name in enumerate(table.headings)
        if name or any(map(str.strip, table.column(at)))
    ]
    if len(used) < len(table.headings):
        table.headings = [table.headings[at] for at in used]
        table.rows = [[row[at] for at in used] for row in table.rows]


def _name_columns(table: Table) -> None:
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
            table.notes.append(
                _("Column %(at)d is now headed %(name)s.") % {"at": at + 1, "name": name}
            )


def is_a_total(row: list[str]) -> bool:
    return any(TOTAL.fullmatch(cell.strip()) for cell in row[:2])


def _warnings(table: Table) -> Iterator[str]:
    if any(map(is_a_total, table.rows[-1:])):
        yield _("The last row holds totals, which were not worked out again.")
    for at, heading in enumerate(table.headings):
        if found := next(
            (it for it in table.column(at) if "+" in it and ROUNDED_ID.fullmatch(it)), None
        ):
            yield _(
                "%(heading)s holds %(value)s. If that is an id, a spreadsheet has rounded it: "
                "export it again as text."
            ) % {"heading": heading, "value": found}


def _from_json(data: bytes) -> Table:
    try:
        records = jsontext.loads(text_of(data))
    except ValueError as error:
        raise unreadable(_("This is not valid JSON: %s.") % error) from None
    if isinstance(records, dict):  # such as {"count": 2, "orders": [...]}
        lists = [
            it for it in records.values() if isinstance(it, list) and it and isinstance(it[0], dict)
        ]
        records = lists[0] if len(lists) == 1 else None if lists else [records]
    if not (records and isinstance(records, list) and all(isinstance(it, dict) for it in records)):
        raise unreadable(_("The JSON must hold one list of objects."))
    headings = list(dict.fromkeys(name for record in records for name in record))
    if len(records) > MOST_ROWS or len(records) * len(headings) > MOST_CELLS:
        raise _too_large(MOST_CELLS)
    rows = [[_cell(record.get(name)) for name in headings] for record in records]
    return Table([*map(jsontext.storable, headings)], rows, records=records)


def _cell(value: Any) -> str:
    return "" if value is None else jsontext.storable(jsontext.as_text(value))
