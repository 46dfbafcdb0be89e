"""A CSV file or an Excel workbook as rows of text."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

import chardet
from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from skills.catalog.unpacking import Timed, check_unpacked_size

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]
DELIMITERS = ",\t;|"
LINES_SAMPLED, SAMPLED = 100, 100_000  # the second in characters
MOST_COLUMNS = 500
MOST_ELEMENTS = 3_000_000  # of XML, in a workbook
MOST_CELLS_SPANNED = 20_000_000  # the empty ones before a row's last included
ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
EXCEL_HINT = re.compile(r"sep=(.)\r?\n", re.IGNORECASE)


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: list[str]


def unreadable(message: str) -> Refused:
    return Refused("unreadable_file", jsontext.storable(message))


def rows_of(data: bytes, *, sheet: str = "") -> Iterator[Row]:
    """Every row, the empty ones too. What a file holds decides how it is read, not its name."""
    if data.startswith(OLD_OFFICE):
        raise unreadable(
            _("This is an old .xls file, or has a password. Save it as .xlsx, with none.")
        )
    return _excel_rows(data, sheet) if data.startswith(ZIP) else _csv_rows(text_of(data))


def text_of(data: bytes) -> str:
    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) or 1)["encoding"]
    with suppress(UnicodeError):
        if found and "\0" not in (text := data.decode(found)):
            return text
    raise unreadable(_("This is not a text file. Save it as UTF-8."))


def _csv_rows(text: str) -> Iterator[Row]:
    if hint := EXCEL_HINT.match(text):
        text = text[hint.end() :]
    delimiter = hint[1] if hint else max(DELIMITERS, key=lambda it: _evenness(text, it))
    number = 0
    try:
        for number, cells in enumerate(_reader(text, delimiter, strict=True), 1):
            _check_width(number, len(cells))
            yield Row(number, cells)
    except csv.Error:
        message = _("Row %d has a quotation mark that is not closed, or a cell that is too long.")
        raise unreadable(message % (number + 1)) from None


def _reader(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    is_typed = re.search(f'{re.escape(delimiter)} +"(?!")', text[:SAMPLED]) is not None  # a, "b, c"
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=is_typed)


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows it splits into the same number of cells, if that is how most rows go."""
    sample = _reader(text[:SAMPLED], delimiter, strict=False)
    widths = Counter(len(row) for row in islice(sample, LINES_SAMPLED) if any(row))
    rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 0))
    return (rows, width) if width > 1 else (0, 0)


def _excel_rows(data: bytes, name: str) -> Iterator[Row]:
    import openpyxl  # slow to import, and many processes never need it

    try:
        check_unpacked_size(data, most_elements=MOST_ELEMENTS)
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            book = openpyxl.load_workbook(Timed(data), read_only=True, data_only=True)
        sheet, spanned = _chosen_sheet(book, name), 0
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if (spanned := spanned + len(cells)) > MOST_CELLS_SPANNED:
                message = _("The sheet spans more than %d cells. Delete its empty columns.")
                raise unreadable(message % MOST_CELLS_SPANNED)
            texts = ["" if cell.value is None else _text_of_cell(cell) for cell in cells]
            while texts and not texts[-1]:
                texts.pop()
            _check_width(number, len(texts))
            yield Row(number, texts)
    except Refused:
        raise
    except Exception:  # a damaged workbook fails in many ways, some only as its rows are read
        raise unreadable(_("This is not an Excel workbook, or it is damaged.")) from None


def _chosen_sheet(book: Any, name: str) -> Any:
    sheets = {it.title: it for it in book.worksheets if name or it.sheet_state == "visible"}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # which some programs state wrongly
    filled = [
        title for title, it in sheets.items() if any(map(any, islice(it.values, LINES_SAMPLED)))
    ]
    if name in sheets or (not name and len(filled) <= 1):
        return sheets[name or next(iter(filled or sheets))]
    raise unreadable(_("Say which sheet to read, or keep only one: %s.") % ", ".join(filled))


def _text_of_cell(cell: Any) -> str:
    """As Excel shows it, apart from dates, which are spelled one way."""
    match value := cell.value:
        case bool():
            return str(value).upper()
        case datetime():
            return (
                value.date().isoformat()
                if value.time() == time()
                else value.isoformat(" ", "seconds")
            )
        case date() | time():
            return value.isoformat()
        case float() if abs(value) >= 1e15:
            return f"{value:.14E}"  # Excel has kept only 15 digits, which zeros would hide
        case int() | float():
            digits = f"{Decimal(f'{value:.15g}' if isinstance(value, float) else value):f}"
            is_padded = re.fullmatch("0+", cell.number_format or "") and digits.isdecimal()
            return digits.zfill(len(cell.number_format)) if is_padded else digits
    return str(value)


def _check_width(number: int, width: int) -> None:
    if width > MOST_COLUMNS:
        words = {"row": number, "most": MOST_COLUMNS}
        raise unreadable(_("Row %(row)d has more than %(most)d columns.") % words)
