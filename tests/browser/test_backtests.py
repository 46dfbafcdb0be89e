"""A backtest's result and a suggestion arrive on an open page, and lose nothing that is typed."""

from playwright.sync_api import expect

from tests.support.authoring import save, skill_of
from tests.support.backtests import approved_for_long, run_queued
from tests.support.calls import propose
from tests.support.forms import admin_url
from tests.support.library import ISSUE_REFUND, changed


def test_the_result_takes_the_place_of_the_progress(cast, browse):
    propose(cast)
    rules = [{"require": "args.amount < 10", "message": "No."}]
    skill = save(cast.author, changed(ISSUE_REFUND, rules=rules))
    page = browse(cast.author, admin_url("catalog_skill_publish", skill))
    page.get_by_label("Change note").fill("Typed meanwhile")
    expect(page.get_by_role("progressbar", name="Calls judged")).to_be_visible()

    run_queued()

    expect(page.get_by_text("Newly refused (1)")).to_be_visible()
    expect(page.get_by_label("Change note")).to_have_value("Typed meanwhile")


def test_a_suggestion_is_taken_by_its_button_and_not_by_enter(cast, browse):
    approved_for_long(cast, [40] * 31)
    page = browse(cast.author, admin_url("catalog_skill_change", skill_of(ISSUE_REFUND)))
    run_queued()
    button, title = (
        page.get_by_role("button", name="Add it to the draft"),
        page.locator("#id_title"),
    )
    expect(button).to_be_visible()

    title.fill("First")
    title.press("Enter")
    expect(page.get_by_text("Draft saved.")).to_be_visible()
    assert not skill_of(ISSUE_REFUND).draft.standing
    title.fill("Second")
    button.click()

    expect(page.get_by_text("The standing approval is in the draft.")).to_be_visible()
    draft = skill_of(ISSUE_REFUND).draft
    assert (draft.title, [*draft.standing]) == ("Second", ["routine"])
