"""The card as a reviewer sees it: the facts before Approve, ids in one piece, and the keys."""

import pytest
from playwright.sync_api import expect

from approvals.models import Approval
from skills.runs import loop
from tests.support.backtests import run_queued
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import propose
from tests.support.library import REFUND
from tests.support.policy import ORDER, Shop, ask_to_publish, with_policy
from tests.support.servers import calls, says

LAPTOP, SMALL_PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 480}
# For each line that the text lies on, its top.
LINES_OF = """(element, text) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(text));
    const [range, node] = [new Range(), walker.currentNode];
    range.setStart(node, node.data.indexOf(text));
    range.setEnd(node, node.data.indexOf(text) + text.length);
    return [...range.getClientRects()].map((it) => it.top);
}"""


def address(call):
    return f"/admin/queue/{call['approval_id']}/"


def states():
    return list(Approval.objects.order_by("created_at").values_list("state", flat=True))


@pytest.mark.parametrize("locale", ["en", "zh-CN"])
def test_approve_is_never_in_view_before_the_arguments_and_the_facts(cast, backend, browse, locale):
    Shop(backend)
    with_policy(preview=ORDER)
    call = propose(cast, amount=600)
    cast.second.decide(call)
    page = browse(cast.reviewer, address(call), locale=locale)
    approve, facts = page.locator("[value=approve]"), page.locator("#facts")

    def covers_the_facts():
        bar, box = page.locator(".cs-actions").bounding_box(), facts.bounding_box()
        return bar["y"] < box["y"] + box["height"]

    for viewport in (LAPTOP, PHONE):
        page.set_viewport_size(viewport)
        for part in (page.locator(".cs-headline"), page.locator("#asked"), facts, approve):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert fits_its_width(page)
        assert not covers_the_facts()

    page.set_viewport_size(SMALL_PHONE)
    expect(approve).not_to_be_in_viewport()
    facts.evaluate("it => scrollBy(0, it.getBoundingClientRect().bottom - innerHeight + 90)")
    expect(approve).to_be_in_viewport(ratio=0.99)
    assert not covers_the_facts()

    for other in (f"{address(call)}edit/", f"/admin/queue/batch/?approval={call['approval_id']}"):
        page.goto(other)
        expect(page.locator(".cs-actions .primary")).not_to_be_in_viewport()


def test_an_id_breaks_only_if_it_is_wider_than_the_page(cast, browse):
    uuid = "0b9f6c1e-52ad-4e0c-9d1b"
    call = propose(cast, order_id=f"A-1001 or {uuid} or B-{'7' * 90}")
    page = browse(cast.reviewer, address(call))

    for path, selector in (
        (address(call), ".cs-headline"),
        ("/admin/queue/", "[data-item]"),
        (f"/admin/calls/{call['call_id']}/", ".cs-headline"),
    ):
        page.goto(path)
        for width in range(360, 460, 20):
            page.set_viewport_size({"width": width, "height": 800})
            for id in ("A-1001", uuid):
                assert len(set(page.locator(selector).evaluate(LINES_OF, id))) == 1
            assert fits_its_width(page)
        assert f"A-1001 or {uuid} or B-7" in page.locator(selector).inner_text()


def test_an_early_a_is_kept_but_an_early_enter_approves_nothing(cast, browse):
    call = propose(cast)
    page = browse(cast.reviewer, "/admin/queue/")
    page.clock.install(time=0)
    page.clock.pause_at(10_000)
    page.goto(address(call))
    approve = page.get_by_role("button", name="Approve")

    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(approve).to_be_disabled()
    expect(approve).to_have_css("outline-style", "dashed")
    page.clock.run_for(600)

    expect(approve).to_be_focused()
    assert states() == ["pending"]
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert states() == ["approved"]


def test_keys_edit_and_reject(cast, browse):
    first, *_rest = (propose(cast, order_id=order) for order in ("A-1", "A-2", "A-3"))
    page = browse(cast.reviewer, address(first))

    for leaves in (True, False):
        page.keyboard.press("e")
        expect(page.get_by_label("Amount")).to_be_focused()
        if leaves:
            with page.expect_navigation():
                page.keyboard.press("Escape")
    page.keyboard.type("60")
    page.get_by_label("Why you changed it").fill("Half of it was used")
    for modifier in ("Control", "Meta"):
        with page.expect_navigation():
            page.keyboard.press(f"{modifier}+Enter")
        page.keyboard.press("r")
        page.keyboard.type("a duplicate")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert states() == ["approved", "rejected", "rejected"]
    assert "Amount from 100 to 60" in (message := cast.agent.result(first)["message"])
    assert "Half of it was used" in message


def test_keys_send_a_question_and_a_live_page_leaves_its_answer_alone(cast, model, browse):
    model.will(calls(("issue_refund", REFUND)), says("Done."))
    loop.advance((run := cast.requester.ask("Refund it"))["id"])
    call = {"approval_id": Approval.objects.get().id}
    card = browse(cast.reviewer, address(call))
    card.locator("#ask summary").press("Enter")
    card.keyboard.type("Are you sure?")  # which holds the keys of Approve, Reject and Edit
    expect(card.get_by_label("Your question")).to_have_value("Are you sure?")
    card.keyboard.press("Control+Enter")
    expect(card.get_by_text("No answer yet.")).to_be_visible()

    page = browse(cast.requester, f"/admin/runs/{run['id']}/")
    box = page.get_by_label("Your answer")
    box.fill("It broke.")
    typed_in = box.element_handle()
    cast.second.decide(call, "reject", comment="No.")
    for _look in range(2):
        page.wait_for_event("requestfinished", lambda it: it.url == page.url)
    assert typed_in.evaluate("it => it === document.activeElement")

    box.blur()
    expect(box).to_have_count(0)


def test_back_after_a_batch_sends_nothing_again(cast, browse):
    for order in ("A-1", "A-2"):
        propose(cast, order_id=order)
    page = browse(cast.reviewer, "/admin/queue/")
    page.get_by_role("button", name="Tick all").click()
    page.get_by_role("button", name="Review ticked together").click()
    page.get_by_role("button", name="Reject all").click()
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Say why")).to_be_visible()
    page.get_by_label("Reason").fill("Duplicates")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("2 rejected.")).to_be_visible()

    for _step in range(2):  # the form that came back with a mistake, and then the first
        assert page.go_back().request.method == "GET"
        expect(page.get_by_text("None of these waits for you any longer.")).to_be_visible()


def test_the_warning_beside_approve_goes_when_the_backtest_ends(cast, backend, browse):
    Shop(backend)
    with_policy()
    propose(cast)
    page = browse(cast.reviewer, ask_to_publish(cast).get_absolute_url(), viewport=PHONE)
    warning = page.locator(".cs-actions").get_by_text("The backtest has not finished")
    expect(warning).to_be_visible()

    run_queued()

    expect(page.get_by_text("Newly let through")).to_be_visible()
    expect(warning).to_be_hidden()
