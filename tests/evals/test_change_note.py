"""The Publish page in a browser, while its draft is evaluated again."""

from playwright.sync_api import expect

from tests.support.authoring import skill_of
from tests.support.evals import LISTING, evaluate
from tests.support.forms import admin_url
from tests.support.library import changed


def test_the_change_note_outlasts_evaluating_again(tested, browse):
    evaluate(tested, changed(LISTING, title="Other"))
    page = browse(tested.author, admin_url("catalog_skill_publish", skill_of(LISTING)))
    page.get_by_label("Change note").fill("My note")

    page.get_by_role("button", name="Evaluate again").click()
    page.get_by_role("button", name="Cancel").click()

    expect(page.get_by_text("What you had typed was put back.")).to_be_visible()
    expect(page.get_by_label("Change note")).to_have_value("My note")
