"""Exporting a search."""

import csv
import io
import json

import pytest

from audit import search
from audit.actors import Actor
from tests.support.calls import pay
from tests.support.cast import events


def download(people, format, **query):
    response = people.auditor.console.get(f"/admin/audit/export.{format}", query)
    assert response.streaming
    return b"".join(response.streaming_content)


def rows(people, **query):
    text = download(people, "csv", **query).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_an_export_holds_every_match_however_many_pages_that_is(people, record, monkeypatch):
    monkeypatch.setattr(search, "CHUNK", 7)
    monkeypatch.setattr("audit.index.BATCH", 10)
    written = [record(note=f"退款 {number}\u2028").id for number in range(60)]
    record(note="发货")
    lines = download(people, "jsonl", q="退款", order="oldest").decode().splitlines()
    assert [json.loads(line)["id"] for line in lines] == written
    assert [row["id"] for row in rows(people, q="退款", type="list")] == written[::-1]
    assert [(it["format"], it["search"]) for it in events("log.exported")] == [
        ("jsonl", {"q": "退款"}),
        ("csv", {"q": "退款", "type": "list"}),
    ]


def test_a_csv_row_reads_in_excel_with_chinese_and_the_time_zone(cast, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    call = pay(cast, order_id="订单-1")
    assert download(cast, "csv").startswith(b'\xef\xbb\xbf"id","time"')
    (row,) = rows(cast, q="订单", type="approval.voted")
    assert row["time"].endswith("+08:00")
    assert (row["actor"], row["event"]) == ("reviewer", "reviewer voted to approve")
    assert (row["summary"], row["call"]) == ("Refund ¥100.00 for order 订单-1", call["call_id"])
    assert json.loads(row["payload"])["arguments"]["order_id"] == "订单-1"


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "007", "9" * 20]
)
def test_no_cell_is_a_formula_or_a_rounded_number(people, record, text):
    record(actor=Actor("agent", "agent_1", text), skill=text, summary=text, agent=text)
    (row,) = rows(people, type="list")
    assert [row[it] for it in ("actor", "skill", "summary", "agent")] == [f"'{text}"] * 4


def test_a_cell_too_long_for_excel_is_cut_and_says_so(people, record):
    record(first="😀" * 20_000, second="x\0" * 4_000)
    (row,) = rows(people, type="list")
    assert len(row["payload"].encode("utf-16-le")) // 2 <= 32_767
    assert row["payload"].endswith("JSON Lines has it whole]")
    assert json.loads(download(people, "jsonl", type="list"))["payload"]["first"] == "😀" * 20_000


def test_a_program_exports_over_rest(people):
    response = people.auditor.get("audit/export", format="jsonl", person="author")
    types = [json.loads(it)["type"] for it in b"".join(response.streaming_content).splitlines()]
    assert types == ["key.issued", "person.added"]
    assert people.auditor.get("audit/export", format="xlsx").status_code == 400
    assert people.auditor.get("audit/export", format="csv", skil="x").status_code == 400


def test_a_bad_search_or_another_role_exports_nothing(people):
    assert people.auditor.console.get("/admin/audit/export.csv?since=soon").status_code == 400
    assert people.admin.console.get("/admin/audit/export.csv").status_code == 403
    assert people.admin.get("audit/export", format="csv").status_code == 403
    assert not events("log.exported")
