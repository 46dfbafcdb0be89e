"""An Excel sheet is read as a person sees it, and what they would not see is said."""

import io
from datetime import date, time, timedelta

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font

from countersign.errors import Refused
from skills.builtin.data.cleaner import clean
from skills.builtin.data.formats import as_file
from skills.builtin.data.tables import read_table
from skills.files.sources import Source
from tests.support.tables import rewritten, workbook

ORDERS = [["Item", "Qty", "Amount"], ["Plug", 1, 40], ["Lamp", 2, 15], ["Fuse", 3, 7]]


def read(data, **arguments):
    return read_table(Source("t.xlsx", data), **arguments)


def said(table):
    return " ".join(table.notes)


SHOWN = [
    (0.075, "0.0%", "7.5%"),
    (0.07256, "0%", "7.256%"),
    (-0.5, "0.00%;[Red]-0.00%", "-50.00%"),
    (5, '0"%"', "5%"),
    (1234.5, '"€"#,##0.00', "€1234.50"),
    (1234.567, "#,##0.00\\ [$€-407]", "1234.567€"),
    (-300, '"$"#,##0.00_);\\("$"#,##0.00\\)', "-$300.00"),
    (12, '_-"£"* #,##0.00_-;\\-"£"* #,##0.00_-;_-"£"* "-"??_-;_-@_-', "£12.00"),
    (89, '_ "￥"* #,##0.00_ ;_ "￥"* \\-#,##0.00_ ', "¥89.00"),
    (89, "[$¥-804]#,##0", "¥89"),
    (15000, "[$¥-411]#,##0", "JP¥15000"),
    (5, "[$$-409]0", "$5"),
    (5, "[$$-en-AU]0", "AU$5"),
    (5, "[$HK$-C04]0", "HK$5"),
    (5, "[$USD]\\ 0.00", "USD 5.00"),
    (5, '0.00"元"', "5.00元"),
    (5, 'General"元"', "5元"),
    (1.2, '0.0"万元"', "1.2万元"),
    (12000, '0\\.0,"万元"', "12000元"),
    (1200, '#,##0,"k"', "1200"),
    (5, '0" kg"', "5 kg"),
    (7, "00000", "00007"),
    (7, '"INV-"0000', "INV-0007"),
    (13800000000, "000-0000-0000", "138-0000-0000"),
    (1234.5, "#,##0", "1234.5"),
    (1234.5, "0.00E+00", "1234.5"),
    (0.1 + 0.2, "General", "0.3"),
    (timedelta(hours=37.5), "[h]:mm", "37:30"),
    (timedelta(hours=1, seconds=5), "[mm]:ss", "1:00:05"),
    (1.5625, "h:mm", "37:30"),
    (time(8, 30), "h:mm", "08:30:00"),
    (date(2026, 3, 2), 'yyyy"年"m"月"d"日"', "2026-03-02"),
]


def test_a_cell_keeps_its_digits_and_the_unit_that_its_format_shows():
    rows = [["Case", "Value"], *(["x", (value, code)] for value, code, _shown in SHOWN)]
    table = read(workbook(rows), header_row=1)
    assert table.column(1) == [shown for *_cell, shown in SHOWN]


def test_a_date_in_a_built_in_chinese_format_is_a_date():
    data = workbook([["入账", "金额"], [(46083, "0.00E+00"), 5]])
    assert read(rewritten(data, b'numFmtId="11"', b'numFmtId="31"')).rows == [["2026-03-02", "5"]]


def test_money_and_rates_are_written_back_as_numbers_that_show_their_units():
    rows = [["Rate", "Owed"], [(0.075, "0.0%"), (-12.5, '"€"0.00')], [(1, "0%"), (3, '0" USD"')]]
    written = as_file(table := read(workbook(rows)), "xlsx")
    assert [*openpyxl.load_workbook(io.BytesIO(written)).active.values][1] == (0.075, -12.5)
    assert read(written).rows == table.rows == [["7.5%", "-€12.50"], ["100%", "3 USD"]]
    assert "'" not in as_file(table, "csv").decode()


