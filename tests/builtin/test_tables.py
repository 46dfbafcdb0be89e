"""Cleaning and converting tables as people really save them."""

import csv
import io
import json
import re
import threading
import zipfile
from datetime import date

import openpyxl
import pytest

from countersign.errors import Refused
from countersign.pools import Pool
from skills.builtin.data import tables
from skills.builtin.data.cleaner import clean
from skills.files import workload
from skills.files.sources import Source
from skills.files.tables.writer import as_workbook
from tests.support.instance import wait_for
from tests.support.tables import as_csv, as_excel

ID = "110101199003071234"
HEAD = ["编号", "姓名", "身份证", "金额", "日期"]
ROWS = [
    HEAD,
    ["007", " 甲　", ID, "1,200.50", "2026/1/5"],
    ["007", "甲", ID, "1200.50", "2026年1月5日"],
    ["010", "乙, 丙", f"{ID[:-1]}5", "¥８９", "Jan 7, 2026"],
    ["011", "丁", f"{ID[:-1]}X", "", "25/01/2026"],
]
CLEAN = [
    HEAD,
    ["007", "甲", ID, "1200.50", "2026-01-05"],
    ["010", "乙, 丙", f"{ID[:-1]}5", "89", "2026-01-07"],
    ["011", "丁", f"{ID[:-1]}X", "", "2026-01-25"],
]


def cleaned(data, order=None, **place):
    table = tables.read_table(Source("t.csv", data), **place)
    clean(table, ["dedupe", "strip", "standardize"], order=order)
    return table


def rows_in(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def cells_in(data):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(io.BytesIO(data)).active]


