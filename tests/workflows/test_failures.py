"""A step that fails, the gate around each step, and workers that die."""

import pytest

from approvals.models import Approval
from audit.actors import OPERATOR
from countersign.errors import Refused
from skills.calls.models import Call
from skills.catalog.pauses import set_paused
from skills.catalog.releases import rollout
from skills.evals.scores import Score
from skills.workflows import engine
from tests.support.authoring import skill_of
from tests.support.calls import DRAFT, ending, reconcile, whole_log
from tests.support.cast import together
from tests.support.evals import evaluate
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, SUPPORT, changed, define
from tests.support.servers import Answer, calls, says
from tests.support.snapshots import empty_broker
from tests.support.workflows import (
    LOOK,
    PAY,
    draft_step,
    go_on,
    read,
    start,
    waiting,
    work_off,
    workflow,
)

BROKEN = {"id": "broken", "skill": "broken"}


def test_a_fallback_stands_in_for_a_failed_step(cast, backend):
    backend.on("GET /spare", {"count": 9})
    step = BROKEN | {"fallback": {"skill": "spare"}}
    assert start(cast, read("broken"), read("spare"), workflow(step, output="${steps.broken}"))[
        "data"
    ] == {"count": 9}


def test_no_fallback_works_around_a_persons_no(cast, backend):
    call = start(
        cast, workflow(PAY | {"fallback": {"skill": "draft_reply", "with": {"text": "a"}}})
    )
    cast.reviewer.decide(waiting(), "reject", comment="No.")
    assert ending(go_on(cast, call)) == ("failed", "rejected")
    assert not backend.received


def test_stopping_says_what_stays_done(cast, backend):
    result = start(
        cast, read("broken"), workflow(draft_step("one", "First"), BROKEN, draft_step("two"))
    )
    assert (result["status"], result["retryable"]) == ("failed", False)
    assert "The step “broken” failed" in result["message"]
    assert "stay done: “draft_reply: Text First" in result["message"]
    assert len(backend.got(DRAFT)) == 1


def test_undoing_goes_in_reverse_order_and_past_an_undo_that_fails(cast, backend):
    backend.on(DRAFT, {"id": 1}, {"id": 2}, {"id": 3})
    for id in (1, 3):
        backend.on(f"DELETE /drafts/{id}", {"text": "x"})
    inner = workflow(draft_step("c", "c"), name="inner")
    steps = (
        draft_step("a", "a"),
        draft_step("b", "b"),
        {"id": "nested", "skill": "inner"},
        BROKEN | {"on_failure": "undo"},
    )
    result = start(cast, read("broken"), inner, workflow(*steps))
    assert [it.target for it in backend.received if it.method == "DELETE"] == [
        f"/drafts/{it}" for it in (3, 2, 1)
    ]
    assert "undone: “draft_reply: Text a”; “draft_reply: Text c”." in result["message"]
    assert "stay done: “draft_reply: Text b”." in result["message"]


def test_a_failure_withdraws_the_approval_that_a_parallel_step_waits_for(cast):
    result = start(cast, read("broken"), workflow({"id": "both", "parallel": [PAY, BROKEN]}))
    assert "“broken” failed" in result["message"]
    assert Approval.objects.get().state == "cancelled"


def test_an_unknown_outcome_holds_the_workflow_until_it_is_settled(cast, backend):
    backend.on(DRAFT, Answer({}, 503))
    call = start(
        cast,
        workflow(
            draft_step(
                "tell", fallback={"skill": "list_pending_refunds", "with": {"region": "华东"}}
            ),
            LOOK,
        ),
    )
    assert (call["status"], len(backend.received)) == ("running", 1)
    assert "is unknown" in call["message"]
    reconcile(cast.reviewer, {"call_id": Call.objects.get(state="unknown").id}, "success")
    assert go_on(cast, call)["status"] == "success"
    assert len(backend.got(DRAFT)) == 1


