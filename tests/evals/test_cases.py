"""Cases are added in a form, from a sheet, or from a run that was shared."""

import io
from datetime import date

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from countersign.errors import Refused
from skills.catalog.definitions.parser import parse_document
from skills.console.evals.sheets import read_cases, write_cases
from skills.evals.models import Share
from skills.runs import loop
from tests.support.authoring import skill_of
from tests.support.cast import events
from tests.support.evals import EAST, page_of, post_to
from tests.support.forms import Form, admin_url
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, REFUND, changed
from tests.support.log import erase
from tests.support.servers import calls, says
from tests.support.tables import as_csv, as_excel, workbook

DATED = changed(ISSUE_REFUND, parameters__properties__day={"type": "string", "format": "date"})
SKILL = parse_document(DATED)
ROWS = [
    ["用户输入", "是否触发", "Order", "amount", "day", "之前的对话", "备注"],
    ["订单 007 坏了，退 1,200.5 元", "是", "007", "1,200.50", "2026/1/5", "", "客服群里看到的"],
    ["那这个呢？", "追问", "", "", "", "用户：退一下\n助手：哪个订单？", ""],
    ['查一下 "退款" 进度', "否", "", "", "", "", ""],
]
HISTORY = [{"role": "user", "content": "退一下"}, {"role": "assistant", "content": "哪个订单？"}]
CASES = [
    {
        "user_input": ROWS[1][0],
        "params": {"order_id": "007", "amount": 1200.5, "day": "2026-01-05"},
    },
    {"user_input": ROWS[2][0], "history": HISTORY, "asks": True},
    {"user_input": ROWS[3][0], "trigger": False},
]
CARD = "6222020200112233"


def cases_of(definition):
    return skill_of(definition).data.get("cases", [])


@pytest.mark.parametrize(
    "data",
    [
        *(as_csv(ROWS, encoding) for encoding in ("utf-8", "utf-8-sig", "gbk", "utf-16")),
        *(as_csv(ROWS, delimiter=it) for it in ";\t"),
        b"sep=;\r\n" + as_csv(ROWS, delimiter=";"),
        as_csv([["退款测试集, 第一版"], [], *ROWS[:2], [""] * 7, ROWS[0], *ROWS[1:]], "gbk", ";"),
        as_csv([["", *row, ""] for row in ROWS]),
        as_excel([["Title"], [], ROWS[0], [*ROWS[1][:3], 1200.5, date(2026, 1, 5)], *ROWS[2:]]),
    ],
    ids=lambda data: str(len(data) // 1000),
)
def test_a_sheet_reads_the_same_however_it_was_saved(data):
    assert [case.as_data() for case in read_cases(data, SKILL)[0]] == CASES


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "No row has the heading"),
        (b"user_input\n", "from 1 to 500"),
        (b"user_input\n" + b"a\n" * 501, "from 1 to 500"),
        (b"user_input,amout\na,1", "Did you mean amount?"),
        (b"user_input,Order,order_id\na,1,2", "more than one column"),
        (
            b"user_input,amount\na,much\nb,9000",
            "Row 2, amount: “much” is not a number.*\nRow 3, amount: It must be at most 5000",
        ),
        (b"user_input,day\na,01/02/2026", "Row 2, day: 01/02/2026 could be either"),
        (b"user_input,trigger\na,maybe", "“maybe” is not one of yes, no, ask"),
        (b"user_input,trigger\na,yes\na,no", "Row 3: Row 2 says the same"),
        (b"user_input,trigger\n,yes", "Row 2: user_input: This is required"),
        (b"user_input,trigger\na,yes,b", "“b” is under no heading"),
        (b'user_input\n"open\nb', "Row 2 has a quotation mark"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a text file"),
        (b"\xd0\xcf\x11\xe0 old", "Save it as .xlsx"),
        (as_excel(ROWS)[:900], "damaged"),
        (as_excel(ROWS, ROWS), "sheet to one of: Sheet1, Sheet2"),
        (b"x" * (2**21 + 1), "larger than 2 MB"),
    ],
    ids=lambda it: it[:20] if isinstance(it, str) else "",
)
def test_a_sheet_that_is_unclear_is_refused_with_its_cause(data, cause):
    with pytest.raises(Refused, match=cause):
        read_cases(data, SKILL)


def test_one_unmistakable_date_settles_its_column():
    cases = read_cases(b"user_input,day\na,01/02/2026\nb,25/02/2026", SKILL)[0]
    assert [case.params["day"] for case in cases] == ["2026-02-01", "2026-02-25"]


def test_a_download_reads_back_the_same_and_holds_no_formula():
    odd = [
        {
            "user_input": "=1+1",
            "params": {},
            "result": {"state": ""},
            "kind": "shorthand",
            "real": True,
        },
        {
            "user_input": "b",
            "history": ["a\nAgent: no"],
            "params": {"card": "*"},
            "result": [{"n": 1}],
        },
    ]
    skill = parse_document(changed(DATED, cases=CASES + odd))
    data = write_cases(skill)
    assert tuple(read_cases(data, skill)[0]) == skill.cases
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(data)).active for cell in row]
    assert "f" not in {cell.data_type for cell in cells}


