"""Versions side by side: pins, trials, promotion, rolling back and retirement."""

import re
from collections import Counter

import pytest

from countersign.errors import Refused
from skills.catalog.drafts import pending_request
from skills.catalog.pins import Bucket, resolve
from tests.support.authoring import press, publish, request_of, skill_of
from tests.support.calls import approved, deliver, look
from tests.support.cast import events
from tests.support.forms import admin_url
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, SUPPORT, changed, define
from tests.support.servers import Answer, calls, says

PATCH = changed(LIST_REFUNDS, description="The new way.")
MINOR = changed(LIST_REFUNDS, parameters__properties__since={"type": "string"})
MAJOR = changed(LIST_REFUNDS, parameters__properties__region__enum=["华南"])


def version_called(cast, **more):
    return look(cast, **more).json()["version"]


def roll_back_with_review(cast, number):
    press(cast.author, LIST_REFUNDS, number, "roll_back")
    if pending_request(skill_of(LIST_REFUNDS)):
        cast.reviewer.decide(request_of(LIST_REFUNDS))


def pin_agent(pin):
    define(changed(SUPPORT, skills=[f"list_pending_refunds@{pin}"]))


@pytest.mark.parametrize(
    ("pin", "number"),
    [(None, "2.0.0"), ("1", "1.1.0"), ("1.0", "1.0.1"), ("1.0.0", "1.0.0"), ("3", None)],
)
def test_a_caller_may_pin_a_major_or_an_exact_version(pin, number, cast):
    for definition in (PATCH, MINOR, MAJOR):
        define(definition)

    assert version_called(cast, version=pin) == number


def test_a_trial_takes_its_share_and_more_share_only_adds_callers(cast):
    publish(cast.author, PATCH, percent="20")
    skill = skill_of(PATCH)

    def drawn():
        return {n for n in range(2000) if resolve(skill, "", Bucket(str(n))) == skill.candidate}

    at_first = drawn()
    skill.candidate_percent = 60
    assert 300 < len(at_first) < 500
    assert at_first < drawn()


def test_direct_calls_reach_both_versions_and_the_page_compares_them(cast, backend):
    backend.on("GET /v2/refunds", Answer({}, 400))
    publish(cast.author, changed(PATCH, action__http__path="/v2/refunds"), percent="50")
    cast.reviewer.decide(request_of(PATCH))

    seen = Counter(version_called(cast) for _call in range(40))

    assert set(seen) == {"1.0.0", "1.0.1"}
    page = cast.auditor.console.get(admin_url("catalog_skill_versions", skill_of(PATCH))).text
    cells = re.findall(r"<td>([^<]+)", page)
    assert cells[:4] == [str(seen["1.0.0"]), str(seen["1.0.1"]), "100%", "0%"]
    assert all(cell.endswith(" ms") for cell in cells[4:8])
    assert "Promote" not in page
    listing = cast.author.console.get(admin_url("catalog_skill_changelist")).text
    assert "1.0.0 → 1.0.1 (50%)" in listing
    assert re.search(rf">40<.*?>{seen['1.0.1'] / 40:.0%}<", listing, re.DOTALL)


def test_a_trial_never_takes_a_call_that_is_pinned_elsewhere_or_does_not_fit_it(cast):
    publish(cast.author, MAJOR, percent="99")

    assert {version_called(cast) for _call in range(5)} == {"1.0.0"}
    south = cast.agent.call("list_pending_refunds", {"region": "华南"}, version="1")
    assert south.json()["version"] == "1.0.0"


def test_a_run_sees_and_calls_one_version_even_if_the_share_moves(cast, model, worker):
    publish(cast.author, PATCH, percent="50")
    asks = calls(("list_pending_refunds", {"region": "华东"}))

    def moves_the_share_away(request):
        on_trial = "The new way." in str(request.json["tools"])
        press(cast.author, PATCH, "1.0.1", "share", percent="1" if on_trial else "99")
        return asks

    model.will(asks, moves_the_share_away, asks, says("Done."))
    cast.requester.run_when(cast.requester.ask("List them"), "succeeded")

    [number] = {result["version"] for result in model.results}
    assert {"The new way." in str(it["tools"]) for it in model.prompts} == {number == "1.0.1"}


