"""Typed text through a reload, a second tab, an ended session and a double click."""

import json
import re

from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from accounts.people import set_password
from audit.actors import OPERATOR
from skills.catalog.models import Connection, Version
from tests.support.authoring import save, skill_of
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import propose
from tests.support.editor import add_row, fill, stored
from tests.support.forms import admin_url
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, changed
from tests.support.rows import WITH_ROWS, waiting

RESTORED = "What you had typed was put back."
PASSWORD = "made-up pass 7391"


def skill_page(name, skill=ISSUE_REFUND):
    return admin_url(f"catalog_skill_{name}", skill_of(skill))


def storage(page):
    return page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, caller):
    set_password(caller.holder, PASSWORD, actor=OPERATOR)
    page.get_by_label("Username").fill(caller.holder.username)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def test_the_editor_keeps_new_rows_through_a_reload_and_overwrites_no_other_tab(cast, browse):
    page = browse(cast.author, skill_page("change"))
    page.on("dialog", lambda it: it.accept())
    fill(page, {"Title": "Mine"})
    fill(add_row(page, "parameter"), {"Label": "Channel"})

    page.reload()

    expect(page.get_by_text(RESTORED)).to_be_visible()
    row = page.get_by_role("group", name="Parameter", exact=True).last
    expect(row.get_by_label("Label", exact=True).first).to_have_value("Channel")

    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_label("Title", exact=True)).to_have_value("Issue a refund")
    fill(other, {"Domain": "payments"})
    press(other, "Save draft")
    page.reload()
    expect(page.get_by_label("Title", exact=True)).to_have_value("Issue a refund")
    page.get_by_role("button", name="Put it back").click()
    press(page, "Save draft")
    expect(page.get_by_text("Changed by author.")).to_be_visible()
    press(page, "Save draft")

    assert (stored()["title"], stored()["domain"]) == ("Mine", "payments")
    assert "channel" in stored()["parameters"]["properties"]
    assert "Mine" not in storage(page)


def test_a_note_outlasts_back_and_a_session_and_a_double_click_publishes_once(cast, browse):
    save(cast.author, changed(LIST_REFUNDS, title="Pending refunds"))
    before = Version.objects.count()
    page = browse(cast.author, skill_page("publish", LIST_REFUNDS), viewport=PHONE)
    note = page.get_by_label("Change note")
    note.fill("Not this")
    page.goto("/admin/")
    page.go_back()
    expect(note).to_have_value("Not this")
    assert fits_its_width(page)
    page.get_by_role("button", name="Discard it").click()
    page.reload()
    expect(note).to_have_value("")

    note.fill("换了领域")
    Session.objects.all().delete()
    press(page, "Publish")
    expect(page.get_by_text("your session had ended")).to_be_visible()
    sign_in(page, cast.author)
    expect(note).to_have_value("换了领域")
    page.get_by_role("button", name="Publish", exact=True).dblclick()

    expect(page.get_by_text("Published list_pending_refunds")).to_be_visible()
    assert Version.objects.count() == before + 1


def test_no_secret_is_stored_and_the_next_person_gets_nothing(cast, browse):
    page = browse(cast.admin, admin_url("catalog_connection_change", Connection.objects.get()))
    fill_in = "boxes => boxes.map((it) => (it.value = 'made-up-secret')).length"
    assert page.locator("#id_secret, #id_private_key").evaluate_all(fill_in) == 2
    page.get_by_label("Success condition").fill("the ledger")
    page.reload()
    assert ("the ledger" in storage(page), "made-up" in storage(page)) == (True, False)

    Session.objects.all().delete()
    cast.author.holder.roles.append("admin")
    cast.author.holder.save()
    page.reload()
    sign_in(page, cast.author)

    expect(page.get_by_label("Success condition")).to_have_value("")
    assert "the ledger" not in storage(page)


