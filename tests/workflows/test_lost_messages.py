"""With every message lost, the sweep alone keeps a workflow's result true."""

import pytest

from skills.calls.dispatch import send_queued
from skills.calls.models import Call
from skills.runs.tasks import advance_run
from skills.workflows import engine
from skills.workflows.wakeups import overlooked
from tests.support.calls import reconcile
from tests.support.servers import Answer, calls, says
from tests.support.workflows import PAY, start, waiting, workflow

PAYING = {
    "a call": [workflow(PAY)],
    "a workflow": [workflow(PAY, name="inner"), workflow({"id": "pay", "skill": "inner"})],
    "an agent": [workflow({"id": "a", "agent": {"goal": "Pay.", "skills": ["issue_refund"]}})],
}


def swept(call):
    for _round in range(3):
        for flow_id in overlooked():
            engine.advance(flow_id)
        advance_run("any")
    assert overlooked() == set()
    return Call.objects.values_list("state", "code").get(pk=call["call_id"])


@pytest.mark.parametrize("step", PAYING)
def test_it_says_what_its_step_now_waits_for(cast, backend, model, step):
    backend.on("POST /refunds", Answer({}, 503))
    model.will(calls(("issue_refund", PAY["with"])), says("Paid."))
    call = start(cast, *PAYING[step])
    assert swept(call) == ("running", "awaiting_approval")

    cast.reviewer.decide(waiting())
    refund = Call.objects.get(skill_name="issue_refund")
    send_queued(refund.id)
    assert swept(call) == ("running", "outcome_unknown")

    reconcile(cast.reviewer, {"call_id": refund.id}, "success")
    assert swept(call) == ("succeeded", "ok")


def test_one_that_waits_for_a_confirmation_is_left_alone(cast):
    call = start(cast, workflow({"id": "ok", "confirm": {"summary": "Go on?"}}, PAY))

    assert overlooked() == set()
    assert swept(call) == ("running", "awaiting_approval")
