"""Tables as programs save them."""

import csv
import io
import zipfile

import openpyxl


def as_csv(rows, encoding="utf-8", delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(encoding)


def as_excel(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def workbook(rows, *, merged=(), change=lambda sheet: None):
    """One sheet. A cell given as a pair has that number format."""
    sheet = (book := openpyxl.Workbook()).active
    for number, row in enumerate(rows, 1):
        for column, it in enumerate(row, 1):
            value, code = it if isinstance(it, tuple) else (it, None)
            cell = sheet.cell(number, column, value)
            cell.number_format = code or cell.number_format
    for cells in merged:
        sheet.merge_cells(cells)
    change(sheet)
    book.save(file := io.BytesIO())
    return file.getvalue()


def rewritten(data, old, new):
    """The workbook with its XML changed, as another program would have written it."""
    with (
        zipfile.ZipFile(io.BytesIO(data)) as before,
        zipfile.ZipFile(file := io.BytesIO(), "w") as after,
    ):
        parts = {name: before.read(name) for name in before.namelist()}
        assert any(old in it for it in parts.values())
        for name, content in parts.items():
            after.writestr(name, content.replace(old, new))
    return file.getvalue()