def test_a_merged_name_is_each_rows_and_a_merged_amount_is_only_the_firsts():
    rows = [
        ["Order", "Branch", "Item", "Freight"],
        *([1001, "North", "Cable", 9], [None, None, "Plug"]),
        *([1002, "South", "Cable", 8], [None, None, "Plug"]),
    ]
    table = read(workbook(rows, merged=[f"{it}{at}:{it}{at + 1}" for it in "ABD" for at in (2, 4)]))
    assert clean(table, ["dedupe"]) == []
    assert table.rows[2:] == [["1002", "South", "Cable", "8"], ["1002", "South", "Plug", ""]]
    assert "each of its rows, in: Order, Branch. A merged amount" in said(table)


def test_rows_that_differ_only_in_a_merged_amount_are_no_duplicates():
    rows = [["Item", "Paid"], ["Cable", 9], ["Plug"], ["Lamp", 8], ["Plug"]]
    assert clean(read(workbook(rows, merged=["B2:B3", "B4:B5"])), ["dedupe"]) == []


def test_a_merge_costs_nothing_for_the_empty_cells_that_it_covers():
    data = rewritten(workbook(ORDERS, merged=["D6:E6"]), b"D6:E6", b"D6:XFD1048576")
    assert len(read(data).rows) == 3


def test_a_formula_is_its_stored_value_or_else_is_named():
    data = workbook([["Qty", "Amount"], [2, "=A2*10"], [3, "=A3*10"]])
    for stored in (b"<v></v>", b"", b"<v>0</v>"):  # the last is XlsxWriter's
        table = read(rewritten(data, b"<v></v>", stored))
        assert table.column(1) == ["=A2*10", "=A3*10"]
        assert "no stored value: B2 (=A2*10), B3 (=A3*10)." in said(table)
    table = read(rewritten(data, b"<v></v>", b"<v>20</v>"))
    assert (table.column(1), table.notes) == (["20", "20"], [])
    by_excel = rewritten(rewritten(data, b"<v></v>", b"<v>0</v>"), b'fullCalcOnLoad="1"', b"")
    assert read(by_excel).column(1) == ["0", "0"]


def test_hidden_rows_and_columns_are_named_whether_kept_or_left_out():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True

    kept = read(data := workbook(ORDERS, change=hide))
    assert len(kept.rows) == 3
    assert "Hidden rows were kept: 3." in said(kept)
    assert "Hidden columns were kept: B." in said(kept)
    shown = read(data, leave_out=["hidden"])
    assert [shown.headings, *shown.rows] == [["Item", "Amount"], ["Plug", "40"], ["Fuse", "7"]]
    assert "Hidden rows were left out: 3. Hidden columns were left out: B." in said(shown)


def test_a_hidden_sheet_is_named_and_read_only_when_asked_for():
    def add(sheet):
        (other := sheet.parent.create_sheet("Old")).sheet_state = "hidden"
        other["A200"], other["A201"] = "Amount", 0

    data = workbook(ORDERS, change=add)
    assert read(data).notes == ["Hidden sheets were not read: Old."]
    assert read(data, sheet="Old").rows == [["0"]]
    with pytest.raises(Refused, match="Set sheet to one of: Sheet, Old"):
        read(data, sheet="New")


def test_struck_words_never_join_those_that_replace_them():
    def strike(sheet):
        sheet["B2"] = CellRichText(TextBlock(InlineFont(strike=True), "30"), "60")
        sheet["B4"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
        for cell in sheet[3]:
            cell.font = Font(strike=True)

    table = read(data := workbook(ORDERS, change=strike))
    assert table.column(1) == ["60", "2", "10^6"]
    assert "Struck-out cells were kept: A3, B3, C3." in said(table)
    assert "Struck-out words were left out of these cells: B2." in said(table)
    assert read(data, leave_out=["struck"]).column(0) == ["Plug", "Fuse"]


def test_errors_and_comments_are_mentioned():
    def change(sheet):
        sheet["C3"], sheet["C2"].comment = "#DIV/0!", Comment("Not paid", "Finance")

    assert read(workbook(ORDERS, change=change)).notes == [
        "These cells hold errors: C3.",
        "The sheet's comments, pictures and charts were not read.",
    ]
