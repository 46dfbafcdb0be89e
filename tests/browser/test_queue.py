"""Clearing the queue, on a phone and by keyboard."""

from playwright.sync_api import expect

from approvals.models import Approval
from tests.support.browser import PHONE, fits_its_width


def propose(cast, *orders):
    for order in orders:
        cast.agent.call(
            "issue_refund", {"order_id": order, "amount": 100}, on_behalf_of="requester"
        )


def states():
    return list(Approval.objects.order_by("created_at").values_list("state", flat=True))


def test_a_reviewer_clears_the_queue_on_a_phone(cast, backend, worker, browse):
    propose(cast, "A-1", "A-2", "A-" + "3" * 150)
    page = browse(cast.reviewer, "/admin/queue/", viewport=PHONE, has_touch=True, is_mobile=True)
    approve, headline = page.get_by_role("button", name="Approve"), page.locator(".cs-headline")
    assert fits_its_width(page)

    page.get_by_text("order A-1").tap()
    expect(approve).to_be_in_viewport(ratio=1)
    approve.tap()

    expect(headline).to_contain_text("A-2")
    page.get_by_role("button", name="Reject").tap()
    page.get_by_label("Reason").fill("重复申请")
    page.get_by_role("button", name="Reject with this reason").tap()

    expect(headline).to_contain_text("A-333")
    assert fits_its_width(page)
    page.get_by_role("link", name="Edit").tap()
    page.get_by_label("Amount").fill("60")
    assert fits_its_width(page)
    approve.tap()

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    expect(page.locator("#recent").get_by_text("Succeeded")).to_have_count(2, timeout=60_000)
    assert fits_its_width(page)
    assert states() == ["approved", "rejected", "approved"]
    assert sorted(it.json["amount"] for it in backend.got("POST /refunds")) == [60, 100]


def test_keys_decide_but_no_single_key_approves(cast, browse):
    propose(cast, "A-1", "A-2", "A-3")
    page = browse(cast.reviewer, "/admin/queue/")
    approve, headline = page.get_by_role("button", name="Approve"), page.locator(".cs-headline")

    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(headline).to_contain_text("A-1")
    page.wait_for_load_state()
    page.keyboard.press("j")
    expect(headline).to_contain_text("A-2")
    page.wait_for_load_state()
    expect(approve).to_be_enabled()
    page.keyboard.press("a")
    expect(approve).to_be_focused()
    assert states() == ["pending"] * 3
    page.keyboard.press("Enter")

    expect(headline).to_contain_text("A-3")
    page.wait_for_load_state()
    page.keyboard.press("r")
    page.keyboard.type("a duplicate")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(headline).to_contain_text("A-1")
    assert states() == ["pending", "approved", "rejected"]


def test_the_menu_counts_new_work_without_a_reload_and_a_batch_clears_it(cast, browse):
    page = browse(cast.reviewer, "/admin/")
    count = page.locator('[data-count="approvals"]')
    expect(count).to_be_hidden()

    propose(cast, "A-1", "A-2")
    expect(count).to_have_text("2", timeout=60_000)

    count.click()
    page.get_by_role("button", name="Tick all").click()
    page.get_by_role("button", name="Review ticked together").click()
    expect(page.locator("#totals")).to_contain_text("Amount in all: 200")
    page.get_by_role("button", name="Approve all 2").click()

    expect(page.get_by_text("2 approved.")).to_be_visible()
    assert states() == ["approved", "approved"]