def test_an_edit_keeps_no_sensitive_argument_and_a_reason_goes_onto_no_other_digest(cast, browse):
    call = propose(cast, card="6222 0000 1111 2222")
    card = f"/admin/queue/{call['approval_id']}/"
    page = browse(cast.reviewer, f"{card}edit/")
    page.locator("[name=argument-card]").fill("6222 9999")
    page.locator("[name=argument-amount]").fill("61.5")
    page.reload()
    expect(page.locator("[name=argument-amount]")).to_have_value("61.5")
    assert "6222" not in storage(page)

    page.goto(card)
    page.locator("[data-key=r]").click()
    reason = page.locator("#reject textarea")
    reason.fill("Too much")
    page.reload()
    expect(reason).to_be_visible()
    expect(reason).to_have_value("Too much")

    assert cast.second.decide(call, arguments={"amount": 200}).status_code == 200
    page.reload()
    expect(page.get_by_role("status").filter(has_text="Too much")).to_contain_text("was altered")
    expect(reason).to_have_value("")
    expect(page.get_by_role("button", name="Put it back")).to_have_count(0)


def test_rows_of_values_outlast_a_reload_and_a_part_that_redraws_itself(cast, browse):
    page = browse(cast.reviewer, f"{waiting(cast).approval.get_absolute_url()}edit/")
    page.get_by_role("button", name="Remove this row").first.click()
    page.get_by_role("button", name="Add a row").click()
    page.keyboard.type("LID-2")
    skus = page.locator("[name$='.sku']")
    typed = [it.input_value() for it in skus.all()]

    page.reload()
    assert [it.input_value() for it in skus.all()] == typed
    skus.last.fill("LID-3")
    page.evaluate("""async () => {
        const text = await (await fetch(location.href)).text();
        const fresh = new DOMParser().parseFromString(text, "text/html").querySelector(".cs-page");
        swap(document.querySelector(".cs-page"), document.adoptNode(fresh));
    }""")

    expect(skus.last).to_have_value("LID-3")
    expect(skus.last).to_be_focused()
    page.get_by_role("button", name="Discard it").click()
    expect(skus.first).to_have_value("MUG-1")


def test_only_the_sensitive_column_of_a_table_is_left_out(cast, browse):
    save(cast.author, changed(WITH_ROWS, sensitive=["price"]))
    page = browse(cast.author, skill_page("try"))
    page.get_by_role("button", name="Add a row").click()
    fill(page, {"SKU": "LID-2", "Price": "90817263"})

    page.reload()

    expect(page.get_by_label("SKU")).to_have_value("LID-2")
    assert "90817263" not in storage(page)


def test_a_samples_cell_is_left_out_once_its_field_is_ticked_as_sensitive(cast, browse):
    save(cast.author, WITH_ROWS)
    page = browse(cast.author, skill_page("change"))
    page.on("dialog", lambda it: it.accept())
    lines = page.get_by_role("group", name="Parameter", exact=True).nth(4)
    lines.get_by_role("button", name="Add a field inside").last.click()
    field = lines.get_by_role("group", name="Inner field").last
    fill(field, {"Label": "Name"})
    field.locator("summary").last.click()
    field.get_by_label("Sensitive").first.check()
    sample = page.get_by_role("group", name="Sample", exact=True)
    expect(page.locator("#editor")).to_have_attribute("data-sensitive", re.compile("%23n"))
    sample.get_by_role("button", name="Add a row").click()
    fill(sample, {"SKU": "LID-2", "Name": "Lin Wei"})

    page.reload()

    expect(sample.get_by_label("SKU")).to_have_value("LID-2")
    expect(field.get_by_label("Label", exact=True).first).to_have_value("Name")
    expect(sample.get_by_label("Earlier turns")).to_be_hidden()
    expect(lines.get_by_label("Description", exact=True).locator("visible=true")).to_have_count(1)
    assert "Lin Wei" not in storage(page)


def test_an_imports_ticks_outlast_a_reload_and_a_session(cast, browse):
    tools = json.dumps([{"name": it, "description": it} for it in ("pay", "ship", "shop")])
    source = {"source": "text", "text": tools, "connection": "shop"}
    page = browse(cast.author, cast.author.console.post("/admin/import/", source).url)
    page.fill("#narrow", "pay")
    page.click("#tick-only")

    page.reload()
    expect(page.locator("#ticked")).to_have_text("1")
    Session.objects.all().delete()
    press(page, "Import the ticked skills 1")
    sign_in(page, cast.author)

    expect(page.locator("#ticked")).to_have_text("1")
    page.get_by_role("button", name="Discard it").click()
    expect(page.locator("#ticked")).to_have_text("3")
