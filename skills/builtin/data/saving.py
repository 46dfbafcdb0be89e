"""A table as a new file, in which no cell is a formula and no id loses a digit."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext
from skills.builtin.data.tables import Table, check_fits_excel
from skills.builtin.jobs import Source, counted
from skills.catalog.tables.reading import ZIP, unreadable
from skills.catalog.tables.writing import as_workbook

# Not one with a leading zero, nor as long as a phone number: those are ids.
QUANTITY = re.compile(r"-?(?:0|[1-9][0-9]{0,9})(?:\.[0-9]{1,5})?")
FORMULA = re.compile(r"\s*[=+@＝＋＠]|\s*[-－](?![0-9]+(?:[.,][0-9]+)*$|$)|[\t\r]")
LONGEST_IN_EXCEL = 32_767  # characters


def format_of(source: Source) -> str:
    if source.data.startswith(ZIP):
        return "xlsx"
    return "json" if source.name.lower().endswith(".json") else "csv"


def as_file(table: Table, format: str) -> bytes:
    if format == "csv":
        return _as_csv(table)
    if format == "json":
        records = table.records or [
            dict(zip(table.headings, row, strict=True)) for row in _typed(table)
        ]
        return jsontext.dumps(records, indent=1).encode()
    check_fits_excel(table)
    if any(len(cell) > LONGEST_IN_EXCEL for row in table.rows for cell in row):
        raise unreadable(
            _("A cell is longer than the %d characters that Excel holds.") % LONGEST_IN_EXCEL
        )
    return as_workbook(chain([table.headings], _typed(table)))


def _as_csv(table: Table) -> bytes:
    # With the byte-order mark, as Excel garbles Chinese without it.
    text = io.TextIOWrapper(file := io.BytesIO(), "utf-8-sig", newline="")
    writer, guarded = csv.writer(text), 0
    for row in chain([table.headings], table.rows):
        if count := sum(map(bool, map(FORMULA.match, row))):
            guarded += count
            row = [f"'{cell}" if FORMULA.match(cell) else cell for cell in row]
        writer.writerow(row)
    text.flush()
    table.notes += counted({_("Would-be formulas given a leading apostrophe: %d."): guarded})
    return file.getvalue()


def _typed(table: Table) -> Iterator[list[Any]]:
    """A column becomes numbers only if all of it is, and was not text in JSON."""
    quoted = {
        name for it in table.records or () for name, value in it.items() if isinstance(value, str)
    }
    is_number = [
        name not in quoted and all(QUANTITY.fullmatch(cell) for cell in table.column(at) if cell)
        for at, name in enumerate(table.headings)
    ]
    for row in table.rows:
        yield [
            json.loads(cell or "null") if it else cell
            for cell, it in zip(row, is_number, strict=True)
        ]
