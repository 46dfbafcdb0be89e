"""A repeat waits between its rounds, and gathers what each gave."""

import pytest
from django.utils import timezone

from countersign.errors import Refused
from skills.calls.models import Call
from skills.workflows import position, starts, wakeups
from skills.workflows.models import Move
from tests.support.authoring import save, skill_of
from tests.support.calls import DRAFT, ending, whole_log
from tests.support.forms import Form, admin_url
from tests.support.instance import wait_for
from tests.support.library import SUPPORT, changed, define
from tests.support.workflows import PAY, draft_step, go_on, read, start, waiting, workflow

PAGE = read("page", {"items": "array", "more": "boolean", "total": "number", "card": "string"})
GET, ALL = "GET /page", {"all": "${steps.pages.gathered}"}


def pages(**terms):
    steps = [{"id": "page", "skill": "page"}]
    return {
        "id": "pages",
        "repeat": {"max": 3, "until": "!steps.page.more", "steps": steps} | terms,
    }


@pytest.fixture(autouse=True)
def three_pages(backend):
    backend.on(
        GET,
        {"items": [1, 2], "more": True, "total": 169, "card": "6222-0000-1111"},
        {"items": [], "more": True, "total": 0},
        {"items": [3], "more": False, "total": 5},
    )


def end_the_wait():
    Move.objects.exclude(due_at=None).update(due_at=timezone.now())
    wakeups.end_due_waits()


@pytest.mark.parametrize(
    ("gather", "expected"),
    [
        ("${steps.page.items}", [1, 2, 3]),
        ("${[steps.page.items]}", [[1, 2], [], [3]]),
        ("${steps.page.total > 0 ? steps.page.total : null}", [169, 5]),
        ({"more": "${steps.page.more}"}, [{"more": True}, {"more": True}, {"more": False}]),
    ],
)
def test_each_round_adds_to_what_is_gathered(cast, gather, expected):
    assert start(cast, PAGE, workflow(pages(gather=gather), output=ALL))["data"] == {
        "all": expected
    }


def test_an_inner_repeat_gathers_afresh_in_each_outer_round(cast):
    outer = {
        "max": 2,
        "gather": "${[steps.pages.gathered]}",
        "steps": [pages(gather="${steps.page.items}")],
    }
    flow = workflow({"id": "twice", "repeat": outer}, output={"all": "${steps.twice.gathered}"})

    assert start(cast, PAGE, flow)["data"] == {"all": [[1, 2, 3], [3]]}


def test_a_round_that_cannot_be_gathered_fails_the_workflow(cast, backend):
    result = start(cast, PAGE, workflow(pages(gather="${steps.page.card}")))

    assert (*ending(result), len(backend.got(GET))) == ("failed", "invalid_output", 2)


def test_what_is_gathered_of_a_sensitive_field_stays_masked(cast):
    gather = "${has(steps.page.card) ? 'No. ' + steps.page.card + '/9' : null}"
    flow = workflow(pages(gather=gather), output=ALL)

    assert start(cast, changed(PAGE, sensitive=["card"]), flow)["data"] == {
        "all": ["No. 6222-0000-1111/9"]
    }
    assert "6222-0000" not in whole_log()


def test_a_gathered_amount_is_outdated_by_an_edit(cast, backend):
    pay = changed(PAY, with__amount="${steps.page.total}")
    first = {"id": "page", "skill": "page"}
    once = {"id": "pages", "repeat": {"max": 1, "gather": "${steps.page.total}", "steps": [first]}}
    call = start(
        cast, PAGE, workflow(once, pay, draft_step("tell", "We paid ${steps.pages.gathered[0]}"))
    )
    cast.reviewer.decide(waiting(), arguments={"amount": 50})

    assert (*ending(go_on(cast, call)), backend.got(DRAFT)) == ("failed", "outdated_input", [])


def test_it_waits_between_rounds_and_not_after_the_last(cast, backend):
    call = start(cast, PAGE, workflow(pages(wait="1h", gather="${steps.page.items}"), output=ALL))
    wakeups.end_due_waits()

    assert (ending(go_on(cast, call)), len(backend.got(GET))) == (("running", "running"), 1)
    assert ("waits before its next round" in call["message"], wakeups.overlooked()) == (True, set())
    page = cast.requester.console.get(Call.objects.get(pk=call["call_id"]).get_absolute_url()).text
    assert all(it in page for it in ("Waits 1h between rounds", "The next round begins at"))
    for _ in range(2):
        position.forget(call["call_id"])
        end_the_wait()
        assert wakeups.overlooked() == {call["call_id"]}
        result = go_on(cast, call)
    assert result["data"] == {"all": [1, 2, 3]}


def test_a_waiting_workflow_stops_at_once(cast, backend):
    call = start(cast, PAGE, workflow(pages(wait="1h")))

    starts.stop(Call.objects.get(pk=call["call_id"]), person=cast.requester.holder)
    go_on(cast, call)

    assert (*ending(go_on(cast, call)), len(backend.got(GET))) == ("failed", "cancelled", 1)


def test_a_wait_outlasts_its_worker(cast, backend, spawn):
    define(PAGE, workflow(pages(wait="1s")), changed(SUPPORT, skills=["flow"]))
    doomed, call = spawn("worker"), cast.agent.call("flow", {}).json()
    wait_for(Move.objects.exclude(due_at=None).exists, "the first wait")
    doomed.kill()
    spawn("worker"), spawn("scheduler")

    assert (cast.agent.settled(call)["status"], len(backend.got(GET))) == ("success", 3)


def test_a_try_does_not_wait(cast, backend):
    define(PAGE)
    save(cast.author, workflow(pages(wait="1h")))

    Form(cast.author, admin_url("catalog_skill_try", skill_of({"name": "flow"}))).submit()

    assert len(backend.got(GET)) == 3


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([pages(gather="${steps.page.itmes}")], "Did you mean items"),
        ([pages(gather="${steps.pages.rounds}")], "does not come earlier"),
        ([pages(gather="${result.x}")], "cannot be used"),
        ([pages(max=1, wait="5s")], "never waits"),
        ([pages(), draft_step("tell", "${steps.pages.gathered}")], "no field named gathered"),
        (
            [pages(gather="${steps.page.total}"), draft_step("tell", "${steps.pages.gathered[0]}")],
            "It gives a number, where text is needed",
        ),
    ],
)
def test_the_static_check_reads_both(cast, steps, problem):
    with pytest.raises(Refused, match=problem):
        define(PAGE, workflow(*steps))


def test_the_form_sets_and_clears_both(cast):
    define(PAGE)
    save(cast.author, workflow(pages()))

    def submit(**typed):
        url = admin_url("catalog_skill_steps", skill_of({"name": "flow"})) + "edit/pages/"
        return Form(cast.author, url).submit(**typed)

    def terms():
        return skill_of({"name": "flow"}).data["action"]["workflow"]["steps"][0]["repeat"]

    assert "Write a number and a unit" in submit(wait="soon").text
    assert (
        "Gathers [page.items]" in submit(wait="30s", **{"gather-from": "${steps.page.items}"}).text
    )
    assert (terms()["wait"], terms()["gather"]) == ("30s", "${steps.page.items}")
    submit(wait="", **{"gather-from": ""})
    assert terms().keys() == {"max", "until", "steps"}
