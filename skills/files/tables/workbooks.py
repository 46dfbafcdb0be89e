"""One sheet of an Excel workbook, as a person sees it.

openpyxl streams the values and their formats. Streaming, it skips what is merged, hidden or
a formula, and loading a workbook whole takes memory for every cell that a merge covers. So the
sheet's layout is read here, in a pass of its own.
"""

import warnings
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import MAX_ROW, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.files.sources import Timed, check_unpacked_size
from skills.files.tables.formats import EASTERN_DATES, text_of_value
from skills.files.tables.sheets import (
    MOST_COLUMNS,
    Limits,
    Merge,
    Row,
    Sheet,
    ambiguous,
    listed,
    spans,
    unreadable,
)

MOST_ELEMENTS = 3_000_000  # of XML, in a workbook
MOST_CELLS_SPANNED = 20_000_000  # the empty ones before a row's last included
MAIN = f"{{{SHEET_MAIN_NS}}}"
YES = ("1", "true")
RAISED = {"superscript": "^", "subscript": "_"}

Place = tuple[int, int]  # a row's number, and a column from 0


def read_workbook(data: bytes, limits: Limits, name: str, leave_out: Collection[str]) -> Sheet:
    try:
        check_unpacked_size(data, most_elements=MOST_ELEMENTS)
        reader = ExcelReader(
            Timed(data), read_only=True, data_only=True, keep_links=False, rich_text=True
        )
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            reader.read()
        worksheet, notes = _chosen(reader.wb, name)
        values = _Values(worksheet, _layout_of(reader, worksheet.title, limits), leave_out)
        rows = values.rows(limits)
    except Refused:
        raise
    except Exception:  # a damaged workbook fails in many ways, some only as its rows are read
        raise unreadable(_("This is not an Excel workbook, or it is damaged.")) from None
    return Sheet(
        rows, values.layout.merges, [*notes, *values.notes()], values.on_formulas(), is_ragged=True
    )