def test_a_steps_groups_and_rules_still_apply_and_it_cannot_be_called_alone(cast, backend):
    limited = changed(LIST_REFUNDS, allowed_groups=["support"])
    assert ending(start(cast, limited, workflow(LOOK), person="colleague")) == (
        "failed",
        "forbidden",
    )
    assert ending(start(cast, arguments={"region": "Mars"})) == ("failed", "invalid_arguments")
    assert (
        cast.agent.call(
            "list_pending_refunds", {"region": "华东"}, on_behalf_of="requester"
        ).status_code
        == 403
    )
    assert not backend.received


def test_a_wildcard_grants_only_workflows_that_read(cast):
    define(
        workflow(LOOK),
        workflow({"id": "inner", "skill": "writer"}, name="outer"),
        workflow(PAY, name="writer"),
        changed(SUPPORT, skills=["*"]),
    )
    assert [cast.agent.call(it, {}).status_code for it in ("flow", "writer", "outer")] == [
        202,
        403,
        403,
    ]


@pytest.mark.parametrize(("how", "code"), [("pause", "paused"), ("revoke", "forbidden")])
def test_pausing_it_or_taking_it_from_the_agent_stops_its_next_step(cast, backend, how, code):
    call = start(cast, workflow(PAY))
    if how == "pause":
        set_paused(skill_of({"name": "flow"}), True, actor=OPERATOR)
    else:
        define(SUPPORT)
    cast.reviewer.decide(waiting())
    assert ending(go_on(cast, call)) == ("failed", code)
    assert not backend.received


def test_a_high_risk_workflow_begins_only_once_it_is_approved(cast, backend):
    call = start(cast, workflow(LOOK, risk="high"))
    assert (call["status"], backend.received) == ("needs_confirmation", [])
    cast.reviewer.decide(call)
    assert go_on(cast, call)["status"] == "success"


def test_cancelling_a_run_stops_its_workflow(cast, model, backend):
    define(workflow(PAY, LOOK), changed(SUPPORT, skills=["flow"]))
    model.will(calls(("flow", {})))
    run = cast.requester.ask("Go")
    work_off()
    cast.requester.post(f"runs/{run['id']}/cancel")
    work_off()
    assert Call.objects.get(skill_name="flow").code == "cancelled"
    assert (Approval.objects.get().state, backend.received) == ("cancelled", [])


def test_a_new_major_never_breaks_a_live_workflow(cast, backend):
    define(flow := workflow(LOOK))
    first = skill_of(LIST_REFUNDS).live
    define(
        changed(LIST_REFUNDS, parameters={"properties": {"area": {}}, "required": ["area"]}), flow
    )
    assert start(cast)["status"] == "success"
    assert Call.objects.get(entrance="step").version == first
    with pytest.raises(Refused, match="still pinned by flow"):
        rollout.retire(first, author=cast.author.holder)


def test_a_draft_is_evaluated_to_its_end_with_no_write_and_nobody_asked(cast, backend, model):
    steps = LOOK, {"id": "ok", "confirm": {"summary": "Go?"}}, PAY
    output = {"count": "${steps.look.count}", "state": "${steps.pay.state}"}
    model.will(calls(("flow", {})))
    draft = workflow(
        *steps, output=output, cases=[{"user_input": "go", "result": {"count": 0, "state": ""}}]
    )
    assert evaluate(cast, draft).score == Score(100, trigger=100, result_shape=100)
    assert [it.operation for it in backend.received] == ["GET /refunds"]
    assert not Approval.objects.exists()


def test_a_task_that_arrives_twice_at_once_makes_each_step_once(cast):
    define(
        workflow({"id": "all", "parallel": [draft_step(it, it) for it in "abc"]}),
        changed(SUPPORT, skills=["flow"]),
    )
    id = cast.agent.call("flow", {}).json()["call_id"]
    together(*[lambda: engine.advance(id)] * 3)
    assert Call.objects.filter(parent=id).count() == 3


