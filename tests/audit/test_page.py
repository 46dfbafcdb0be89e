"""The search page."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from audit.types import EVENT_TYPES
from skills.console.audit.story import Highlighter
from tests.support.browser import PHONE, fits_its_width
from tests.support.library import REFUND
from tests.support.servers import calls, says

PAGE = "/admin/audit/"


def test_an_order_number_reads_as_the_whole_story(cast, model, worker, browse):
    model.will(calls(("issue_refund", REFUND)), says("已退款。"))
    run = cast.requester.run_when(cast.requester.ask("订单 A-1001 坏了"), "waiting_approval")
    call = run["steps"][-1]["result"]
    cast.reviewer.decide(call, comment="Photos checked")
    cast.requester.run_when(run, "succeeded")

    page = browse(cast.auditor, PAGE, viewport=PHONE)
    page.get_by_role("searchbox").fill("a-1001")
    page.get_by_role("searchbox").press("Enter")
    page.get_by_role("link", name="Oldest first").click()

    expect(page.locator("article p.cs-strong")).to_have_text(
        [
            "support called issue_refund, and the gate accepted it",
            "An approval was requested",
            "reviewer voted to approve",
            "The approval was granted",
            "The request was ready to send",
            "The call succeeded",
            "The run of support succeeded",
        ]
    )
    story = page.locator(".cs-page").inner_text()
    for said in [
        "Refund ¥100.00 for order A-1001",
        "permission",
        "Photos checked",
        "坏了",
        "已退款",
    ]:
        assert said in story
    assert "HTTP 200\nState: paid" in story
    assert set(page.locator("mark:visible").all_inner_texts()) == {"A-1001"}
    for route, id in [
        ("call", call["call_id"]),
        ("approval", call["approval_id"]),
        ("run", run["id"]),
    ]:
        expect(page.locator(f"section a[href='{reverse(route, args=[id])}']").first).to_be_visible()
    assert '"format": 1' not in story
    page.get_by_text("Raw header and payload").first.click()
    expect(page.get_by_text('"format": 1').first).to_be_visible()
    assert fits_its_width(page)


def test_markup_in_a_call_or_a_search_stays_text(cast):
    markup = '"><img src=x>'
    cast.agent.call(markup, {markup: markup})
    cast.agent.call("issue_refund", {**REFUND, "order_id": markup})

    text = cast.auditor.console.get(PAGE, {"q": "<img"}).text

    assert "&quot;&gt;<mark>&lt;img</mark> src=x&gt;" in text
    assert "<img src=x" not in text + cast.auditor.console.get(PAGE, {"actor": markup}).text


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["amp", "mark"], "a & mark", "a &amp; <mark>mark</mark>"),
        (["a-1"], "Straße Ａ－１", "Straße <mark>Ａ－１</mark>"),
        (["退款", "款单", "款"], "退款单", "<mark>退款</mark><mark>单</mark>"),
        (["end"], "x" * 900 + "end", "…" + "x" * 80 + "<mark>end</mark>"),
        ([], "a\0\u202eb", "a\\u0000\\u202eb"),
    ],
    ids=range(5),
)
def test_matches_are_marked_in_the_text_as_it_was_written(terms, text, expected):
    assert Highlighter(terms).excerpt(text) == expected


def test_every_type_of_event_shows_even_if_its_facts_were_cut(people, record):
    facts = {"checks": "cut", "request": "undo", "responses": [{}], "note": "\0"}
    written = [record(event_type, **facts).id for event_type in EVENT_TYPES]
    pages = [people.auditor.console.get(PAGE)]
    while after := pages[-1].context["found"].next:
        pages.append(people.auditor.console.get(PAGE, {"after": after}))
    text = "".join(page.text for page in pages)
    assert [id for id in written if id not in text] == []
    assert "\0" not in text


def test_the_next_page_keeps_the_search(people, record, browse):
    written = [record(note="退款") for _ in range(51)]
    page = browse(people.auditor, f"{PAGE}?q=退&type=list")
    page.get_by_role("link", name="Next page").click()

    expect(page.locator("article")).to_have_id(written[0].id)
    expect(page.get_by_role("searchbox")).to_have_value("退")
    expect(page.get_by_label("Type")).to_have_value("list")


def test_an_empty_page_says_what_to_try(people):
    text = people.auditor.console.get(PAGE, {"q": "nothing", "skill": "x"}).text
    assert "Try fewer words" in text
    assert f'href="{PAGE}?q=nothing"' in text


@pytest.mark.parametrize(
    ("query", "advice"),
    [({"since": "soon"}, "Write a date or a time"), ({"after": "evt_x"}, "Search again")],
)
def test_a_bad_filter_is_explained_and_what_was_typed_is_kept(people, query, advice):
    response = people.auditor.console.get(PAGE, {"q": "A-1001", **query})
    assert response.status_code == 400
    assert advice in response.text
    assert 'value="A-1001"' in response.text
