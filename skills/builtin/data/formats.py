"""A table as a new file, in which no cell is a formula and no id loses a digit."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

from countersign import jsontext
from countersign.amounts import amount_of, joined, seconds_in
from countersign.messages import gettext as _
from skills.builtin.data.tables import LIMITS_OF_EXCEL, Table
from skills.files.sources import counted
from skills.files.tables.sheets import unreadable
from skills.files.tables.writer import Formatted, as_workbook

# Not one with a leading zero, nor as long as a phone number: those are ids.
QUANTITY = re.compile(r"-?(?:0|[1-9][0-9]{0,9})(?:\.[0-9]{1,5})?")
FORMULA = re.compile(r"\s*[=+@＝＋＠\-－]|[\t\r]")
LONGEST_IN_EXCEL = 32_767  # characters


def as_file(table: Table, format: str) -> bytes:
    if format == "csv":
        return _as_csv(table)
    if format == "json":
        records = table.records or [
            dict(zip(table.headings, row, strict=True)) for row in _typed(table, _number)
        ]
        return jsontext.dumps(records, indent=1).encode()
    if len(table.rows) * len(table.headings) > LIMITS_OF_EXCEL.cells:
        raise LIMITS_OF_EXCEL.passed()
    if any(len(cell) > LONGEST_IN_EXCEL for row in table.rows for cell in row):
        raise unreadable(
            _("A cell is longer than the %d characters that Excel holds.") % LONGEST_IN_EXCEL
        )
    return as_workbook(chain([table.headings], _typed(table, _number_in_excel)))


def _as_csv(table: Table) -> bytes:
    # With the byte-order mark, as Excel garbles Chinese without it.
    text = io.TextIOWrapper(file := io.BytesIO(), "utf-8-sig", newline="")
    writer, guarded = csv.writer(text), 0
    for row in chain([table.headings], table.rows):
        if any(map(FORMULA.match, row)):
            guarded += sum(map(_would_be_a_formula, row))
            row = [f"'{cell}" if _would_be_a_formula(cell) else cell for cell in row]
        writer.writerow(row)
    text.flush()
    table.notes += counted({_("Would-be formulas given a leading apostrophe: %d."): guarded})
    return file.getvalue()


def _would_be_a_formula(cell: str) -> bool:
    if not FORMULA.match(cell) or cell == "-":
        return False
    amount = amount_of(cell)
    is_negative = amount and amount.sign == "-" and not re.search("[A-DF-Za-z]", cell)
    return not is_negative and seconds_in(cell) is None


def _typed(table: Table, number_in: Callable[[str], Any]) -> Iterator[list[Any]]:
    """A column becomes numbers only if all of it is, and was not text in JSON."""
    quoted = {
        name for it in table.records or () for name, value in it.items() if isinstance(value, str)
    }
    is_number = [
        name not in quoted and all(number_in(it) is not None for it in table.column(at) if it)
        for at, name in enumerate(table.headings)
    ]
    for row in table.rows:
        yield [number_in(cell) if it else cell for cell, it in zip(row, is_number, strict=True)]


def _number(cell: str) -> Decimal | None:
    return Decimal(cell) if QUANTITY.fullmatch(cell) else None


def _number_in_excel(cell: str) -> Decimal | Formatted | None:
    """Only what reads back exactly as it is written here."""
    if (number := _number(cell)) is not None:
        return number
    if not (amount := amount_of(cell)) or not amount.unit or amount.marks[0] != "point":
        return None
    if amount.with_unit("point") != cell or (number := _number(amount.plain("point"))) is None:
        return None
    digits = re.sub(r"\d", "0", f"0{''.join(amount.digits.partition('.')[1:])}")
    if amount.unit == "%":
        return Formatted(number / 100, f"{digits}%")
    before, after = joined(amount.before, "\0", amount.after).split("\0")
    return Formatted(number, f'"{before}"{digits}"{after}"'.replace('""', ""))
