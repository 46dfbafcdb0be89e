"""Writing a table in which no cell becomes a formula."""

import io
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Formatted(NamedTuple):
    """A number that Excel shows with its currency or unit, and can still add up."""

    value: Decimal
    code: str


def as_workbook(rows: Iterable[Sequence[Any]]) -> bytes:
    import openpyxl  # slow to import, and many processes never need it
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if isinstance(value, Formatted):
            number = WriteOnlyCell(sheet, float(value.value))
            number.number_format = value.code
            return number
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value))
        text.data_type = "s"
        return text

    for row in rows:
        sheet.append([None if value == "" else cell(value) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
