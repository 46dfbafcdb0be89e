"""Streaming a table as CSV or as an Excel workbook, with numbers as numbers and text as text.

openpyxl gives out a workbook only once it is whole, so the few parts of one are written here.
"""

import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from countersign import jsontext

Cell = str | int | Decimal | datetime | None
Chunks = Iterable[Iterable[Sequence[Cell]]]  # of rows

MOST_ROWS = 1_000_000  # a sheet holds 2 ** 20
MOST_DIGITS = 15  # that Excel keeps of a number
LONGEST_CELL = 32_700  # UTF-16 units. Excel spills a longer cell into rows of its own.
MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?)"
)
# What a spreadsheet would work out, or take for a number, a date or a truth value.
NOT_JUST_TEXT = re.compile(
    r"[=+\-@'\s].*|[\d\s.,:/%()¥$€£年月日]+(e[-+]?\d+)?|[\d\s:-]+|true|false"
    rf"|(?=.*\d)[\d\s./-]*{MONTH}[\d\s.,:/-]*|\d[\d\s.:/-]*[ap]m",
    re.I | re.S,
)
# What XML cannot hold, and what Excel would take for its way of spelling those.
NEEDS_SPELLING = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
DAY_ZERO = datetime.fromisoformat("1899-12-30")

SCHEMAS = "http://schemas.openxmlformats.org"
MAIN, RELATED = f"{SCHEMAS}/spreadsheetml/2006/main", f"{SCHEMAS}/officeDocument/2006/relationships"
TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
XLSX = f"{TYPE}.sheet"
HEADING, TIME, WHOLE, CENTS = 1, 2, 3, 4  # places in `cellXfs`
STYLES = f"""<styleSheet xmlns="{MAIN}">
<numFmts count="1"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts>
<fonts count="2"><font><sz val="11"/></font><font><b/><sz val="11"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>
<cellXfs count="5"><xf/><xf fontId="1" applyFont="1"/><xf numFmtId="164" applyNumberFormat="1"/>
<xf numFmtId="1" applyNumberFormat="1"/><xf numFmtId="2" applyNumberFormat="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""
SHEET = f"""<worksheet xmlns="{MAIN}"><sheetViews><sheetView workbookViewId="0">
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>
<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData>"""


def as_csv(chunks: Chunks) -> Iterator[bytes]:
    yield "\N{BYTE ORDER MARK}".encode()  # without the mark, Excel garbles Chinese
    for rows in chunks:
        yield "".join(",".join(map(_csv_cell, row)) + "\r\n" for row in rows).encode()


def as_workbook(sheets: dict[str, Chunks]) -> Iterator[bytes]:
    """By name. The first row of each is its heading."""
    numbers = range(1, len(sheets) + 1)
    parts = {f"worksheets/sheet{it}.xml": "worksheet" for it in numbers} | {"styles.xml": "styles"}
    types = "".join(
        f'<Override PartName="/xl/{name}" ContentType="{TYPE}.{kind}+xml"/>'
        for name, kind in (parts | {"workbook.xml": "sheet.main"}).items()
    )
    listed = "".join(
        f'<sheet name={quoteattr(name)} sheetId="{it}" r:id="rId{it}"/>'
        for it, name in zip(numbers, sheets, strict=True)
    )
    fixed = {
        "[Content_Types].xml": (
            f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
            f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>'
        ),
        "_rels/.rels": _relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": (
            f'<workbook xmlns="{MAIN}" xmlns:r="{RELATED}"><bookViews><workbookView/></bookViews>'
            f"<sheets>{listed}</sheets></workbook>"
        ),
        "xl/_rels/workbook.xml.rels": _relationships(parts),
        "xl/styles.xml": STYLES,
    }
    files: list[tuple[str, Iterable[bytes]]] = [(name, [it.encode()]) for name, it in fixed.items()]
    files += [(f"xl/{name}", _sheet(it)) for name, it in zip(parts, sheets.values(), strict=False)]
    return as_zip(files)


def as_zip(
    files: Iterable[tuple[str, Iterable[bytes]]], *, is_large: bool = False
) -> Iterator[bytes]:
    """Each file is read only when its turn comes. Excel is wary of the headers for a large one."""
    written = _Written()
    with zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, pieces in files:
            with archive.open(name, "w", force_zip64=is_large) as file:
                for piece in pieces:
                    file.write(piece)
                    yield written.take()
    yield written.take()


class _Written(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(piece)

    def take(self) -> bytes:
        taken, self._pieces = b"".join(self._pieces), []
        return taken


def _relationships(kinds: dict[str, str]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{RELATED}/{kind}" Target="{name}"/>'
        for number, (name, kind) in enumerate(kinds.items(), start=1)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def _sheet(chunks: Chunks) -> Iterator[bytes]:
    yield SHEET.encode()
    count = 0
    for rows in chunks:
        lines = []
        for row in rows:
            count += 1
            cells = "".join(_excel_cell(it, is_heading=count == 1) for it in row)
            lines.append(f'<row r="{count}">{cells}</row>')
        yield "".join(lines).encode()
    yield b"</sheetData></worksheet>"


def _excel_cell(value: Cell, *, is_heading: bool) -> str:
    if isinstance(value, datetime):
        days = (value.replace(tzinfo=None, microsecond=0) - DAY_ZERO) / timedelta(days=1)
        return f'<c s="{TIME}"><v>{days}</v></c>'
    if isinstance(value, int | Decimal) and _fits_excel(value):
        digits = jsontext.as_text(value)
        style = {0: WHOLE, 2: CENTS}.get(len(digits.partition(".")[2]), 0)
        return f'<c s="{style}"><v>{digits}</v></c>'
    if value is None or value == "":
        return "<c/>"
    text = NEEDS_SPELLING.sub(lambda it: f"_x{ord(it[0]):04X}_", _text(value))
    style = HEADING if is_heading else 0
    return f'<c s="{style}" t="inlineStr"><is><t xml:space="preserve">{escape(text)}</t></is></c>'


def _csv_cell(value: Cell) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, int | Decimal) and _fits_excel(value):
        return jsontext.as_text(value)
    if not (text := "" if value is None else _text(value)):
        return ""
    guard = "'" if NOT_JUST_TEXT.fullmatch(unicodedata.normalize("NFKC", text)) else ""
    return '"' + guard + text.replace('"', '""') + '"'


def _fits_excel(number: int | Decimal) -> bool:
    digits = jsontext.as_key(number).lstrip("-").replace(".", "")
    return len(digits.lstrip("0")) <= MOST_DIGITS and len(digits) <= 2 * MOST_DIGITS


def _text(value: str | int | Decimal) -> str:
    text = jsontext.storable(jsontext.as_text(value))
    if len(units := text.encode("utf-16-le")) <= 2 * LONGEST_CELL:
        return text
    start = units[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore")
    return f"{start}… [cut: {len(text)} characters in all]"
