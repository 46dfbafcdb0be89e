"""Finding a table's headings, or saying that they are in doubt."""

from datetime import date

import pytest

from countersign.errors import Refused
from skills.builtin.data.tables import read_table
from skills.files.sources import Source
from tests.support.tables import workbook

YEARS = ["Branch", "2025 Units", "2025 Sales", "2026 Units", "2026 Sales"]
FIGURES = [["North", 5, 500, 6, 640], ["South", 7, 700, 8, 880]]
AS_TEXT = "/North,5,500,6,640/South,7,700,8,880"


def read(data, **arguments):
    data = data.replace("/", "\n").encode() if isinstance(data, str) else data
    return read_table(Source("t", data), **arguments)


@pytest.mark.parametrize(
    ("text", "headings", "rows"),
    [
        ("name,,,city/Ann,x,y,Paris/Bob,z,w,Rome", "name,column_2,column_3,city", 2),
        ("姓名,,城市,部门/甲,x,北京,销售/乙,z,上海,财务", "姓名,column_2,城市,部门", 2),
        ("name,,,amount/Ann,x,y,5/Bob,z,w,6", "name,column_2,column_3,amount", 2),
        ("name,,,amount/Ann,x,y,/Bob,z,w,6/Cy,z,w,7", "name,column_2,column_3,amount", 3),
        ("name,city,,/Ann,Paris,1,2/Bob,Rome,3,4", "name,city,column_3,column_4", 2),
        (",amount/0,5/1,6", "column_1,amount", 2),
        ("Name,Amount/Bob,pending/Ann,5/Cy,6", "Name,Amount", 3),
        ("Name/Ann/Bob", "Name", 2),
        ("Name,Amount", "Name,Amount", 0),
        ("Branch,2025,2026/North,500,640", "Branch,2025,2026", 1),
        ("Sales,,/Branch,2025,2026/North,500,640", "Branch,2025,2026", 1),
        ("Name,1,2,3/Ann,8,8,7/Bob,8,0,8", "Name,1,2,3", 2),
        ("Name,2026-03-02,2026-03-03/Ann,8,7", "Name,2026-03-02,2026-03-03", 1),
        ("Name,Born/Ann,1990/Bob,1991", "Name,Born", 2),
        ("Branch,2025,,2026,/,Units,Sales,Units,Sales" + AS_TEXT, ",".join(YEARS), 2),
        (",2025,,2026,/Branch,Units,Sales,Units,Sales" + AS_TEXT, ",".join(YEARS), 2),
        ("Branch,2025,2025,2026,2026/,Units,Sales,Units,Sales" + AS_TEXT, ",".join(YEARS), 2),
        ("日期,门店,金额,/,,收入,支出/2026-03-02,东,5,6", "日期,门店,金额 收入,金额 支出", 1),
        ("```csv/Item,Amount/Plug,5/```/", "Item,Amount", 1),
        ("Item,Qty,Amount/,-,$/Plug,1,5", "Item,Qty,Amount $", 1),
        ("Day,Item,Amount/,,EUR/2026-03-02,Plug,5", "Day,Item,Amount EUR", 1),
        ("销售表/编制：财务部,,单位：元/日期,门店,金额/2026-03-02,东,5", "日期,门店,金额", 1),
        ("Exported,2026-03-05/Day,Amount/2026-03-02,5/2026-03-03,6", "Day,Amount", 2),
        ("Company,Acme//Day,Amount/2026-03-02,5", "Day,Amount", 1),
        ("Staff/Printed: today,,Page: 1/name,city,team/Ann,Paris,x", "name,city,team", 1),
        ("Item,Day,Amount/East,,/Plug,2026-03-02,5", "Item,Day,Amount", 2),
        ("A-1,2026-03-02,100/A-2,2026-03-03,200", "column_1,column_2,column_3", 2),
        ("Orders/A-1,2026-03-02,100/A-2,2026-03-03,200", "column_1,column_2,column_3", 2),
        ("Ann,ann@example.com/Bob,bob@example.com", "column_1,column_2", 2),
        ("Plug,$5/Lamp,$6", "column_1,column_2", 2),
    ],
)
def test_no_row_of_data_is_taken_for_headings(text, headings, rows):
    table = read(text)
    assert (",".join(table.headings), len(table.rows)) == (headings, rows)


@pytest.mark.parametrize(
    ("text", "cause", "header_row", "rows"),
    [
        ("Plug,5/Lamp,6", "Row 1 could be headings or data", 0, 2),
        ("Size,10,20/Plug,5,6", "Row 1 could be headings or data", 1, 1),
        ("name,city,,,/Ann,Paris,x,y,z/Bob,Rome,x,y,z", "Row 1 could be a title", 1, 2),
        ("name,city/Ann,Paris,x/Bob,Rome,y", "Row 2 has more cells", 1, 2),
    ],
)
def test_headings_in_doubt_are_settled_by_header_row(text, cause, header_row, rows):
    with pytest.raises(Refused, match=f"{cause}.*header_row") as refused:
        read(text)
    assert refused.value.code == "ambiguous"
    assert len(read(text, header_row=header_row).rows) == rows


@pytest.mark.parametrize(
    ("top", "merged"),
    [
        ([["Branch", 2025, None, 2026], [None, *["Units", "Sales"] * 2]], "A1:A2 B1:C1 D1:E1"),
        ([[None, "2025", None, "2026"], ["Branch", *["Units", "Sales"] * 2]], "B1:C1 D1:E1"),
        (
            [["Sales"], ["Branch", "2025", None, "2026"], [None, *["Units", "Sales"] * 2]],
            "A1:E1 A2:A3 B2:C2 D2:E2",
        ),
    ],
)
def test_merged_headings_are_joined(top, merged):
    table = read(workbook([*top, *FIGURES], merged=merged.split()))
    assert (table.headings, len(table.rows)) == (YEARS, 2)


def test_headings_may_have_three_rows_and_stand_over_words():
    top = [["日期", "华东"], [None, "线上", None, "门店"], [None, "笔数", "金额"]]
    data = workbook(
        [*top, [date(2026, 3, 2), 1, 2, 3]], merged=["A1:A3", "B1:D1", "B2:C2", "D2:D3"]
    )
    assert read(data).headings == ["日期", "华东 线上 笔数", "华东 线上 金额", "华东 门店"]
    rows = [["Name", "Address"], [None, "City", "Street"], ["Ann", "Paris", "Rue A"]]
    for merged in (["A1:A2", "B1:C1"], ["B1:C1"]):
        assert read(workbook(rows, merged=merged)).headings == [
            "Name",
            "Address City",
            "Address Street",
        ]


def test_header_rows_joins_as_many_as_it_says():
    table = read("Name,Home,/Given,City,Street/Ann,Paris,Rue A", header_row=1, header_rows=2)
    assert table.headings == ["Name Given", "Home City", "Home Street"]


def test_a_sheet_keeps_a_last_column_that_has_no_heading():
    table = read(workbook([["Item", "Amount"], ["Plug", 5], ["Lamp", 6, "returned"]]))
    assert table.rows == [["Plug", "5", ""], ["Lamp", "6", "returned"]]


def test_the_notes_name_each_row_that_is_left_out():
    assert read("Orders of March/Item,Amount/Plug,5/Item,Amount/Lamp,6").notes == [
        "The headings are in row 2.",
        "Rows above the table were left out: 1 “Orders of March”.",
        "Rows that repeat the headings were removed: 4.",
    ]
