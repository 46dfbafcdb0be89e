"""The editor's rows, chips and advice in a real browser."""

from playwright.sync_api import expect

from skills.catalog.models import Skill
from tests.support.browser import PHONE, fits_its_width
from tests.support.editor import add_row, answer, fill
from tests.support.forms import admin_url


def test_rows_are_added_and_removed_and_the_rest_of_the_form_follows(cast, browse):
    page = browse(cast.author, admin_url("catalog_skill_add"), viewport=PHONE)
    page.get_by_role("link", name="Look something up").click()
    expect(page.get_by_label("Prompt", exact=True)).to_be_hidden()

    region = add_row(page, "parameter")
    fill(region, {"Label": "地区"})
    expect(region.get_by_label("Name")).to_have_attribute("placeholder", "di_qu")
    expect(page.locator("#advice")).to_contain_text("“地区” takes any text")
    fill(region, {"Choices": "华东、华南"})
    expect(page.locator("#advice")).not_to_contain_text("takes any text")
    fill(add_row(page, "parameter"), {"Label": "Count", "Type": "Whole number"})
    add_row(page, "parameter").get_by_role("button", name="Remove").click()

    fill(page, {"Path": "/orders/[order_id]/"})
    page.locator("#chips-path").get_by_role("button", name="地区").click()
    expect(page.get_by_label("Path")).to_have_value("/orders/[order_id]/[地区]")
    fill(add_row(page, "rule"), {"Field": "Count", "Comparison": "is at most …", "Value": "9"})
    page.get_by_role("group", name="Sample").first.get_by_role("button", name="Remove").click()
    fill(page.get_by_role("group", name="Sample"), {"地区": "华南", "Count": "3"})

    answer(page, "Does it change anything?", "Yes")
    answer(page, "Can that be undone?", "Yes")
    answer(page, "Does it pay", "No")
    expect(page.locator("#risk-level")).to_contain_text("Medium")
    fill(page, {"Skill that undoes it": "discard_draft", "id": "7"})
    assert fits_its_width(page)
    page.get_by_role("button", name="Save draft").click()

    expect(page.get_by_text("Draft saved")).to_be_visible()
    skill = Skill.objects.get(name="look_up_an_order").draft
    assert list(skill.inputs) == ["order_id", "di_qu", "count"]
    assert skill.action.http.path == "/orders/{order_id}/{di_qu}"
    assert skill.rules[0].message == "This is allowed only if Count is at most 9."
    assert (skill.risk, skill.undo.arguments) == ("medium", {"id": 7})
    assert [it.params for it in skill.samples] == [
        {"order_id": "A-1002", "di_qu": "华南", "count": 3}
    ]


def test_a_mistake_in_a_folded_field_is_shown(cast, browse):
    page = browse(cast.author, admin_url("catalog_skill_add") + "?start=look_up")
    fill(add_row(page, "parameter"), {"Label": "Count", "Type": "Number", "Highest": "lots"})
    page.get_by_label("Title").press("Enter")
    expect(page.locator(".cs-entry").get_by_text("“lots” is not a number")).to_be_visible()
