"""A CSV file or an Excel workbook as rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from countersign.charsets import text_of
from countersign.messages import gettext as _
from skills.files.tables.sheets import Limits, Row, Sheet, unreadable

DELIMITERS = ",\t;|"
LINES_SAMPLED, SAMPLED = 100, 100_000  # the second in characters
ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
EXCEL_HINT = re.compile(r"sep=(.)\r?\n", re.IGNORECASE)
FENCE = re.compile(r"```\w*\r?\n")
NO_TABLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%PDF-|<(?:!doctype|\?xml|html|table|meta)\b)", re.I)
KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports keep Excel from rounding an id


def read_sheet(
    data: bytes,
    limits: Limits,
    *,
    sheet: str = "",
    encoding: str = "",
    leave_out: Collection[str] = (),
) -> Sheet:
    """Read a table. Its format is detected from its content, not its name."""
    if data.startswith(OLD_OFFICE):
        raise unreadable(
            _("This is an old .xls file, or has a password. Save it as .xlsx, with none.")
        )
    if data.startswith(ZIP):
        from skills.files.tables.workbooks import read_workbook  # slow, and often never needed

        return read_workbook(data, limits, sheet, leave_out)
    if NO_TABLE.match(data):
        raise unreadable(_("This is a web page, XML or a PDF. Save its table as .xlsx or CSV."))
    if data.count(b"\n") > 2 * limits.rows:
        raise limits.passed()
    return Sheet(list(_csv_rows(text_of(data, encoding), limits)))


def _csv_rows(text: str, limits: Limits) -> Iterator[Row]:
    if fence := FENCE.match(text):  # as it is copied from a chat
        text = text[fence.end() - 1 :].rstrip().removesuffix("```")
    if hint := EXCEL_HINT.match(text):
        text = text[hint.end() :]
    delimiter = hint[1] if hint else max(DELIMITERS, key=lambda it: _delimiter_score(text, it))
    number, count, has_guards = 0, 0, '="' in text
    try:
        for number, cells in enumerate(_reader(text, delimiter, strict=True), 1):
            limits.check(number, len(cells), count := count + len(cells))
            if has_guards:
                cells = [it[1] if (it := KEPT_AS_TEXT.fullmatch(cell)) else cell for cell in cells]
            if any(map(str.strip, cells)):
                yield Row(number, cells)
    except csv.Error:
        message = _("Row %d has a quotation mark that is not closed, or a cell that is too long.")
        raise unreadable(message % (number + 1)) from None


def _reader(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    is_typed = re.search(f'{re.escape(delimiter)} +"(?!")', text[:SAMPLED]) is not None  # a, "b, c"
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=is_typed)


def _delimiter_score(text: str, delimiter: str) -> tuple[int, int]:
    """Score a delimiter by the commonest row width that it gives: (rows of that width, width)."""
    sample = _reader(text[:SAMPLED], delimiter, strict=False)
    widths = Counter(len(row) for row in islice(sample, LINES_SAMPLED) if any(row))
    rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 0))
    return (rows, width) if width > 1 else (0, 0)