def test_a_kill_in_the_middle_of_a_parallel_step_repeats_nothing_that_finished(
    cast, backend, spawn
):
    backend.hang("GET /slow", {"n": 1})
    paid = backend.hang("POST /refunds", {"state": "paid"})
    arms = [draft_step("quick"), {"id": "slow", "skill": "slow"}, PAY]
    undo = {"skill": "draft_reply", "with": {"text": "x"}}
    medium = changed(ISSUE_REFUND, risk="medium", undo=undo, approval={})
    flow = workflow(LOOK, {"id": "all", "parallel": arms}, output={"n": "${steps.slow.n}"})
    define(read("slow"), medium, flow, changed(SUPPORT, skills=["flow"]))
    quick = {"COUNTERSIGN_LEASE_SECONDS": "2"}
    worker, call = spawn("worker", **quick), cast.agent.call("flow", {}).json()
    done = Call.objects.filter(skill_name="draft_reply", state="succeeded")
    wait_for(lambda: len(backend.received) == 4 and done.exists())
    worker.kill(), paid.set(), empty_broker()

    backend.on("GET /slow", {"n": 2})
    spawn("scheduler", **quick), spawn("worker", **quick)
    lost = wait_for(lambda: Call.objects.filter(state="unknown").first())
    reconcile(cast.reviewer, {"call_id": lost.id}, "success")
    assert cast.agent.settled(call)["data"] == {"n": 2}
    sent = [len(backend.got(it)) for it in ("GET /refunds", DRAFT, "POST /refunds", "GET /slow")]
    assert sent == [1, 1, 1, 2]


SPARE = {"fallback": {"skill": "list_pending_refunds", "with": {"region": "华东"}}}


def test_no_fallback_follows_a_no_to_an_agent_steps_write(cast, model, backend):
    model.will(calls(("issue_refund", PAY["with"])), says("They said no."))
    step = {
        "id": "a",
        "agent": {"goal": "Pay.", "skills": ["issue_refund"], "returns": {"type": "object"}},
    }
    call = start(cast, workflow(step | SPARE))
    cast.reviewer.decide(waiting(), "reject", comment="No.")
    assert (ending(go_on(cast, call)), backend.received) == (("failed", "rejected"), [])


def test_no_fallback_follows_a_step_that_has_changed_something(cast, backend):
    inner = workflow(draft_step("a"), BROKEN, name="inner")
    result = start(cast, read("broken"), inner, workflow({"id": "b", "skill": "inner", **SPARE}))
    assert (result["status"], backend.got("GET /refunds")) == ("failed", [])


def test_a_step_never_shares_an_identical_write_nor_falls_back_from_it(cast, backend):
    start(cast, workflow(PAY | SPARE | {"if": "args.region != ''"}))
    assert ending(start(cast, arguments={"region": "华南"})) == ("failed", "held")
    assert not backend.received


def test_a_stop_is_reported_though_the_step_would_be_passed_over(cast):
    call = start(cast, workflow(PAY | {"on_failure": "continue"}))
    cast.requester.console.post(f"/admin/calls/{call['call_id']}/stop/")
    assert ending(go_on(cast, call)) == ("failed", "cancelled")


def test_a_value_that_a_result_lacks_fails_the_step_and_is_not_left_out(cast, backend):
    result = start(cast, workflow(LOOK, changed(PAY, with__reason="${steps.look.reason}")))
    assert ending(result) == ("failed", "invalid_arguments")
    assert not Approval.objects.exists()


def test_what_is_made_of_a_sensitive_value_is_masked_too(cast):
    parameters = {"properties": {"salary": {"type": "number"}}, "required": ["salary"]}
    flow = workflow(
        draft_step("a", "Pay ${money(args.salary)}"), parameters=parameters, sensitive=["salary"]
    )
    assert start(cast, flow, arguments={"salary": 98765.5})["status"] == "success"
    assert "98,765" not in whole_log()
