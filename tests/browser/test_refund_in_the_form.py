"""An ordinary refund is built in the form alone, then published and called."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from skills.calls.tasks import check_call
from tests.support.authoring import request_of
from tests.support.editor import add_row, answer, fill, stored
from tests.support.forms import admin_url
from tests.support.instance import wait_for
from tests.support.library import SUPPORT, changed, define
from tests.support.servers import Answer, calls

ASKED = {"order_id": "A-1001", "lines": [{"sku": "LID", "amount": 12.5}]}


def read(name, title, path, parameter, label):
    fields = {parameter: {"type": "string", "title": label}}
    return {
        "kind": "skill",
        "name": name,
        "title": title,
        "description": f"{title}.",
        "risk": "low",
        "parameters": {"properties": fields, "required": [parameter]},
        "action": {"http": {"connection": "shop", "method": "GET", "path": path}},
    }


def unfolded(page, title):
    summary = page.locator("summary").get_by_text(title, exact=True)
    summary.click()
    return summary.locator("..")


def inside(row, noun):
    row.get_by_role("button", name=f"Add a {noun} inside").last.click()
    return row.get_by_role("group", name=f"Inner {noun}").last


def build(page):
    fill(page, {"Title": "Refund lines", "Description": "Pays back some lines of an order."})
    shape = {"Must look like": "A prefix and digits, such as A-1001", "Prefix": "A-"}
    order = add_row(page, "parameter")
    fill(order, {"Label": "订单", "Name": "order_id", **shape, "How many digits": "4"})
    order = page.get_by_role("group", name="Parameter", exact=True).first  # and no longer last
    lines = add_row(page, "parameter")
    fill(lines, {"Label": "Lines", "Type": "List of rows", "Fewest items": "1"})
    fill(inside(lines, "field"), {"Label": "SKU"})
    fill(inside(lines, "field"), {"Label": "Price", "Type": "Number"})

    fill(page, {"Connection": "shop", "Method": "POST (create, send)"})
    fill(page, {"Path": "/orders/【订单】/refunds"})
    sending = unfolded(page, "How parameters are sent")
    fill(sending, {"Send the other parameters": "Only as listed below"})
    refund = add_row(page, "value to send")
    fill(refund, {"In the": "Body", "Send as": "refund", "Holds": "Group of fields"})
    fill(inside(refund, "value"), {"Send as": "items"})
    sending.get_by_role("button", name="Lines", exact=True).click()
    unfolded(page, "Headers")
    fill(add_row(page, "header"), {"Send as": "X-Source", "Value": "desk"})
    paid = {"Field": "state", "Equals": "paid"}
    fill(page, {"Success when": "A field of the reply has a certain value", **paid})

    answer(page, "Does it change anything?", "Yes")
    answer(page, "Can that be undone?", "No")
    fill(page, {"Approval summary": "Refund part of [订单]", "Reviewer group": "finance"})
    waiting = unfolded(page, "Reminder, escalation and chat")
    fill(waiting, {"If nobody decides, also ask": "finance", "Ask them after": "4 hours"})
    fill(unfolded(page, "Rate limit"), {"Most calls": "1", "In any": "1 hour"})
    preview = unfolded(page, "Preview for the reviewer")
    fill(preview, {"Read that the reviewer sees": "Look up an order", "Order number": "[订单]"})
    check = unfolded(page, "Check after a lost answer")
    fill(check, {"Read that looks for it": "Find a refund", "Key": ""})
    check.get_by_role("button", name="Call ID").first.click()
    fill(check, {"It was done if": "A field of the reply has a certain value", **paid})

    sample = add_row(page, "sample")
    fill(sample, {"What the user says": "Refund the lid on A-1001", "订单": "A-1001"})
    sample.get_by_role("button", name="Add a row").click()
    fill(sample, {"SKU": "LID", "Price": "12.5"})

    fill(lines.get_by_role("group", name="Inner field").last, {"Label": "Amount"})
    expect(sample.get_by_label("Amount")).to_have_value("12.5")
    fill(order, {"Label": "订单号"})
    expect(page.get_by_label("Path")).to_have_value("/orders/[订单号]/refunds")
    expect(page.get_by_label("Approval summary")).to_have_value("Refund part of [订单号]")


def test_a_refund_with_lines_and_safeguards_needs_no_yaml(cast, browse, backend, model, worker):
    define(
        read("get_order", "Look up an order", "/orders/{id}", "id", "Order number"),
        read("find_refund", "Find a refund", "/refunds/{key}", "key", "Key"),
    )
    page = browse(cast.author, admin_url("catalog_skill_add") + "?start=empty")
    build(page)
    page.get_by_role("button", name="Save and review").click()
    model.will(calls(("refund_lines", ASKED)))
    page.get_by_role("button", name="Evaluate the draft").click()
    expect(page.get_by_text("May be published")).to_be_visible()
    page.get_by_label("Change note").fill("The first version.")
    page.get_by_role("button", name="Ask a reviewer to publish").click()
    expect(page.get_by_role("button", name="Withdraw")).to_be_visible()
    cast.reviewer.decide(request_of({"name": "refund_lines"}))
    assert stored("refund_lines")["approval"]["escalate"] == {"to": "finance", "after": "4h"}
    define(changed(SUPPORT, skills=["refund_lines"]))

    def refund(**changes):
        return cast.agent.call("refund_lines", ASKED | changes, on_behalf_of="requester").json()

    assert refund(order_id="1001")["code"] == refund(lines=[])["code"] == "invalid_arguments"
    call = refund()
    assert refund(order_id="A-1002")["code"] == "rate_limited"
    backend.on("GET /orders/A-1001", {"customer": "Lin Wei"})
    backend.on("POST /orders/A-1001/refunds", Answer({}, 503))  # so only the check can tell
    backend.on(f"GET /refunds/{call['call_id']}", {"state": "paid"})
    card = browse(cast.reviewer, urlsplit(call["approval_url"]).path)
    expect(card.get_by_role("heading", name="Refund part of A-1001")).to_be_visible()
    expect(card.get_by_text("Lin Wei")).to_be_visible()
    card.get_by_role("button", name="Approve").click()

    wait_for(lambda: cast.agent.result(call)["status"] == "unknown")
    check_call(call["call_id"])
    assert cast.agent.result(call)["status"] == "success"
    [sent] = backend.got("POST /orders/A-1001/refunds")
    assert (sent.json, sent.headers["X-Source"]) == ({"refund": {"items": ASKED["lines"]}}, "desk")
