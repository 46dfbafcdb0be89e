"""The whole job, on a real `countersign up --demo`: write, ask, approve, find."""

import pytest
import urllib3
from playwright.sync_api import expect

from tests.support.editor import add_row, answer, fill
from tests.support.instance import QUICK_PASSWORDS, Instance

SUMMARY = "Pay back ¥129.50 on A-1001"
PATIENTLY = {"timeout": 60_000}


@pytest.fixture
def site(tmp_path, chromium):
    """The demo, with its own issue_refund out of the way, for the author to write one."""
    with Instance(tmp_path, demo=True, migrated=True, env=QUICK_PASSWORDS) as site:
        with site.database() as database:
            database.execute("UPDATE catalog_skill SET name = 'old' WHERE name = 'issue_refund'")
        yield site


@pytest.fixture
def sign_in(site, new_page):
    def as_person(name):
        page = new_page(site.url)
        page.goto("/")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(site.sign_ins[name])
        page.get_by_role("button", name="Sign in").click()
        return page

    return as_person


def refunds_paid(site):
    port, token = ((site.data_dir / name).read_text() for name in ("demo-port", "demo-shop.key"))
    url = f"http://127.0.0.1:{int(port)}/refunds"
    paid = urllib3.request("GET", url, headers={"Authorization": f"Bearer {token}"}).json()
    return [(refund["order_id"], refund["amount"]) for refund in paid["refunds"]]


def write_issue_refund(page):
    page.get_by_role("link", name="Start with an empty page").click()
    fill(page, {"Title": "发起退款", "Name": "issue_refund", "Description": "Pays money back."})
    fill(add_row(page, "parameter"), {"Label": "Order", "Name": "order_id"})
    fill(add_row(page, "parameter"), {"Label": "Amount", "Type": "Number", "Highest": "5000"})
    fill(add_row(page, "parameter"), {"Label": "Reason", "Choices": "damaged, late, other"})
    fill(page, {"Connection": "shop", "Method": "POST (create, send)", "Path": "/refunds"})
    fill(page, {"Success when": "A field of the reply has a certain value"})
    fill(page, {"Field": "state", "Equals": "paid"})
    answer(page, "Does it change anything?", "Yes")
    answer(page, "Can that be undone?", "No")
    fill(page, {"Approval summary": "Pay back ¥[amount as money] on [order_id]"})
    fill(page, {"Reviewer group": "finance"})


def test_a_skill_is_written_used_approved_and_found_in_the_log(site, sign_in):
    author = sign_in("author")
    author.get_by_role("link", name="Write a skill").click()
    write_issue_refund(author)
    author.get_by_role("button", name="Save and review").click()
    author.get_by_label("Change note").fill("The first version.")
    author.get_by_role("button", name="Ask a reviewer to publish").click()
    reviewer = sign_in("reviewer")
    reviewer.get_by_text("Publish 发起退款").click()
    reviewer.get_by_role("button", name="Approve").click()
    expect(author.get_by_text("The draft is published")).to_be_visible(**PATIENTLY)

    requester = sign_in("requester")
    requester.get_by_role("link", name="Ask an agent").first.click()
    expect(requester.get_by_text("This is a script")).to_be_visible()
    requester.get_by_role("button", name="订单 A-1001 坏了，请退款").click()
    requester.get_by_role("button", name="Ask", exact=True).click()
    steps = requester.locator("#run .cs-card")
    expect(steps).to_contain_text(["Succeeded", "Waiting for approval"], **PATIENTLY)
    assert refunds_paid(site) == []

    reviewer.goto("/")
    reviewer.get_by_text(SUMMARY).click()
    expect(reviewer.locator(".cs-values dd > bdi")).to_have_text(["A-1001", "129.5", "damaged"])
    expect(
        reviewer.get_by_role("blockquote").get_by_text("订单 A-1001 坏了，请退款")
    ).to_be_visible()
    reviewer.get_by_role("button", name="Approve").click()

    expect(requester.get_by_text("已为订单 A-1001 退款 ¥129.50")).to_be_visible(**PATIENTLY)
    assert refunds_paid(site) == [("A-1001", 129.5)]

    auditor = sign_in("auditor")
    auditor.get_by_role("searchbox", name="Search the audit log").fill("A-1001")
    auditor.keyboard.press("Enter")
    story = ["Succeeded", "Succeeded", "Sending", "Approved"]
    story += ["Vote cast", "Card viewed", "Approval requested", "Call accepted"]
    expect(auditor.locator("article .cs-badge")).to_contain_text(story)
    expect(auditor.locator("article", has_text="Vote cast")).to_contain_text("reviewer")
    expect(auditor.get_by_role("heading", name=SUMMARY).first).to_be_visible()
    assert "Traceback" not in site.log
