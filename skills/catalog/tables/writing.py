"""Writing a table in which no cell becomes a formula."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def as_workbook(rows: Iterable[Sequence[Any]]) -> bytes:
    import openpyxl  # slow to import, and many processes never need it
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value))
        text.data_type = "s"
        return text

    for row in rows:
        sheet.append([None if value == "" else cell(value) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
