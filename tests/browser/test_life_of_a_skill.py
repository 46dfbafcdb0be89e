"""An author writes, tries, tests, publishes, trials and rolls back a skill, with no JSON."""

from playwright.sync_api import expect

from tests.support.authoring import request_of
from tests.support.editor import add_row, fill
from tests.support.library import SUPPORT, changed, define
from tests.support.servers import calls

ORDER = {"order_id": "A-1001"}


def shows_no_json(page):
    """Neither in what is shown nor in any box that can be typed in."""
    page.wait_for_load_state()  # until then, what scripts and styles hide still shows
    boxes = page.locator("input:visible, textarea:visible").all()
    return not {"{", "}"} & {*page.inner_text("body"), *"".join(it.input_value() for it in boxes)}


def evaluate(page):
    expect(page.get_by_role("button", name="Publish", exact=True)).to_be_hidden()
    page.get_by_role("button", name="Evaluate the draft").click()
    expect(page.get_by_text("May be published")).to_be_visible(timeout=30_000)


def versions_used(cast):
    return {cast.agent.call("look_up_an_order", ORDER).json()["version"] for _ in range(25)}


def test_a_skill_lives_its_whole_life_without_a_brace(cast, browse, backend, model, worker):
    backend.on("GET /orders/A-1001", {"status": "已发货"})
    model.will(calls(("look_up_an_order", ORDER)))
    page = browse(cast.author, "/admin/")
    page.get_by_role("link", name="Write a skill").click()
    page.get_by_role("link", name="Look something up").click()
    assert shows_no_json(page)

    page.get_by_role("button", name="Save and try").click()
    page.get_by_label("What might someone say?").fill("A-1001 到哪了")
    page.get_by_role("button", name="Try the sentence").click()
    expect(page.get_by_text("The model chose this skill")).to_be_visible()
    expect(page.locator(".cs-values").get_by_text("已发货")).to_be_visible()
    assert shows_no_json(page)
    page.get_by_role("button", name="Keep as a sample").click()
    expect(page.get_by_text("Kept as a sample")).to_be_visible()

    page.get_by_role("link", name="Publish", exact=True).click()
    evaluate(page)
    page.get_by_label("Change note").fill("The first version.")
    assert shows_no_json(page)
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("The first version.")).to_be_visible()
    define(changed(SUPPORT, skills=["look_up_an_order"]))
    assert versions_used(cast) == {"1.0.0"}

    page.get_by_role("link", name="Draft", exact=True).click()
    detail = add_row(page, "parameter")
    fill(detail, {"Label": "Detail", "Choices": "short, full", "Default": "short"})
    detail.get_by_label("Required").uncheck()
    page.get_by_role("button", name="Save and review").click()
    expect(page.get_by_text("This will be version 1.1.0")).to_be_visible()
    evaluate(page)
    fill(page, {"Change note": "Adds detail.", "Share of calls, in percent": "50"})
    page.get_by_role("button", name="Ask a reviewer to publish").click()  # as it takes more
    expect(page.get_by_role("button", name="Withdraw")).to_be_visible()
    cast.reviewer.decide(request_of({"name": "look_up_an_order"}))
    page.get_by_role("link", name="Versions", exact=True).click()
    expect(page.get_by_text("1.1.0 is on trial with 50% of calls")).to_be_visible()
    assert versions_used(cast) == {"1.0.0", "1.1.0"}

    page.reload()
    expect(page.get_by_role("row", name="Succeeded").locator("td")).to_have_text(["100%", "100%"])
    page.get_by_role("button", name="Promote 1.1.0").click()
    expect(page.locator("#trial")).to_have_count(0)
    assert versions_used(cast) == {"1.1.0"}

    page.get_by_role("button", name="Roll back to 1.0.0").click()
    expect(page.get_by_role("button", name="Withdraw")).to_be_visible()  # it drops a default
    assert versions_used(cast) == {"1.1.0"}
    cast.reviewer.decide(request_of({"name": "look_up_an_order"}))
    assert versions_used(cast) == {"1.0.0"}
    assert shows_no_json(page)
