"""Pipeline, branch, parallel, repeat, confirm and agent steps."""

import json
import threading

import pytest
from django.urls import reverse

from approvals import lifecycle
from approvals.models import Approval
from skills.calls.models import Call
from skills.runs import loop, memories
from skills.runs.models import Memory, Run, Step
from skills.workflows.models import Move
from tests.support.calls import DRAFT, alter, ending, pass_time, whole_log
from tests.support.library import SUPPORT, changed, define
from tests.support.log import erase
from tests.support.servers import Answer, calls, says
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

CONFIRM = {
    "id": "ok",
    "confirm": {
        "summary": "Send ${steps.look.count}?",
        "preview": {"First": "${steps.look.refunds[0].order_id}"},
    },
}
RETURNS = {"properties": {"remedy": {"enum": ["refund", "sorry"]}}, "required": ["remedy"]}
SOLVE = {
    "id": "solve",
    "agent": {
        "goal": "Help in ${args.region}",
        "skills": ["list_pending_refunds", "issue_refund"],
        "returns": RETURNS,
    },
}


def test_a_pipeline_hands_each_step_only_what_it_names(cast, backend):
    steps = LOOK, draft_step("tell", "${steps.look.count} in ${args.region}")
    result = start(
        cast, workflow(*steps, output={"count": "${steps.look.count}", "draft": "${steps.tell.id}"})
    )
    assert (result["status"], result["data"]) == ("success", {"count": 1, "draft": 7})
    assert backend.got(DRAFT)[0].json == {"text": "1 in 华东"}
    made = Call.objects.filter(parent=result["call_id"])
    assert {(it.agent.name, it.requester.username, it.entrance) for it in made} == {
        ("support", "requester", "step")
    }


@pytest.mark.parametrize(("count", "said"), [(2, "some"), (0, "none")])
def test_a_branch_takes_one_way(cast, backend, count, said):
    backend.on("GET /refunds", {"count": count})
    some = {"id": "arm", "if": "steps.look.count > 0", "steps": [draft_step("some", "some")]}
    none = draft_step("none", "none", **{"if": "!has(steps.some)"})
    output = {"id": "${has(steps.some) ? steps.some.id : steps.none.id}"}
    assert start(cast, workflow(LOOK, some, none, output=output))["data"] == {"id": 7}
    assert [it.json["text"] for it in backend.got(DRAFT)] == [said]


def test_parallel_steps_really_overlap_and_then_join(cast, backend, worker):
    both = threading.Barrier(2, timeout=20)  # neither is answered until the other has arrived
    for name in ("left", "right"):
        backend.on(f"GET /{name}", lambda request: {"n": both.wait() + 1})
    arms = {"id": "both", "parallel": [{"id": it, "skill": it} for it in ("left", "right")]}
    flow = workflow(arms, draft_step("sum", "${steps.left.n + steps.right.n} in all"))
    define(read("left"), read("right"), flow, changed(SUPPORT, skills=["flow"]))
    call = cast.agent.call("flow", {}).json()
    assert ending(call) == ("running", "running")
    assert cast.agent.settled(call)["status"] == "success"
    assert [it.json["text"] for it in backend.got(DRAFT)] == ["3 in all"]


def logging_in(**more):
    page = {
        "id": "page",
        "skill": "page",
        "with": {"token": "${has(previous.login) ? previous.login.token : 'none'}"},
        "on_failure": "continue",
    }
    login = {"id": "login", "skill": "login", "if": "errors.page == 'needs_login'"}
    repeat = {
        "id": "poll",
        "repeat": {"max": 3, "until": "has(steps.page)", "steps": [page, login]},
        **more,
    }
    output = {
        "rounds": "${has(steps.poll) ? steps.poll.rounds : 0}",
        "text": "${has(steps.page) ? steps.page.text : ''}",
    }
    return (
        changed(read("page", token="string"), errors={"needs_login": "Log in."}),
        read("login"),
        workflow(repeat, output=output),
    )


def test_a_repeat_logs_in_and_tries_again(cast, backend):
    backend.on("GET /page", Answer({"code": "needs_login"}, 401), {"text": "Hello"})
    backend.on("GET /login", {"token": "t-1"})
    assert start(cast, *logging_in())["data"] == {"rounds": 2, "text": "Hello"}
    assert [it.target for it in backend.received] == [
        "/page?token=none",
        "/login",
        "/page?token=t-1",
    ]


@pytest.mark.parametrize(("on_failure", "code"), [("stop", "business_failure"), ("continue", "ok")])
def test_a_repeat_is_bounded(cast, backend, on_failure, code):
    backend.on("GET /page", Answer({"code": "needs_login"}, 401))
    backend.on("GET /login", {"token": "t-1"})
    assert start(cast, *logging_in(on_failure=on_failure))["code"] == code
    assert len(backend.got("GET /page")) == 3


def test_a_confirm_step_shows_its_preview_and_waits_for_a_reviewer(cast, backend):
    call = start(cast, workflow(LOOK, CONFIRM, draft_step("tell"), output={"by": "${steps.ok.by}"}))
    assert (call["status"], call["message"]) == ("running", "The step “ok” waits for a person.")
    asked = waiting()
    card = cast.reviewer.console.get(reverse("approval", args=[asked["approval_id"]])).text
    assert "Send 1?" in card
    assert "A-1001" in card
    assert cast.requester.decide(asked).status_code == 403
    assert cast.reviewer.decide(asked, arguments={"First": "x"}).status_code == 409
    assert not backend.got(DRAFT)
    assert cast.reviewer.decide(asked).json()["call_id"] == call["call_id"]
    assert go_on(cast, call)["data"] == {"by": "reviewer"}

    erase(person_id=cast.requester.holder.id)
    assert Approval.objects.get().summary == "Erased"
    assert "A-1001" not in str(list(Move.objects.values()))
    assert (
        cast.reviewer.console.get(reverse("approval", args=[asked["approval_id"]])).status_code
        == 200
    )


