"""A reviewer on a phone changes a refund's line items by keyboard."""

from decimal import Decimal

from playwright.sync_api import expect

from skills.calls.models import Call
from tests.support.browser import PHONE, fits_its_width
from tests.support.rows import POT, waiting


def test_rows_are_added_and_removed_by_keyboard_and_the_card_shows_what_changed(cast, browse):
    card = waiting(cast).approval.get_absolute_url()
    page = browse(cast.reviewer, f"{card}edit/", viewport=PHONE)

    page.get_by_role("button", name="Remove this row").first.press("Enter")
    page.keyboard.press("Enter")  # on "Add a row", where removing left the focus
    for text, key in (("LID-2", "Tab"), ("1,5", "Tab"), ("¥1,500.50", "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    expect(page.get_by_label("Quantity").last).to_be_focused()
    expect(page.get_by_text("The comma in “1,5” is unclear")).to_be_visible()
    assert fits_its_width(page)
    page.get_by_label("Quantity").last.fill("3")
    page.get_by_role("button", name="Approve with these values").click()
    page.wait_for_url(lambda url: "edit" not in url)

    lid = {"sku": "LID-2", "quantity": 3, "price": Decimal("1500.50")}
    assert Call.objects.get().arguments["lines"] == [POT, lid]
    page = browse(cast.second, card, viewport=PHONE)
    expect(page.get_by_role("row", name="removed MUG-1")).to_be_visible()
    expect(page.get_by_role("row", name="added LID-2 3 1500.50")).to_be_visible()
    assert "{" not in page.locator(".cs-page").inner_text()
    assert fits_its_width(page)
