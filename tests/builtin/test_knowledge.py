"""A knowledge base answers only those who may ask, and only from its passages."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from skills.builtin.models import KnowledgeBase
from tests.support.calls import alter
from tests.support.forms import Form, admin_url
from tests.support.servers import says
from tests.support.word import STRIKE, p, r, word

HANDBOOK = """# 年假
员工每年有十天带薪年假。

# Travel
Hotels are covered up to ¥500 a night.
第三条 试用期为三个月"""


@pytest.fixture
def base(office, cast):
    Form(cast.admin, admin_url("builtin_knowledgebase_add")).submit(name="人事", groups=["support"])
    url = admin_url("builtin_knowledgebase_change", KnowledgeBase.objects.get())
    add(cast.admin, url, HANDBOOK)
    return url


def add(caller, url, text, name="手册.md"):
    return caller.console.post(
        url, {"documents": SimpleUploadedFile(name, text.encode("gb18030"))}, follow=True
    )


def found(office, query, person="requester", **more):
    return office.call("search_knowledge", query=query, person=person, **more)["data"]


@pytest.mark.parametrize(
    ("query", "sources"),
    [
        ("年假有几天", ["手册.md · 年假"]),
        ("hotel limit?", ["手册.md · Travel"]),
        ("试用期", ["手册.md · 第三条 试用期为三个月"]),
        ("今天吃什么", []),
    ],
)
def test_search_finds_the_passage_or_nothing(office, base, query, sources):
    assert [it["source"] for it in found(office, query)["passages"]] == sources


def test_others_can_neither_search_it_nor_read_a_passage_by_its_id(office, base, model):
    ids = found(office, "年假")["ids"]
    for person in ("colleague", ""):
        assert found(office, "年假", person)["count"] == 0
        assert (
            office.call("search_knowledge", query="年假", base="人事", person=person)["code"]
            == "no_such_base"
        )
        result = office.call(
            "answer_from_knowledge", question="年假？", passages=ids, person=person
        )
        assert (result["data"]["answered"], result["data"]["answer"]) == (
            False,
            "知识库中没有相关内容。",
        )
    assert not model.prompts


def test_an_answer_cites_real_passages_or_is_not_given(office, base, model):
    replies = [("十天 [7]", [1]), ("十天", [1]), ("大概二十天", [])]
    model.will(*(says(json.dumps({"answer": answer, "used": used})) for answer, used in replies))
    asked = {
        "question": "年假几天？",
        "passages": found(office, "年假")["ids"],
        "person": "requester",
    }
    cited, uncited = (office.call("answer_from_knowledge", **asked) for _ in range(2))
    assert (cited["data"]["answer"], cited["usage_notes"]) == (
        "十天",
        "Sources: [1] 手册.md · 年假.",
    )
    assert cited["data"]["citations"][0]["text"] == "员工每年有十天带薪年假。"
    assert (uncited["data"]["answered"], uncited["data"]["citations"]) == (False, [])


def test_a_document_replaces_its_namesake_and_can_be_removed(office, cast, base):
    assert "holds no text" in add(cast.admin, base, " ").text
    assert found(office, "年假")["count"] == 1
    (document,) = add(cast.admin, base, "年假改为十五天。").context["documents"]
    assert [it["text"] for it in found(office, "年假")["passages"]] == ["年假改为十五天。"]
    cast.admin.console.post(base, {"remove": document.id})
    assert found(office, "年假")["count"] == 0


def test_the_page_says_what_was_left_out_of_a_document(office, cast, base):
    data = word(p("Parking costs ", r("9", STRIKE), "5 a day."))
    cast.admin.console.post(base, {"documents": SimpleUploadedFile("parking.docx", data)})
    assert "struck-out text left out: 1" in cast.admin.console.get(base).text
    assert found(office, "parking")["passages"][0]["text"] == "Parking costs 5 a day."


def test_only_administrators_and_authors_who_may_query_it_keep_it(cast, base):
    access = base.replace("change", "access")
    assert [add(it, base, "x").status_code for it in (cast.author, cast.requester)] == [404, 403]
    assert cast.author.console.get(access).status_code == 404
    alter(cast.author, groups=["support"])
    assert "Added" in add(cast.author, base, "More.", "b.txt").text
    assert cast.author.console.post(access, {"is_for_all": "on"}).status_code == 403


def test_retrieval_has_its_own_recall_score(cast, base):
    assert cast.admin.console.get(base).context["recall"].percent is None
    for text, expected in {
        "年假几天": "十天",
        "Can I book lodging?": "500",
        "hotels": "十天",
    }.items():
        page = cast.admin.console.post(
            base, {"question": "", "text": text, "expected": expected}, follow=True
        )
    assert [rank for _question, rank in page.context["recall"].ranks] == [1, None, None]
    assert "33.3%" in page.text