@pytest.mark.parametrize("how", ["rejected", "expired", "altered", "demoted"])
def test_nothing_follows_a_confirm_step_without_a_standing_yes(cast, backend, how):
    call, asked = start(cast, workflow(LOOK, CONFIRM, draft_step("tell"))), waiting()
    if how == "expired":
        pass_time(asked, "expires_at"), lifecycle.sweep()
    else:
        cast.reviewer.decide(asked, "reject" if how == "rejected" else "approve", comment="No.")
    if how == "altered":
        move = Move.objects.get(key="ok")
        Move.objects.filter(key="ok").update(question=move.question | {"preview": {}})
    if how == "demoted":
        alter(cast.reviewer, roles=["requester"])
    assert ending(go_on(cast, call)) == (
        "failed",
        how if how in ("rejected", "expired") else "forbidden",
    )
    assert not backend.got(DRAFT)


def test_the_requester_can_be_the_one_to_confirm(cast):
    call = start(cast, workflow(LOOK, changed(CONFIRM, confirm__by="requester")))
    assert cast.reviewer.decide(waiting()).status_code == 403
    cast.requester.decide(waiting())
    assert go_on(cast, call)["status"] == "success"


def test_an_agent_step_has_its_goal_its_skills_and_its_contract_and_nothing_else(
    cast, model, backend
):
    person = cast.requester.holder
    memories.save(
        person,
        actor=person.actor,
        topic="home",
        text="湖滨路",
        priority=Memory.Priority.HIGH,
        expires_at=None,
        run=None,
    )
    model.will(
        calls(
            ("draft_reply", {"text": "x"}),
            ("ask_user", {"question": "Why?"}),
            ("list_pending_refunds", {"region": "华东"}),
        ),
        says("Anything else?"),
        says('```json\n{"remedy": "sorry"}\n```'),
    )
    result = start(cast, workflow(draft_step("first", "secret"), SOLVE, output="${steps.solve}"))
    assert result["data"] == {"remedy": "sorry"}
    assert [it["code"] for it in model.results] == ["forbidden", "forbidden", "ok"]
    first = model.prompts[0]
    assert [it["function"]["name"] for it in first["tools"]] == [
        "issue_refund",
        "list_pending_refunds",
        "task_state",
    ]
    assert first["messages"][1:] == [{"role": "user", "content": "Help in 华东"}]
    assert not any(it in json.dumps(first, ensure_ascii=False) for it in ("secret", "湖滨路"))
    assert len(backend.got(DRAFT)) == 1
    assert (
        cast.requester.post(f"runs/{Run.objects.get().id}/reply", {"input": "More"}).status_code
        == 409
    )


def test_an_agent_steps_high_risk_call_still_waits_for_approval(cast, model, backend):
    model.will(calls(("issue_refund", PAY["with"])), says('{"remedy": "refund"}'))
    call = start(cast, workflow(SOLVE))
    assert (call["message"], backend.received) == ("The step “solve” waits for a person.", [])
    cast.reviewer.decide(waiting())
    assert go_on(cast, call)["status"] == "success"


def test_an_agent_that_never_meets_its_contract_fails_its_step(cast, model):
    model.will(says('{"remedy": "shrug"}'))
    result = start(cast, workflow(SOLVE))
    assert "remedy must be one of refund, sorry" in result["message"]
    assert not cast.requester.console.get("/admin/stuck/").context["shown"]
    corrections = Step.objects.filter(kind=Step.Kind.CORRECTION)
    assert "fits this JSON Schema" in corrections[0].text


def test_a_run_calls_a_workflow_like_any_skill_and_waits_as_it_does(cast, model):
    define(
        workflow(LOOK, PAY, output={"state": "${steps.pay.state}"}),
        changed(SUPPORT, skills=["flow"]),
    )
    model.will(calls(("flow", {})), says("Paid."))
    run = cast.requester.ask("Go")

    loop.advance(run["id"])
    states = [cast.requester.get(f"runs/{run['id']}").json()["state"]]
    work_off()
    states.append(Run.objects.get().state)
    cast.reviewer.decide(waiting())
    work_off()
    assert [*states, Run.objects.get().state] == ["running", "waiting_approval", "succeeded"]
    assert model.results[0]["data"] == {"state": "paid"}


def test_a_workflow_can_be_a_step_and_sensitive_values_stay_masked_throughout(cast, backend):
    backend.on("GET /card", {"number": "6222020200112233"})
    inner = workflow(
        {"id": "card", "skill": "card"}, name="inner", output={"it": "${steps.card.number}"}
    )
    outer = workflow(
        {"id": "ask", "skill": "inner"},
        draft_step("tell", "To ${steps.ask.it}"),
        output="${steps.ask}",
    )
    result = start(cast, outer, inner, changed(read("card"), sensitive=["number"]))
    assert result["data"] == {"it": "6222020200112233"}
    assert "6222020200112233" not in whole_log()
