"""Documents in and out. Whatever a model says is held against the text."""

import io
import json
from pathlib import Path

import docx
import pypdf
import pytest
from docx.oxml import parse_xml
from PIL import Image

from tests.support.library import define
from tests.support.servers import Answer, says
from tests.support.tables import as_csv
from tests.support.word import HIDDEN, UP, p, r, word

CONTRACT = Path("skills/builtin/examples/contract.txt").read_text()
QUOTE = "乙方可随时解除本合同"
REVIEW = {
    "clauses": [
        {"kind": "termination", "quote": QUOTE, "summary": "a"},
        {"kind": "payment", "quote": "每年支付一百万", "summary": "b"},
    ],
    "risks": [
        {"severity": "low", "quote": "“自动 续约”", "why": "c"},
        {"severity": "high", "quote": QUOTE, "why": "d"},
        {"severity": "high", "quote": "赔偿无上限", "why": "e"},
    ],
}
SALES = [
    ["订单号", "区域", "金额", "单价", "日期"],
    ["1001", "华东", "100", "5", "2026/1/5"],
    ["1002", "华东", "0.1", "5", "2026/1/12"],
    ["1003", "华东", "0.2", "5", "2026年1月15日"],
    ["1004", "华南", "1,249.70", "5", "2026-01-18"],
    ["合计", "", "1,350.00", "", ""],
]


def replies(*data):
    return [says(json.dumps(it, ensure_ascii=False)) for it in data]


def as_word(text):
    document = docx.Document()
    for line in text.splitlines():
        document.add_paragraph(line)
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_a_pdf_holds_the_chinese_and_takes_markup_as_text(office, backend):
    markdown = (
        "# 周报\n\n**加粗** <b>x</b> & 😀\n\n1. 第一\n   - 里面\n\n"
        "| 区域 | 金额 |\n|---|---|\n| 华东 | 5 |\n\n"
        f"![图]({backend.url}/a.png)\n\n```\n<a>\n```"
    )
    result = office.call("markdown_to_pdf", markdown=markdown + "\n\n很长的一段。" * 80)
    pages = pypdf.PdfReader(io.BytesIO(office.made(result))).pages
    for words in ("周报", "加粗", "<b>x</b> &", "里面", "华东", "<a>"):
        assert words in pages[0].extract_text()
    assert result["data"]["pages"] == len(pages) > 1
    assert "Images left out: 1" in result["usage_notes"]
    assert "fonts lack them: 😀 U+1F600." in result["usage_notes"]
    assert not backend.received


@pytest.mark.parametrize("kind", ["gbk", "word", "pdf"])
def test_a_review_keeps_only_quotes_that_are_in_the_contract(office, model, kind):
    data = {
        "gbk": lambda: CONTRACT.encode("gbk"),
        "word": lambda: as_word(CONTRACT),
        "pdf": lambda: office.made(office.call("markdown_to_pdf", markdown=CONTRACT)),
    }[kind]()
    model.will(*replies(REVIEW))
    result = office.call("review_contract", data, "合同")
    assert [it["kind"] for it in result["data"]["clauses"]] == ["termination"]
    risks = [(it["why"], bool(it["quote"])) for it in result["data"]["risks"]]
    assert (risks, result["data"]["high_risks"]) == ([("d", True), ("e", False), ("c", True)], 2)
    assert "payment" in result["data"]["not_found"]
    assert "not in the contract: 1" in result["usage_notes"]


def test_word_is_read_with_its_tables_and_its_tracked_changes_accepted(office):
    document, ns = (
        docx.Document(),
        'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"',
    )
    paragraph = document.add_paragraph("Pay ")._p
    paragraph.append(parse_xml(f"<w:del {ns}><w:r><w:delText>100</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {ns}><w:r><w:t>900</w:t></w:r></w:ins>"))
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Fee", "5"), strict=True):
        cell.text = text
    document.save(file := io.BytesIO())
    assert office.call("read_document", file.getvalue())["data"]["text"] == "Pay 900\nFee | 5"


@pytest.mark.parametrize(
    ("skill", "reply"),
    {
        "read_document": {},
        "markdown_to_pdf": {},
        "review_contract": {"clauses": [], "risks": []},
        "write_minutes": {"summary": "", "decisions": [], "actions": [], "open_questions": []},
        "extract_fields": {"records": []},
    }.items(),
)
def test_every_skill_says_what_it_left_out_of_a_file(office, model, skill, reply):
    model.will(*replies(reply))
    result = office.call(skill, word(p("Fee 5", r("00", HIDDEN), " per m", r("2", UP))), "a.docx")
    assert "hidden text left out: 1" in result["usage_notes"]
    assert [it["messages"][1]["content"] for it in model.prompts] == ["Fee 5 per m²"] * bool(reply)


def test_what_cannot_be_read_is_refused_with_its_cause(office):
    Image.new("RGB", (9, 9)).save(scan := io.BytesIO(), "PDF")
    causes = {
        scan.getvalue(): "Page 1 is a picture",
        b"%PDF-1.7 broken": "damaged",
        b"\xd0\xcf\x11\xe0": "Save it as .docx",
        b" \n": "holds no text",
        b"a " * 100_001: "longer than 200000",
    }
    for data, cause in causes.items():
        result = office.call("read_document", data)
        assert (result["code"], cause in result["message"]) == ("unreadable_file", True)
    assert "either the text or a file" in office.call("review_contract")["message"]


