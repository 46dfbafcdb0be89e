"""The example of docs/policy.md, built from scratch in a real browser with no CEL."""

from decimal import Decimal

from playwright.sync_api import expect

from skills.catalog.models import Skill
from tests.support.browser import PHONE, fits_its_width
from tests.support.editor import add_row, fill
from tests.support.forms import admin_url
from tests.support.library import define
from tests.support.policy import CUSTOMER_DAY, GET_ORDER, LEFT, ORDER

DAILY = "Total Amount per Customer in 24 hours"


def test_a_policy_is_built_by_picking_and_reads_back_as_sentences(cast, browse):
    define(GET_ORDER)
    refund = Skill.objects.get(name="issue_refund")
    page = browse(cast.author, admin_url("catalog_skill_change", refund), viewport=PHONE)

    fill(add_row(page, "fact"), {"Read by": "Look up an order", "Order id": "Order"})
    total = {"Adds up": "Amount", "Kept apart by": "Order's Customer", "Over the last": "24 hours"}
    fill(add_row(page, "total"), total | {"Name": "customer_day"})

    rule = add_row(page, "rule")
    fill(rule, {"Field": "Amount", "Comparison": "is at most …", "Compared with": "Order's Paid"})
    rule.get_by_label("Calculate", exact=True).nth(1).select_option(label="−")
    fill(rule, {"Calculate with": "Order's Refunded", "Message if it is broken": "Only "})
    expect(rule).to_contain_text("Amount is at most Order's Paid − Order's Refunded")
    rule.get_by_role("button", name="Order's Paid − Order's Refunded").click()
    page.keyboard.type(" is left to refund.")
    fill(add_row(page, "rule"), {"Field": DAILY, "Comparison": "is at most …", "Value": "1,000"})

    standing = add_row(page, "standing approval")
    fill(
        standing, {"Name": "small", "Field": "Amount", "Comparison": "is at most …", "Value": "50"}
    )
    standing.get_by_role("button", name="+ Items of a list").click()
    expect(standing.get_by_label("For which items")).to_be_focused()
    lines = standing.get_by_role("group", name="Items of a list")
    lines.get_by_role("button", name="Remove this part").last.click()
    standing.get_by_role("button", name="+ Comparison").click()
    state = standing.get_by_role("group", name="Comparison").nth(1)
    fill(state, {"Field": "Order's State", "Comparison": "is …", "Value": "delivered"})
    caps = {"Most calls": "100", "In any": "24h", "Amount to cap": "Amount"}
    fill(standing, caps | {"Most it may add up to": "2000", "Spot checks, in percent": "10"})
    assert fits_its_width(page)
    page.get_by_role("button", name="Save draft").click()

    expect(standing.get_by_text("Write a date")).to_be_visible()
    expect(standing).to_contain_text("Amount is at most 50 and Order's State is “delivered”")
    fill(standing, {"Last day": "2999-03-31"})
    page.get_by_role("button", name="Save and review").click()

    expect(page.get_by_text("Standing approval small added")).to_contain_text("at most 100 calls")
    data = Skill.objects.get(name="issue_refund").data
    assert (data["facts"], data["totals"]) == ({"order": ORDER}, {"customer_day": CUSTOMER_DAY})
    assert data["rules"] == [
        LEFT,
        {
            "require": "totals.customer_day <= 1000",
            "message": f"This is allowed only if {DAILY} is at most 1000.",
        },
    ]
    assert data["approval"]["standing"] == [
        {
            "name": "small",
            "when": 'args.amount <= 50 && facts.order.state == "delivered"',
            "calls": 100,
            "sum": {"of": "args.amount", "at_most": 2000},
            "per": "24h",
            "until": "2999-03-31",
            "spot_check": Decimal("0.1"),
        }
    ]
