"""A draft is published only if it does no worse on its cases, and steals nobody's."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from skills.catalog.models import LanguageModel
from tests.support.authoring import press, publish, request_of, save, skill_of
from tests.support.cast import events
from tests.support.evals import LISTING, TRACKING, evaluate, page_of, post_to, reader
from tests.support.library import ISSUE_REFUND, changed, define
from tests.support.servers import says

WORSE = changed(LISTING, description="Does things.")
BETTER = changed(LISTING, description="Lists pending refunds, the backlog.")
GREEDY = changed(BETTER, use_when="A delivery is late.")


def live_number(definition=LISTING):
    return skill_of(definition).live.number


def override(caller, **typed):
    data = {
        "do": "override",
        "reason": "The old cases are wrong.",
        "revision": skill_of(LISTING).revision,
    }
    return post_to(caller, LISTING, "evaluate", **data | typed)


def test_a_worsened_description_is_blocked(tested):
    evaluation = evaluate(tested, WORSE)
    assert (evaluation.live_score.trigger, evaluation.score.trigger) == (75, 50)
    assert "below the live version" in publish(tested.author, WORSE).errors["__all__"]
    assert live_number() == "1.0.0"
    worse = [
        it for it in page_of(tested.author, LISTING, "evaluation").context["lines"] if it.change < 0
    ]
    assert [it.case.user_input for it in worse] == ["pending in 华东"]


def test_an_improved_one_is_let_through_and_the_version_keeps_its_cases_and_score(tested):
    evaluate(tested, LISTING), evaluate(tested, BETTER)
    publish(tested.author, BETTER)
    assert live_number() == "1.0.1"
    assert "It scores 100 on default" in events("skill.published")[-1]["findings"][0]
    evaluate(tested, changed(WORSE, cases=[]))
    charted = page_of(tested.author, LISTING, "evaluation").context["by_version"]
    assert [(it.number, result.score.score) for it, result in charted] == [
        ("1.0.0", 70.6),
        ("1.0.1", 100),
    ]
    live = skill_of(LISTING).live
    assert len(live.definition.all_cases) == 4
    assert ">100</a>" in page_of(tested.author, LISTING, f"versions/{live.id}").text


def test_a_neighbours_loss_is_caught_though_the_draft_itself_scores_higher(tested):
    evaluation = evaluate(tested, GREEDY)
    assert evaluation.score.score > evaluation.live_score.score
    page = publish(tested.author, GREEDY)
    assert "track_parcel loses 1 request" in page.errors["__all__"]
    assert live_number() == "1.0.0"


def test_what_a_neighbour_gets_wrong_anyway_is_not_blamed_on_the_draft(tested):
    define(changed(TRACKING, cases=[{"user_input": "pending refunds 华东"}]))
    evaluation = evaluate(tested, BETTER)
    (trial,) = evaluation.trials.filter(side="neighbour")
    assert (trial.taken_by, trial.is_stolen) == (LISTING["name"], False)


def test_a_result_counts_only_for_the_very_draft_and_live_version(tested):
    assert "has not been evaluated" in publish(tested.author, BETTER).errors["__all__"]
    evaluate(tested, BETTER)
    retitled = changed(BETTER, title="Backlog")
    assert (
        "has changed since the last evaluation"
        in publish(tested.author, retitled).errors["__all__"]
    )
    define(retitled)
    evaluate(tested, again := changed(BETTER, title="Again"))
    press(tested.author, LISTING, "1.0.1", "roll_back")
    assert (
        "has changed since the last evaluation" in publish(tested.author, again).errors["__all__"]
    )


def test_a_pass_on_another_model_does_not_wipe_out_a_failure(tested, backend):
    backend.on("POST /v1/chat/completions", says("No idea."))
    define({"kind": "model", "name": "dim", "base_url": f"{backend.url}/v1", "model": "m"})
    evaluate(tested, WORSE), evaluate(tested, WORSE, model="dim")
    assert "on default" in publish(tested.author, WORSE).errors["__all__"]
    evaluate(tested, edited := changed(WORSE, title="."), model="dim")
    assert "An earlier draft failed on default" in publish(tested.author, edited).errors["__all__"]


@pytest.mark.parametrize(
    ("instead", "said"),
    [
        ([], "was deleted"),
        ([{"user_input": "backlog 华东", "trigger": False}], "now expects something else"),
    ],
)
def test_getting_rid_of_a_failing_case_shows(tested, instead, said):
    evaluate(tested, LISTING)
    tidied = changed(LISTING, cases=[LISTING["cases"][0], *instead])
    evaluate(tested, tidied)
    page = page_of(tested.author, LISTING, "publish").text
    assert f"A failing case {said}: “backlog 华东”" in page
    assert "“track parcel" not in page  # deleted too, but it passed
    publish(tested.author, tidied)
    assert said in events("skill.published")[-1]["findings"][-1]
    save(tested.author, changed(tidied, title="Later"))
    assert "A failing case" not in page_of(tested.author, LISTING, "publish").text


def test_only_an_administrator_overrides_with_a_reason_and_auditors_see_it(tested):
    evaluate(tested, WORSE)
    assert override(tested.author).status_code == override(tested.auditor).status_code == 403
    assert "Give a reason" in override(tested.admin, reason=" ").text
    assert "has changed" in override(tested.admin, revision=1).text
    assert not events("evaluation.overridden")
    override(tested.admin)
    publish(tested.author, WORSE)
    assert live_number() == "1.0.1"
    report = tested.auditor.console.get("/admin/exceptions/")
    assert {it.name: it.count for it in report.context["sections"]}["override"] == 1
    assert "The old cases are wrong." in report.text


def test_an_override_lapses_with_the_next_edit(tested):
    save(tested.author, WORSE)
    override(tested.admin)
    assert publish(tested.author, changed(WORSE, title="More")).errors


def test_with_no_model_it_is_published_and_called_unevaluated(tested):
    LanguageModel.objects.all().delete()
    save(tested.author, WORSE)
    assert "unevaluated: no model is set up" in page_of(tested.author, LISTING, "publish").text
    publish(tested.author, WORSE)
    assert live_number() == "1.0.1"


def test_a_reviewer_sees_the_score_and_a_later_failure_still_stops_it(tested, model):
    draft = changed(ISSUE_REFUND, use_when="Promptly.", cases=[{"user_input": "money back A-1 ¥5"}])
    evaluate(tested, draft)
    publish(tested.author, draft)
    asked = request_of(draft)
    card = tested.reviewer.console.get(reverse("approval", args=[asked["approval_id"]]))
    assert "It scores 100 on default" in card.text

    model.will(
        lambda request: says("No.") if "Promptly" in request.raw.decode() else reader(request)
    )
    evaluate(tested, draft)
    refusal = tested.reviewer.decide(asked)
    assert (refusal.status_code, live_number(draft)) == (409, "1.0.0")
    assert "below the live version" in refusal.json()["message"]


def test_a_new_easy_part_does_not_hide_a_loss_on_the_others(tested):
    cases = [{"user_input": f"pending {it} 华东"} for it in "ab"] + [
        {"user_input": f"{it} 华东", "trigger": False} for it in ("lists", "refunds", "walrus")
    ]
    define(changed(LISTING, returns=None, samples=[], cases=cases))
    evaluation = evaluate(
        tested, draft := changed(LISTING, samples=[], cases=cases, use_when="A walrus.")
    )
    assert (evaluation.live_score.score, evaluation.score.score) == (60, 60)
    assert "scores 40 and the live version 60" in publish(tested.author, draft).errors["__all__"]


@pytest.mark.parametrize(
    "change", [{"action__http__path": "/gone"}, {"rules": [{"require": "false", "message": "No."}]}]
)
def test_a_draft_whose_calls_fail_is_blocked_though_no_case_checks_a_result(tested, change):
    evaluate(tested, draft := changed(TRACKING, **change))
    assert "fails, or is refused" in publish(tested.author, draft).errors["__all__"]


def test_deleting_every_case_first_is_no_way_around_them(tested):
    draft = changed(WORSE, use_when="A delivery is late.", samples=[], cases=[])
    assert "has not been evaluated" in publish(tested.author, draft).errors["__all__"]
    evaluate(tested, draft)
    page = publish(tested.author, draft)
    assert "track_parcel loses" in page.errors["__all__"]
    assert "A failing case was deleted: “refunds pending 华南”" in page.text


NEAR_MISS = {"user_input": "track parcel A-1001", "trigger": False}
ASKS = {"user_input": "pending refunds", "asks": True}


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"description": "Does things.", "samples": []}, "default never called this skill"),
        ({"samples": [], "cases": [NEAR_MISS, ASKS]}, "no case expects this skill"),
        ({"action__http__path": "/gone"}, "every call failed or was refused"),
    ],
)
def test_an_evaluation_that_measures_nothing_is_no_pass(tested, model, is_first, change, said):
    skill = changed(LISTING, **change)
    if is_first:
        define(changed(LISTING, description="Sums.", samples=[], cases=[]))
        skill["name"] = "other"
    else:
        define(skill)
    if "never" in said:
        model.will(says("No."))
    evaluation = evaluate(tested, draft := changed(skill, title="Retitled"))
    assert not evaluation.score.is_below(evaluation.live_score)
    assert said in publish(tested.author, draft).errors["__all__"]
    with pytest.raises(CommandError, match=said) as stop:
        call_command("evaluate", skill["name"], stdout=io.StringIO())
    assert stop.value.returncode == 1


def test_a_model_that_measures_nothing_does_not_undo_anothers_pass(tested, backend):
    backend.on("POST /v1/chat/completions", says("No idea."))
    define({"kind": "model", "name": "dim", "base_url": f"{backend.url}/v1", "model": "m"})
    evaluate(tested, BETTER)
    with pytest.raises(CommandError, match="dim never called"):
        call_command("evaluate", LISTING["name"], model="dim", stdout=io.StringIO())
    publish(tested.author, BETTER)
    assert live_number() == "1.0.1"


def test_an_override_does_not_cover_a_later_result(tested):
    save(tested.author, WORSE)
    override(tested.admin)
    evaluate(tested, WORSE)
    assert publish(tested.author, WORSE).errors