def test_an_upload_is_taken_whole_or_not_at_all_and_twice_changes_nothing(cast):
    def upload(text, caller=cast.author):
        return post_to(
            caller, LIST_REFUNDS, "cases", sheet=SimpleUploadedFile("a.csv", text.encode())
        )

    assert "Row 3, region" in upload("input,region\na,华东\nb,华西").text
    assert upload("input\na", cast.auditor).status_code == 403
    assert not cases_of(LIST_REFUNDS)
    assert "Cases added: 1." in upload("input,region\na,华东").text
    assert "no changes" in upload("input,region\na,华东").text
    assert cases_of(LIST_REFUNDS) == [{"user_input": "a", "params": EAST}]


def test_a_case_is_added_changed_and_deleted_in_the_form(cast):
    form = Form(cast.author, admin_url("catalog_skill_add_case", skill_of(ISSUE_REFUND)))
    typed = {
        "user_input": "<b>退</b>",
        "history": "User: 退一下\nAgent: 哪个订单？",
        "result": "state",
    }
    failed = form.submit(**typed, **{"for-amount": "lots"})
    assert list(failed.errors) == ["for-amount"]
    assert "&lt;b&gt;退" in failed.submit(**{"for-amount": "¥５０"}).text
    case = {
        "user_input": "<b>退</b>",
        "history": HISTORY,
        "params": {"amount": 50},
        "result": {"state": ""},
    }
    assert cases_of(ISSUE_REFUND) == [case]

    key = skill_of(ISSUE_REFUND).draft.cases[0].key
    url = f"{admin_url('catalog_skill_cases', skill_of(ISSUE_REFUND))}{key}/"
    Form(cast.author, url).submit(real="on")
    assert cases_of(ISSUE_REFUND) == [case | {"real": True}]
    Form(cast.author, url).submit(delete="")
    assert not cases_of(ISSUE_REFUND)


@pytest.fixture
def run(cast, backend, model):
    backend.on("GET /refunds", {"count": 1, "customer": "王芳"})
    model.will(
        says("Which order?"),
        calls(("list_pending_refunds", EAST), ("issue_refund", REFUND | {"card": CARD})),
    )
    id = cast.requester.ask(f"Refund to {CARD}, or call 138 0013 8000")["id"]
    loop.advance(id)
    cast.requester.post(f"runs/{id}/reply", {"input": "A-1001"})
    loop.advance(id)
    return id


def share(caller, run, **more):
    return Form(caller, f"/admin/runs/{run}/share/").submit(**more)


@pytest.mark.parametrize("sharer", ["requester", "auditor"])
def test_a_shared_run_becomes_a_masked_case_with_one_click(cast, run, sharer):
    assert "A-1001" not in page_of(cast.author, ISSUE_REFUND, "cases").text
    share(getattr(cast, sharer), run)
    shared = page_of(cast.author, ISSUE_REFUND, "cases").context["shares"][0]
    for definition in (ISSUE_REFUND, LIST_REFUNDS):
        post_to(cast.author, definition, "cases", use=shared.id)
    history = [
        {"role": "user", "content": "Refund to •••, or call •••"},
        {"role": "assistant", "content": "Which order?"},
    ]
    said = {"user_input": "A-1001", "history": history, "real": True}
    assert cases_of(ISSUE_REFUND) == [said | {"params": REFUND | {"card": "•••"}}]
    assert cases_of(LIST_REFUNDS) == [
        said | {"params": EAST, "result": {"count": 0, "customer": ""}}
    ]
    assert events("run.shared")[0]["actor"]["name"] == sharer


def test_nobody_else_can_share_a_run_and_a_share_can_be_withdrawn(cast, run):
    for caller in (cast.author, cast.admin, cast.reviewer):
        assert caller.console.post(f"/admin/runs/{run}/share/").status_code == 404
    assert "moved on" in share(cast.requester, run, step=1).text
    share(cast.requester, run)
    id = Share.objects.first().id
    share(cast.requester, run, stop="")
    assert "no longer shared" in post_to(cast.author, ISSUE_REFUND, "cases", use=id).text


def test_an_erasure_reaches_what_was_shared(cast, run):
    share(cast.requester, run)
    cast.requester.post(f"runs/{run}/cancel")
    erase(person_id=cast.requester.holder.id)
    assert not Share.objects.exists()


def test_a_hidden_case_is_left_out_and_a_formula_is_never_taken_for_a_value():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True

    rows = [["user_input", "amount"], ["a", (5, '"€"0.00')], ["b", 6]]
    cases, notes = read_cases(workbook(rows, change=hide), SKILL)
    assert [it.params for it in cases] == [{"amount": 5}]
    assert notes == ["Hidden rows were left out: 3."]
    with pytest.raises(Refused, match=r"no stored value: A2 \(=B2\)"):
        read_cases(workbook([rows[0], ["=B2", 5]]), SKILL)
