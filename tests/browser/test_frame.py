"""The menus and long lists, by keyboard and on a phone."""

from playwright.sync_api import expect

from accounts.models import Key
from skills.catalog.models import Agent
from tests.support.browser import PHONE
from tests.support.forms import admin_url
from tests.support.library import ISSUE_REFUND, SUPPORT, changed, define


def test_the_keyboard_alone_opens_the_menu_changes_the_theme_and_signs_out(cast, browse):
    page = browse(cast.reviewer, "/admin/", viewport=PHONE)
    keys, menu = page.keyboard, page.get_by_role("button", name="Menu", exact=True)

    menu.press("Enter")
    expect(page.get_by_role("link", name="Today", exact=True)).to_be_focused()
    keys.press("Escape")
    expect(menu).to_be_focused()
    expect(page.locator("#nav-sidebar")).to_be_hidden()

    keys.press("Enter")
    page.get_by_role("button", name="reviewer").press("Enter")
    expect(page.get_by_role("button", name="Dark", exact=True)).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(page.locator("html")).to_have_class("dark")
    page.get_by_role("button", name="Sign out").press("Enter")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_the_add_button_leaves_room_for_the_title_on_a_phone(cast, browse):
    page = browse(cast.admin, "/admin/approvals/channel/", viewport=PHONE)

    expect(page.get_by_role("link", name="Add", exact=True)).to_be_visible()
    title = page.locator(".cs-title h1 > :last-child")
    assert title.evaluate("it => it.scrollWidth <= it.clientWidth")


def test_a_long_list_of_skills_is_narrowed_and_keeps_its_hidden_ticks(cast, browse):
    more = [changed(ISSUE_REFUND, name=f"refund_{number}") for number in range(6)]
    define(*more, changed(SUPPORT, skills=[*SUPPORT["skills"], *(it["name"] for it in more)]))
    page = browse(cast.admin, admin_url("catalog_agent_connect", Agent.objects.get()))
    narrow, boxes = page.get_by_label("Narrow the list"), page.get_by_role("checkbox")
    page.get_by_label("Only some skills").check()

    for name in ("issue_refund", "draft_reply"):
        narrow.fill(name.upper())
        expect(boxes).to_have_count(1)
        boxes.check()
        narrow.press("Enter")  # which must not issue the key yet
    page.get_by_role("button", name="Issue key").click()

    expect(page.locator("#secret")).to_be_visible()
    assert Key.objects.latest("created_at").scope.skills == {"issue_refund", "draft_reply"}