def test_a_write_goes_on_trial_only_once_it_is_approved(cast):
    publish(cast.author, changed(ISSUE_REFUND, title="New"), percent="10")
    assert skill_of(ISSUE_REFUND).candidate is None

    cast.reviewer.decide(request_of(ISSUE_REFUND))

    shown = cast.agent.get("skills/issue_refund").json()
    assert (shown["version"], shown["candidate"]) == ("1.0.0", "1.0.1")


def test_promote_and_then_roll_back_once_however_often_it_is_clicked(cast):
    define(changed(LIST_REFUNDS, title="Second"))
    publish(cast.author, PATCH, percent="10")
    press(cast.author, PATCH, "1.0.2", "promote")
    assert version_called(cast) == "1.0.2"

    assert "1.0.1 now takes all calls" in press(cast.author, PATCH, "1.0.2", "roll_back")
    assert "not the newest" in press(cast.author, PATCH, "1.0.2", "roll_back")

    assert version_called(cast) == "1.0.1"
    assert skill_of(PATCH).draft.description == "The new way."
    [event] = events("version.rolled_back")
    assert (event["actor"]["name"], event["version"], event["live"]) == ("author", "1.0.2", "1.0.1")


def test_a_version_that_was_rolled_back_is_passed_over_from_then_on(cast):
    publish(cast.author, PATCH, percent="10")
    press(cast.author, PATCH, "1.0.1", "roll_back")
    define(MAJOR)

    assert version_called(cast, version="1") == "1.0.0"
    roll_back_with_review(cast, "2.0.0")
    assert version_called(cast) == "1.0.0"
    assert "no earlier version" in press(cast.author, MAJOR, "1.0.0", "roll_back")


@pytest.mark.parametrize(
    ("rolled_back", "fix", "number"),
    [
        (MAJOR, PATCH, "1.0.1"),
        (MAJOR, changed(MAJOR, title="Fixed"), "2.0.1"),
        (MINOR, PATCH, "2.0.0"),  # it drops what 1.1.0 took, and someone may have pinned that
    ],
)
def test_numbers_stay_truthful_after_a_rollback(rolled_back, fix, number, cast):
    published = define(rolled_back)[-1].split()[-1]
    roll_back_with_review(cast, published)

    assert define(fix)[-1] == f"Published list_pending_refunds {number}"


def test_a_deprecated_version_keeps_its_pins_and_takes_no_new_ones(cast):
    pin_agent("1")
    define(MAJOR)

    press(cast.author, MAJOR, "1.0.0", "deprecate")

    assert look(cast).json()["status"] == "success"
    assert cast.agent.get("skills/list_pending_refunds").json()["standings"] == {
        "1.0.0": "deprecated"
    }
    with pytest.raises(Refused, match="@1 is deprecated"):
        define(changed(SUPPORT, name="newcomer", skills=["list_pending_refunds@1"]))


def test_a_version_is_retired_only_once_nothing_pins_it(cast):
    pin_agent("1.0.0")
    first = look(cast, once="k", version="1.0.0").json()
    assert "is in use" in press(cast.author, PATCH, "1.0.0", "retire")
    define(PATCH)
    assert "still pinned by support" in press(cast.author, PATCH, "1.0.0", "retire")

    pin_agent("1")
    assert "is retired" in press(cast.author, PATCH, "1.0.0", "retire")

    assert look(cast, version="1.0.0").json()["code"] == "unknown_skill"
    assert look(cast, once="k", version="1.0.0").json() == first


def test_a_call_that_was_approved_still_ends_on_its_retired_version(cast):
    call = approved(cast)
    define(changed(ISSUE_REFUND, title="New"))
    press(cast.author, ISSUE_REFUND, "1.0.0", "retire")

    assert (deliver(cast, call)["status"], call["version"]) == ("success", "1.0.0")


@pytest.mark.parametrize(
    "tightened",
    [
        {"risk": "high"},
        {"rules": [{"require": "false", "message": "No."}]},
        {"allowed_groups": ["finance"]},
    ],
)
def test_only_an_administrators_pin_reaches_a_version_with_weaker_safeguards(
    tightened, cast, backend
):
    define(changed(LIST_REFUNDS, **tightened))

    assert "weaker safeguards" in look(cast, version="1.0.0").json()["message"]
    pin_agent("1")
    assert look(cast, version="1.0.0").status_code == 403
    assert backend.received == []

    pin_agent("1.0.0")
    assert look(cast, version="1.0.0").json()["status"] == "success"