def _chosen(book: Any, name: str) -> tuple[Any, list[str]]:
    sheets = {it.title: it for it in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # which some programs state wrongly
    if name in sheets:
        return sheets[name], []
    filled = [title for title, it in sheets.items() if _holds_anything(it)]
    shown = [it for it in filled if sheets[it].sheet_state == "visible"]
    hidden = [it for it in filled if it not in shown]
    if not filled:
        raise unreadable(_("The file holds no table."))
    if name or len(shown) != 1:
        message = _("Say which sheet to read, or keep only one. Set sheet to one of: %s.")
        raise ambiguous(message % listed(shown + hidden))
    notes = [_("Hidden sheets were not read: %s.") % listed(hidden)] if hidden else []
    return sheets[shown[0]], notes


def _holds_anything(sheet: Any) -> bool:
    return any(row.count(None) < len(row) for row in islice(sheet.values, MAX_ROW))


@dataclass
class _Layout:
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    unworked: dict[Place, str] = field(default_factory=dict)  # formulas with no stored value
    zeros: dict[Place, str] = field(default_factory=dict)  # formulas whose stored value is 0
    worked_columns: set[int] = field(default_factory=set)  # with any other stored value
    styled: dict[Place, Any] = field(default_factory=dict)  # text in several fonts
    has_drawings: bool = False

    def read(self, source: IO[bytes], limits: Limits) -> None:
        number = count = 0
        for _event, element in iterparse(source):
            tag, is_hidden = element.tag.removeprefix(MAIN), element.get("hidden") in YES
            if tag == "row":
                number = int(float(element.get("r") or number + 1))
                if is_hidden or element.get("ht") == "0":
                    self.hidden_rows.add(number)
                if filled := self._read_cells(number, element):
                    limits.check(number, 0, count := count + filled)
                element.clear()
            elif tag == "col" and (is_hidden or element.get("width") == "0"):
                last = min(int(element.get("max")), MOST_COLUMNS)
                self.hidden_columns.update(range(max(int(element.get("min")), 1) - 1, last))
            elif tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                rows = range(top or 1, (bottom or MAX_ROW) + 1)
                self.merges.append(Merge(rows, range((left or 1) - 1, right or MOST_COLUMNS)))
            elif tag in ("drawing", "legacyDrawing"):
                self.has_drawings = True

    def _read_cells(self, number: int, row: Any) -> int:
        column, filled = -1, 0
        for cell in row:
            column = coordinate_to_tuple(name)[1] - 1 if (name := cell.get("r")) else column + 1
            filled += len(cell) > 0
            if (formula := cell.find(f"{MAIN}f")) is not None:
                stored = cell.findtext(f"{MAIN}v")
                if stored is None or (not stored and cell.get("t") != "str"):
                    self.unworked[number, column] = f"={formula.text or '…'}"
                elif stored == "0":
                    self.zeros[number, column] = f"={formula.text or '…'}"
                else:
                    self.worked_columns.add(column)
            elif (text := cell.find(f"{MAIN}is")) is not None and text.find(f"{MAIN}r") is not None:
                self.styled[number, column] = CellRichText.from_tree(text)
        return filled


def _layout_of(reader: ExcelReader, title: str, limits: Limits) -> _Layout:
    path = next(it.target for sheet, it in reader.parser.find_sheets() if sheet.name == title)
    layout = _Layout()
    with reader.archive.open(path) as source:
        layout.read(source, limits)
    # XlsxWriter stores 0 for every formula, and asks Excel to work them out as it opens the file.
    book = reader.archive.read(reader.parser.workbook_part_name)
    if b'fullCalcOnLoad="1"' in book:
        zeros = layout.zeros.items()
        layout.unworked |= {at: it for at, it in zeros if at[1] not in layout.worked_columns}
    return layout


class _Values:
    """The sheet's rows, and what a reader of them should be told."""

    def __init__(self, sheet: Any, layout: _Layout, leave_out: Collection[str]) -> None:
        self.sheet, self.layout, self.leave_out = sheet, layout, leave_out
        self.hidden_rows: list[int] = []
        self.hidden_columns: set[int] = set()
        self.struck: list[Place] = []
        self.partly_struck: list[Place] = []
        self.errors: list[Place] = []

    def rows(self, limits: Limits) -> list[Row]:
        rows, spanned, count = [], 0, 0
        for number, cells in enumerate(islice(self.sheet.iter_rows(), MAX_ROW), 1):
            if (spanned := spanned + len(cells)) > MOST_CELLS_SPANNED:
                message = _("The sheet spans more than %d cells. Delete its empty columns.")
                raise unreadable(message % MOST_CELLS_SPANNED)
            texts = [self._text((number, column), cell) for column, cell in enumerate(cells)]
            while texts and not texts[-1]:
                texts.pop()
            if any(map(str.strip, texts)):
                limits.check(number, len(texts), count := count + len(texts))
                rows.append(Row(number, texts))
        self._fill_merged(rows, limits)
        self._note_hidden(rows)
        return self._without_unwanted(rows) if self.leave_out else rows

    def _text(self, place: Place, cell: Any) -> str:
        if formula := self.layout.unworked.get(place):
            return formula
        if (value := self.layout.styled.get(place, cell.value)) is None:
            return ""
        if isinstance(value, CellRichText):
            return unescape(self._as_it_reads(place, value, cell))
        if cell.has_style and cell.font.strike:
            self.struck.append(place)
        if cell.data_type == "e":
            self.errors.append(place)
        if isinstance(value, str):
            return unescape(value) if "_x" in value else value
        if not cell.has_style:
            return text_of_value(value, "")
        if cell.style_array.numFmtId in EASTERN_DATES:
            return text_of_value(from_excel(value, self.sheet.parent.epoch), "y")
        return text_of_value(value, cell.number_format)

    def _as_it_reads(self, place: Place, parts: CellRichText, cell: Any) -> str:
        """Rich text without its struck-out words, which would run into those that replaced them."""
        fonts = [it.font if isinstance(it, TextBlock) else cell.font for it in parts]
        texts = [
            RAISED.get(font.vertAlign or "", "") + str(it)
            for it, font in zip(parts, fonts, strict=True)
        ]
        kept = [text for text, font in zip(texts, fonts, strict=True) if not font.strike]
        if not "".join(kept).strip():
            self.struck.append(place)
            return "".join(texts)
        if len(kept) < len(texts):
            self.partly_struck.append(place)
        return "".join(kept)

    def _fill_merged(self, rows: list[Row], limits: Limits) -> None:
        """Copy a merged cell's value into its first column, in each of its non-empty rows."""
        numbers, covered = [row.number for row in rows], 0
        for merge in self.layout.merges:
            first, last = (bisect_left(numbers, it) for it in (merge.rows.start, merge.rows.stop))
            left = merge.columns.start
            if (covered := covered + last - first) > limits.cells:  # merges that overlap
                raise limits.passed()
            if first == last or numbers[first] != merge.rows.start or not rows[first].at(left):
                continue
            for row in rows[first:last]:
                row.cells.extend([""] * (left + 1 - len(row.cells)))
                under = len(row.cells[left + 1 : merge.columns.stop])
                row.cells[left : left + 1 + under] = [rows[first].cells[left], *[""] * under]

    def _note_hidden(self, rows: list[Row]) -> None:
        self.hidden_rows = [row.number for row in rows if row.number in self.layout.hidden_rows]
        self.hidden_columns = {
            column for column in self.layout.hidden_columns if any(row.at(column) for row in rows)
        }

    def _without_unwanted(self, rows: list[Row]) -> list[Row]:
        struck = set(self.struck if "struck" in self.leave_out else ())
        drops_hidden = "hidden" in self.leave_out
        for number, cells in rows:
            for column in range(len(cells)):
                is_hidden = number in self.layout.hidden_rows or column in self.hidden_columns
                if (number, column) in struck or (is_hidden and drops_hidden):
                    cells[column] = ""
        return [row for row in rows if any(map(str.strip, row.cells))]

    def on_formulas(self) -> str:
        names = [f"{_name(at)} ({it[:40]})" for at, it in sorted(self.layout.unworked.items())]
        message = _(
            "These formulas have no stored value: %s. Open the file in Excel and save it again."
        )
        return message % listed(names) if names else ""

    def notes(self) -> Iterator[str]:
        if self.errors:
            yield _("These cells hold errors: %s.") % _names(self.errors)
        yield from self._on_hidden()
        if self.struck and "struck" in self.leave_out:
            yield _("Struck-out cells were left out: %s.") % _names(self.struck)
        elif self.struck:
            message = _("Struck-out cells were kept: %s. To drop them, put struck in leave_out.")
            yield message % _names(self.struck)
        if self.partly_struck:
            yield _("Struck-out words were left out of these cells: %s.") % _names(
                self.partly_struck
            )
        if self.layout.has_drawings:
            yield _("The sheet's comments, pictures and charts were not read.")

    def _on_hidden(self) -> Iterator[str]:
        rows = spans(self.hidden_rows)
        columns = listed([get_column_letter(it + 1) for it in sorted(self.hidden_columns)])
        if "hidden" in self.leave_out:
            said = _("Hidden rows were left out: %s."), _("Hidden columns were left out: %s.")
        else:
            said = (
                _("Hidden rows were kept: %s. To drop them, put hidden in leave_out."),
                _("Hidden columns were kept: %s. To drop them, put hidden in leave_out."),
            )
        yield from (it % names for it, names in zip(said, (rows, columns), strict=True) if names)


def _name(place: Place) -> str:
    return f"{get_column_letter(place[1] + 1)}{place[0]}"


def _names(places: list[Place]) -> str:
    return listed([*map(_name, places)])
