"""Spreadsheets, in which numbers are numbers and text is text."""

import csv
import io
from datetime import datetime
from decimal import Decimal

import openpyxl
import pytest

from skills.console.ledger import downloads
from skills.ledger import records, sheets
from tests.support.calls import pay
from tests.support.cast import events
from tests.support.ledger import book

IBAN = "DE89370400440532013000"
MEMOS = ['=HYPERLINK("x")', "1-2", "1E5", "退款, “快”\n<b>&", "a\x07_x0041_", "Taxi"]


def exported(cast, format, **query):
    response = cast.auditor.get("audit/calls/export", format=format, order="oldest", **query)
    assert (response.status_code, response.streaming) == (200, True)
    return b"".join(response.streaming_content)


def some_expenses(cast):
    lines = [{"sku": "A", "price": 5}, {"sku": "B", "price": 7}]
    first = {"amount": Decimal("500.10"), "code": "0042", "payee": {"iban": IBAN}, "lines": lines}
    second = {"amount": 2**53 + 1, "urgent": True, "extra": {"k": 1}}
    return book(cast, first, second, *({"amount": -1, "memo": it} for it in MEMOS))


def test_csv(cast, monkeypatch):
    monkeypatch.setattr(records, "AT_ONCE", 3), monkeypatch.setattr(records, "CHUNK", 2)
    calls = some_expenses(cast)

    text = exported(cast, "csv", sum="amount", zone="Asia/Shanghai").decode()

    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))
    assert ([it["Call"] for it in rows], text[0], IBAN in text) == (calls, "\ufeff", False)
    assert [it["Amount"] for it in rows[:3]] == ["500.10", f"'{2**53 + 1}", "-1"]
    assert [rows[0][it] for it in ("Code", "Payee · Iban", "Lines · Price")] == [
        "'0042",
        "•••",
        "5; 7",
    ]
    assert (rows[1]["Other arguments"], rows[1]["Urgent"]) == ('{"extra.k":1}', "Yes")
    assert [it["Memo"] for it in rows[2:]] == [f"'{it}" for it in MEMOS[:3]] + MEMOS[3:]
    assert rows[0]["Time (Asia/Shanghai)"].endswith("+08:00")
    [logged] = events("log.exported")
    assert (logged["actor"]["name"], "sum=amount" in logged["search"]) == ("auditor", True)


@pytest.mark.parametrize(
    ("text", "is_guarded"),
    [
        *((it, True) for it in ("MAR-01", "DEC1", "Jan 5", "5-Sept-2026", "9:30 PM")),
        *((it, False) for it in ("May", "MARK-01", "Jan 5 refund", "A-1001", "pm")),
    ],
)
def test_csv_guards_a_code_that_a_spreadsheet_would_take_for_a_date(text, is_guarded):
    _mark, line = sheets.as_csv([[[text]]])

    assert line.decode() == ('"\'%s"\r\n' if is_guarded else '"%s"\r\n') % text


def test_excel(cast):
    calls = some_expenses(cast)
    cast.requester.post(f"calls/{calls[1]}/undo")
    pay(cast, amount=3)

    data = exported(cast, "xlsx", where="amount!=0", sum="amount", group="skill", zone="UTC")

    ledger, totals = openpyxl.load_workbook(io.BytesIO(data)).worksheets
    columns = {it[0].value: it[1:] for it in ledger.iter_cols()}
    values = {name: [it.value for it in cells] for name, cells in columns.items()}
    assert values["Amount"][:3] == [500.1, str(2**53 + 1), -1]
    assert values["Amount, counted"] == [500.1, None, *[-1] * 6, 3]
    assert (values["Code"][0], values["Outcome"][1], values["Approver"][-1]) == (
        "0042",
        "Undone",
        "reviewer",
    )
    assert [openpyxl.utils.escape.unescape(it) for it in values["Memo"][2:8]] == MEMOS
    assert {it.data_type for it in columns["Memo"][2:8]} == {"s"}
    assert isinstance(values["Time (UTC)"][0], datetime)
    assert [it[:4] for it in totals.values][1:4] == [
        ("book_expense", 8, 494.1, str(2**53 + 1)),
        ("issue_refund", 1, 3, 0),
        ("Total", 9, 497.1, str(2**53 + 1)),
    ]


def test_the_console_exports_in_its_language_and_refuses_what_would_not_fit(cast, monkeypatch):
    pay(cast), pay(cast, amount=7)
    console = cast.auditor.console
    response = console.get("/admin/ledger/export.csv", headers={"Accept-Language": "zh"})
    assert "发起人" in b"".join(response.streaming_content).decode()

    monkeypatch.setitem(downloads.MOST_ROWS, "xlsx", 1)
    assert "This view has 2 calls" in console.get("/admin/ledger/export.xlsx", follow=True).text
    assert cast.auditor.get("audit/calls/export", format="xlsx").status_code == 413
    assert console.get("/admin/ledger/export.csv?where=card>1").status_code == 400
    assert len(events("log.exported")) == 1


def test_a_program_that_takes_csv_is_told_of_warnings(cast):
    some_expenses(cast)

    replies = [
        cast.auditor.get("audit/calls/export", format="csv", approver=it) for it in ("", "x")
    ]

    assert [it["Countersign-Warnings"] for it in replies] == ["0", "1"]