def test_a_long_contract_is_read_in_pieces_up_to_a_limit(office, model):
    define(
        {
            "kind": "model",
            "name": "default",
            "base_url": f"{model.url}/v1",
            "model": "m",
            "context_tokens": 2000,
        }
    )
    model.will(*replies({"clauses": [], "risks": []}))
    text = "".join(f"第{it}条 双方应当诚实守信，按约定履行各自义务。\n" for it in range(100))
    office.call("review_contract", text=text)
    pieces = [it["messages"][1]["content"] for it in model.prompts]
    assert (len(pieces) > 1, "\n".join(pieces)) == (True, text.strip())
    assert (
        "too long for the model default"
        in office.call("review_contract", text=text * 10)["message"]
    )
    assert len(model.prompts) == len(pieces)


def test_a_model_is_corrected_once_and_its_outage_is_a_failure(office, model):
    model.will(says("Looks fine."), *replies(REVIEW), says("a"), says("b"), Answer({}, 401))
    codes = [office.call("review_contract", text=CONTRACT)["code"] for _ in range(3)]
    assert codes == ["ok", "invalid_output", "upstream_error"]


def test_a_reply_that_was_aborted_is_not_used_even_if_its_json_is_whole(office, model):
    model.will(says(json.dumps(REVIEW), "abort"))
    result = office.call("review_contract", text=CONTRACT)
    assert (result["code"], result["retryable"]) == ("invalid_output", True)
    assert "gave up" in result["message"]


def test_extraction_drops_what_was_invented_and_adds_what_was_missed(office, model):
    model.will(
        *replies(
            {
                "records": [
                    {"name": "销售部", "phone": "138 0013 8000", "email": "sales@example.com"}
                ]
            }
        )
    )
    result = office.call(
        "extract_fields",
        text="销售部 １３８００１３８０００，售后 help@example.com，订单 202601051234567",
    )
    assert result["data"]["records"] == [
        {"name": "销售部", "phone": "138 0013 8000", "email": None},
        {"name": None, "phone": None, "email": "help@example.com"},
    ]


def test_a_weekly_reports_figures_are_worked_out_in_code(office, model):
    model.will(*replies({"summary": "金额 9999"}, {"summary": "本周金额 1,250，共 3 笔。"}))
    result = office.call("write_weekly_report", as_csv(SALES, "gbk"))
    assert (result["data"]["rows"], result["data"]["totals"]) == (3, {"金额": 1250})
    for line in (
        "# 周报",
        "2026-01-12 – 2026-01-18",
        "本周金额 1,250",
        "| 金额 | 1,250.00 | 100 | +1150.0% |",
        "| 华东 | 2 |",
    ):
        assert line in result["data"]["markdown"]
    assert "does not show 9999" in model.prompts[1]["messages"][-1]["content"]


def test_a_report_stands_without_a_model_and_says_what_it_did_not_add_up(office, model):
    model.will(Answer({}, 401))
    rows = [
        ["day", "units", "cost"],
        ["2026-01-05", "1", "2"],
        ["2026-01-06", "2", "3"],
        ["2026-01-06", "4", "about 5"],
    ]
    result = office.call("write_weekly_report", as_csv(rows))
    assert result["data"]["totals"] == {"units": 7}
    assert "cost was not added up, because of “about 5”" in result["usage_notes"]
    assert "no summary" in result["usage_notes"]
    assert (
        "No row falls"
        in office.call("write_weekly_report", as_csv(rows), week_ending="2025-01-01")["message"]
    )


def test_minutes_name_no_owner_that_the_notes_do_not(office, model):
    actions = [
        {"task": "盘点 | 仓库", "owner": "运营", "due": "周五"},
        {"task": "通知", "owner": "财务", "due": "明天"},
    ]
    model.will(
        *replies(
            {"summary": "# 简短", "decisions": ["上线"], "actions": actions, "open_questions": []}
        )
    )
    markdown = office.call("write_minutes", text="决定上线。运营周五前盘点仓库，另需通知客户。")[
        "data"
    ]["markdown"]
    assert markdown.split("\n\n") == [
        *("# 会议纪要", "\\# 简短", "## 决议", "- 上线", "## 待办事项"),
        "| 事项 | 负责人 | 期限 |\n| --- | --- | --- |\n"
        "| 盘点 \\| 仓库 | 运营 | 周五 |\n| 通知 | — | — |",
    ]


def test_a_report_adds_up_amounts_but_no_ids_and_asks_which_dates_count(office, model):
    model.will(Answer({}, 401))
    headings = ["id_card", "订单ID", "price_usd", "phone", "Number of orders", "Revenue"]
    rows = [
        [*headings, "joined", "ordered"],
        *[[*"12345", "$1,200.00", "2020-01-01", "2026-01-05"]] * 2,
    ]
    assert "joined, ordered" in office.call("write_weekly_report", as_csv(rows))["message"]
    result = office.call("write_weekly_report", as_csv(rows), date_column="ordered")
    assert result["data"]["totals"] == {"Number of orders": 10, "Revenue": 2400}
    assert "phone was not added up" in result["usage_notes"]
