"""A model cannot repeat a write, or get around a no, by way of a workflow."""

from itertools import product

import pytest

from approvals.models import Approval
from tests.support.calls import DRAFT
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.servers import calls, says
from tests.support.workflows import PAY, draft_step, start, waiting, work_off, workflow

WRITE = ("draft_reply", {"text": "Sorry"})
AGENT = {"id": "agent", "agent": {"goal": "Reply.", "skills": ["draft_reply"]}}
FLOWS = {
    "step": [draft_step("reply")],
    "nested": [{"id": "inner", "skill": "step"}],
    "agent": [AGENT],
}
ROADS = {
    "direct": [calls(WRITE)],
    "step": [calls(("step", {}))],
    "nested": [calls(("nested", {}))],
    "agent": [calls(("agent", {})), calls(WRITE), says("Replied.")],
}


def ask(cast, **flows):
    definitions = [workflow(*steps, name=name) for name, steps in flows.items()]
    define(*definitions, changed(SUPPORT, skills=[*SUPPORT["skills"], *flows]))
    run = cast.requester.ask("Handle it")
    work_off()
    return run


@pytest.mark.parametrize(("first", "then"), [it for it in product(ROADS, ROADS) if it[0] != it[1]])
def test_a_write_is_sent_once_by_any_two_roads(cast, backend, model, first, then):
    model.will(*ROADS[first], *ROADS[then], says("Done."))

    run = ask(cast, **FLOWS)

    assert cast.requester.get(f"runs/{run['id']}").json()["state"] == "succeeded"
    assert len(backend.got(DRAFT)) == 1


def test_the_users_word_lets_a_step_repeat_it(cast, backend, model):
    model.will(calls(WRITE), says("Done."), *ROADS["step"], says("Done again."))
    run = ask(cast, **FLOWS)

    cast.requester.post(f"runs/{run['id']}/reply", {"input": "Once more"})
    work_off()

    assert len(backend.got(DRAFT)) == 2


def test_a_workflow_may_repeat_its_own_step(cast, backend, model):
    model.will(calls(("twice", {})), says("Done."))

    ask(cast, twice=[{"id": "again", "repeat": {"max": 2, "steps": [draft_step("reply")]}}])

    assert len(backend.got(DRAFT)) == 2


def test_an_agent_step_does_not_repeat_an_earlier_step_even_without_a_run(cast, backend, model):
    model.will(calls(WRITE), says("Replied."))

    start(cast, workflow(draft_step("reply"), AGENT))

    assert (model.results[0]["code"], len(backend.got(DRAFT))) == ("held", 1)


@pytest.mark.parametrize(
    ("vote", "amount"),
    [({"decision": "reject"}, 100), *(({"arguments": {"amount": 50}}, it) for it in (50, 100))],
)
def test_a_step_does_not_ask_again_for_what_was_decided(cast, model, vote, amount):
    model.will(calls(("issue_refund", REFUND)), calls(("flow", {})), says("Done."))
    ask(cast, flow=[changed(PAY, with__amount=amount)])

    cast.reviewer.decide(waiting(), **vote)
    work_off()

    assert (model.results[1]["code"], Approval.objects.count()) == ("held", 1)


def test_a_no_to_a_confirmation_holds_the_write_that_was_to_follow(cast, backend, model):
    model.will(calls(("flow", {})), calls(WRITE), says("Done."))
    confirm = {"id": "ok", "confirm": {"summary": "Reply?", "by": "requester"}}
    ask(cast, flow=[confirm, draft_step("reply")])

    cast.requester.decide(waiting(), decision="reject")
    work_off()

    assert ([it["code"] for it in model.results], backend.got(DRAFT)) == (["rejected", "held"], [])