SAVED = {
    **{it: as_csv(ROWS, it) for it in ("utf-8", "utf-8-sig", "gb18030", "utf-16")},
    **{repr(it): as_csv(ROWS, delimiter=it) for it in ";\t|"},
    "a title": as_csv([["客户名单"], ["导出日期", "2026-02-01"], [], *ROWS], "gb18030", ";"),
    "empty rows": as_csv([[], *ROWS[:2], [], [""] * 5, [" "], *ROWS[2:], []]),
    "repeated headings": as_csv([*ROWS[:3], HEAD, *ROWS[3:]]),
    "blank columns": as_csv([["", *row, ""] for row in ROWS]),
    "excel": as_excel([["客户名单"], *ROWS[:4], [*ROWS[4][:4], date(2026, 1, 25)]]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_cleans_the_same_however_it_was_saved(how):
    table = cleaned(SAVED[how])
    assert [table.headings, *table.rows] == CLEAN


def test_the_cleaner_writes_a_new_file_and_says_what_it_did(office):
    upload = office.upload(data := as_csv(ROWS, "gb18030"), "名单.csv").json()["id"]
    result = office.call(
        "csv_cleaner", file=upload, rules=["dedupe", "fillna", "strip", "standardize"]
    )
    assert rows_in(office.made(result)) == [[cell or "N/A" for cell in row] for row in CLEAN]
    assert (result["data"]["cleaned_rows"], result["data"]["removed_duplicates"]) == (3, 1)
    assert result["data"]["preview"][0] == dict(zip(*CLEAN[:2], strict=True))
    assert (
        result["usage_notes"] == "1 duplicate removed. 4 dates rewritten. 2 numbers rewritten. "
        "1 cell trimmed. 1 empty cell filled. 金额 is in ¥, which was taken off its numbers. "
        "Rows removed, each with the row that it repeats: 3 (2)."
    )
    assert office.agent.get(f"files/{upload}").getvalue() == data


def test_only_the_rules_that_are_named_apply(office):
    assert rows_in(office.made(office.call("csv_cleaner", as_csv(ROWS), rules=["dedupe"]))) == ROWS


def test_a_date_that_could_be_two_is_named_until_its_order_is_given(office):
    data = b"day,n\n01/02/2026,1\n"
    refused = office.call("csv_cleaner", data)
    assert (refused["code"], refused["message"][:38]) == (
        "ambiguous",
        "In day, 01/02/2026 could be either of ",
    )
    assert (
        office.call("csv_cleaner", data, date_order="month_first")["data"]["preview"][0]["day"]
        == "2026-01-02"
    )


@pytest.mark.parametrize(
    ("column", "wanted", "note"),
    [
        (["1.200,50", "12,5"], ["1200.50", "12.5"], ""),
        (["1\xa0200,5", "12 310,75"], ["1200.5", "12310.75"], ""),
        (["$1,200.50", "(¥5)", "1.5E+03"], ["$1200.50", "-¥5", "1500"], ""),
        (["(1)", "(2)"], ["(1)", "(2)"], ""),
        (["2E5", "3E1"], ["2E5", "3E1"], ""),
        (["+86 138 0000 0000", "010"], ["+86 138 0000 0000", "010"], ""),
        (["46083", "46084"], ["46083", "46084"], ""),
        (["5", "合计"], ["5", "合计"], "The last row holds totals"),
        (["1,200", "3.5"], ["1200", "3.5"], ""),
        (["1,200", "35"], ["1,200", "35"], "the comma or point in 1,200 is ambiguous"),
        (["192.168.1.1", "1.10"], ["192.168.1.1", "1.10"], ""),
        (["1.10101E+17", "5"], ["1.10101E+17", "5"], "a spreadsheet has rounded it"),
        (
            ["2026-02-30", "2026/3/1 9:05"],
            ["2026-02-30", "2026-03-01 09:05"],
            "“2026-02-30” are no dates",
        ),
    ],
)
def test_a_value_is_rewritten_only_if_its_column_leaves_no_doubt(column, wanted, note):
    table = cleaned(as_csv([["a", "b"], *([it, "x"] for it in column)], delimiter=";"))
    assert table.column(0) == wanted
    assert note in " ".join(table.notes)


def test_a_missing_or_repeated_heading_loses_no_column():
    table = cleaned(b",name,name\n1,a,b\n2,c,d\n")
    assert (table.headings, len(table.rows)) == (["column_1", "name", "name_3"], 2)
    assert cleaned(b"a,b\nc,d\n1,2\n", header_row=2).headings == ["c", "d"]


def test_excel_keeps_the_zeros_that_it_shows_and_flags_an_id_that_it_rounded():
    book = openpyxl.Workbook()
    book.active.append(["code", "id"]), book.active.append([7, 1.10101199003071e17])
    book.active["A2"].number_format = "00000"
    book.save(file := io.BytesIO())
    table = cleaned(file.getvalue())
    assert table.rows[0][0] == "00007"
    assert "has rounded it" in table.notes[0]


def test_no_written_cell_becomes_a_formula(office):
    rows = [["=a", "n"], ["=1+1", "-5"], [" @SUM(1)", "-1+2"], ["+86 138", "-"]]
    as_text = office.made(office.call("convert_table", as_workbook(rows), to="csv"))
    assert rows_in(as_text) == [
        ["'=a", "n"],
        ["'=1+1", "-5"],
        ["' @SUM(1)", "'-1+2"],
        ["'+86 138", "-"],
    ]
    book = office.made(office.call("convert_table", as_csv(rows), to="xlsx"))
    assert {
        cell.data_type for row in openpyxl.load_workbook(io.BytesIO(book)).active for cell in row
    } == {"s"}


def test_conversions_keep_ids_as_text_and_quantities_as_numbers(office):
    book = office.made(office.call("convert_table", as_csv(CLEAN), to="xlsx"))
    assert cells_in(book)[1] == ["007", "甲", ID, 1200.5, "2026-01-05"]
    records = json.loads(office.made(office.call("convert_table", book, "t.xlsx", to="json")))
    assert [list(it.values()) for it in records][1:] == [
        ["010", "乙, 丙", f"{ID[:-1]}5", 89, "2026-01-07"],
        [*CLEAN[3][:3], None, "2026-01-25"],
    ]
    nested = json.dumps(
        {"count": 2, "rows": [{"id": int(ID), "tags": ["a"]}, {"zip": "12"}]}
    ).encode()
    assert cells_in(office.made(office.call("convert_table", nested, "t.json", to="xlsx"))) == [
        ["id", "tags", "zip"],
        [ID, '["a"]', None],
        [None, None, "12"],
    ]


def test_a_json_table_keeps_every_digit(office):
    table = b'[{"n": 1.123456789012345678}, {"n": 19.90}]'
    for format in ("json", "csv"):
        made = office.made(office.call("convert_table", table, "t.json", to=format))
        assert re.findall(rb"[0-9.]+", made) == [b"1.123456789012345678", b"19.90"]


def bomb():
    with zipfile.ZipFile(
        file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("xl/a.xml", b"0" * (200 * 2**20 + 1))
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "name", "cause"),
    [
        (lambda: b"a,b\n1,2\n1,2,3\n", "t.csv", "Row 3 has more cells"),
        (lambda: b" \n,\n", "t.csv", "holds no table"),
        (lambda: b"a\n" * 1_000_001, "t.csv", "at most 500000 rows"),
        (lambda: b"a," * 501 + b"\n", "t.csv", "more than 500 columns"),
        (lambda: b"<html><table><tr><td>1,2", "t.xls", "a web page"),
        (lambda: b"[1, 2]", "t.json", "one list of objects"),
        (lambda: b"{", "t.json", "not valid JSON"),
        (lambda: as_excel(ROWS, ROWS), "t.xlsx", "Say which sheet"),
        (bomb, "t.xlsx", "larger than 200 MB"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(make, name, cause):
    with pytest.raises(Refused, match=cause):
        tables.read_table(Source(name, make()))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", ["张三", "销售部"]),
        ("big5", ["陳大文", "業務部"]),
        ("shift_jis", ["山田太郎", "営業部"]),
        ("cp1252", ["Müller", "José"]),
        ("cp1252", ["£80", "€5"]),
    ],
)
@pytest.mark.parametrize("english_rows", [0, 3000])
def test_a_few_foreign_words_are_read_right_among_any_english(encoding, words, english_rows):
    rows = [["Name", "Status"], *[["Ann Example", "Order shipped"]] * english_rows, words]
    assert tables.read_table(Source("t.csv", as_csv(rows, encoding))).rows[-1] == words


def test_an_unclear_encoding_shows_each_reading_until_it_is_given(office):
    data = as_csv([["id", "state"], *([n, ["已付", "未付"][n % 2]] for n in range(20))], "gbk")
    for skill, arguments in [("csv_cleaner", {}), ("convert_table", {"to": "json"})]:
        refused = office.call(skill, data, **arguments)
        assert refused["code"] == "ambiguous"
        assert "Set encoding to the one that reads right: GBK: 已付 未付;" in refused["message"]
    assert (
        office.call("csv_cleaner", data, encoding="GB2312")["data"]["preview"][0]["state"] == "已付"
    )
    assert "Line 2 is not in utf-8" in office.call("csv_cleaner", data, encoding="utf-8")["message"]
    assert "no encoding named zlib" in office.call("csv_cleaner", data, encoding="zlib")["message"]


def test_many_removed_rows_are_kept_in_a_file_of_their_own(office):
    notes = office.call("csv_cleaner", b"a,b\n" + b"x,1\n" * 41)["data"]["notes"]
    assert "32 (2) and 10 more." in notes
    removed = rows_in(
        office.agent.get(f"files/{re.findall('file_[0-9a-z]+', notes)[0]}").getvalue()
    )
    assert (removed[0], removed[-1]) == (["row", "repeats_row", "a", "b"], ["42", "2", "x", "1"])


def test_files_at_work_or_in_line_hold_up_no_request_and_no_small_file():
    pool, finish, at_work = Pool("one place", 1), threading.Event(), []

    def work(size):
        with workload.room_for(bytes(size)):
            at_work.append(size)
            return size < workload.LARGE or finish.wait(60)

    most = workload.LARGE_FILES.most
    large = [pool.submit(work, workload.LARGE + 1) for _file in range(most + 1)]
    try:
        wait_for(lambda: len(at_work) == most)
        assert pool.submit(work, 100).result(timeout=60)
        assert at_work[most:] == [100]
    finally:
        finish.set()
    assert all(it.result() for it in large)
