"""One list says what a workflow or a run has changed, and every page and message follows it."""

import json

import pytest

from skills.calls.dispatch import send_queued
from skills.calls.models import Call
from skills.calls.recovery import sweep
from skills.workflows import engine
from tests.support.calls import DRAFT, PAID, answer, ending, pass_time, propose, reconcile
from tests.support.calls import PAY as PAYING
from tests.support.cast import events
from tests.support.forms import Form
from tests.support.library import ISSUE_REFUND, REFUND, SUPPORT, changed, define
from tests.support.rows import LINES, cells
from tests.support.servers import Answer, calls, says
from tests.support.workflows import PAY, draft_step, go_on, start, waiting, work_off, workflow

REFUNDED = "Refund ¥100.00 for order A-1001"
FLOW = ("flow", {})
AMOUNT = {"properties": {"amount": {"type": "number", "default": 169}}}
PAY_AS_ASKED = changed(PAY, with__amount="${args.amount}")


def states(result):
    return [(it["skill"], it["state"]) for it in result["changes"]]


def step(result, skill="issue_refund"):
    return next(it for it in result["changes"] if it["skill"] == skill)


def page(person, kind, id):
    return person.console.get(f"/admin/{kind}/{id}/").text


def ask(cast, flow):
    define(flow, changed(SUPPORT, skills=["flow", "issue_refund"]))
    run = cast.requester.ask("Handle it")
    return carry_on(cast, run)


def carry_on(cast, run):
    work_off()
    return cast.requester.get(f"runs/{run['id']}").json()


def approve(cast, call, **more):
    assert cast.reviewer.decide(waiting(), **more).status_code == 200
    return go_on(cast, call)


def test_a_workflow_lists_each_write_as_it_stands(cast, backend):
    call = start(cast, workflow(draft_step("before"), PAY, draft_step("after", "Paid")))
    assert states(call) == [("draft_reply", "done"), ("issue_refund", "not_done")]
    backend.on(DRAFT, Answer({}, 400))

    result = approve(cast, call)

    assert ending(result) == ("failed", "upstream_error")
    assert [it["state"] for it in result["changes"]] == ["done", "done", "not_done"]
    paid = Call.objects.get(skill_name="issue_refund")
    assert step(result) == {
        "call_id": paid.id,
        "skill": "issue_refund",
        "summary": REFUNDED,
        "state": "done",
    }
    assert "Part done" in page(cast.requester, "calls", call["call_id"])
    assert REFUNDED in events("call.failed")[-1]["message"]


def test_only_a_workflows_result_has_changes(cast):
    assert "changes" not in propose(cast)


def test_an_undo_afterwards_corrects_what_a_failed_workflow_says(cast, backend):
    call = start(cast, workflow(draft_step("reply"), PAY))
    result = approve(cast, call, decision="reject")
    assert "stay done: “draft_reply" in result["message"]

    cast.requester.post(f"calls/{step(result, 'draft_reply')['call_id']}/undo")

    result = cast.agent.result(call)
    assert states(result) == [("draft_reply", "undone"), ("issue_refund", "not_done")]
    assert "stay done" not in result["message"]
    assert "undone: “draft_reply" in result["message"]


def test_a_success_says_which_write_it_passed_over(cast, backend):
    backend.on(DRAFT, Answer({}, 400))

    result = start(cast, workflow(draft_step("reply", on_failure="continue")))

    assert (result["status"], states(result)) == ("success", [("draft_reply", "not_done")])
    assert result["message"].startswith("These were not done: “draft_reply")


def test_the_writes_of_a_nested_workflow_and_its_own_undo_are_followed(cast):
    undo = {"skill": "discard_draft", "with": {"id": 7}}
    inner = workflow(draft_step("reply"), name="inner", risk="medium", undo=undo)
    call = start(cast, inner, workflow({"id": "inside", "skill": "inner"}))
    assert states(call) == [("draft_reply", "done")]

    cast.requester.post(f"calls/{Call.objects.get(skill_name='inner').id}/undo")

    assert states(cast.agent.result(call)) == [("draft_reply", "undone")]


def test_a_run_whose_workflow_paid_and_then_failed_says_so_and_repeats_neither(
    cast, backend, model
):
    backend.on(DRAFT, Answer({}, 400))
    model.will(calls(FLOW), calls(FLOW), calls(("issue_refund", REFUND)), says("It failed."))
    run = ask(cast, workflow(PAY, draft_step("reply")))
    cast.reviewer.decide(waiting())

    run = carry_on(cast, run)

    assert states(run) == [("issue_refund", "done"), ("draft_reply", "not_done")]
    assert run["message"].startswith(f"These were done, and stay done: “{REFUNDED}”.")
    first, again, alone = model.results
    assert (states(first), "Part of it was done" in first["next"]) == (states(run), True)
    assert (again["code"], alone["code"], len(backend.got(PAYING))) == ("held", "held", 1)
    shown = page(cast.requester, "runs", run["id"])
    assert (REFUNDED in shown, "Nothing was changed" in shown) == (True, False)
    assert events("run.succeeded")[0]["message"] == run["message"]


@pytest.mark.parametrize(
    ("replies", "writes"),
    [
        ([calls(FLOW), calls(FLOW)], 1),
        ([calls(FLOW, ("ask_user", {"question": "Shall I?"}))], 0),
    ],
)
def test_a_low_risk_workflow_that_writes_is_guarded_like_any_write(
    cast, backend, model, replies, writes
):
    model.will(*replies, says("Done."))

    run = ask(cast, workflow(draft_step("reply")))

    assert "held" in [it["result"]["code"] for it in run["steps"] if it["kind"] == "act"]
    assert len(backend.got(DRAFT)) == writes


def test_a_users_no_stops_a_low_risk_workflow_that_writes(cast, backend, model):
    confirm = ("request_confirmation", {"summary": "Shall I reply?"})
    model.will(calls(confirm), calls(FLOW), says("Very well."))
    run = ask(cast, workflow(draft_step("reply")))
    cast.requester.post(f"runs/{run['id']}/reply", {"input": "No"})

    run = carry_on(cast, run)

    assert (model.results[-1]["code"], backend.got(DRAFT), run["changes"]) == ("held", [], [])


def test_a_lowered_refund_is_told_everywhere_and_is_not_asked_for_again(cast, backend, model):
    model.will(calls(FLOW), calls(("issue_refund", REFUND | {"amount": 169})), says("All of it."))
    run = ask(cast, workflow(PAY_AS_ASKED, parameters=AMOUNT))
    cast.reviewer.decide(waiting(), arguments={"amount": 50})

    run = carry_on(cast, run)

    edit = "A reviewer changed Amount from 169 to 50."
    told, again = model.results
    assert (edit in told["message"], edit in run["message"], again["code"]) == (True, True, "held")
    assert step(run)["summary"] == "Refund ¥50.00 for order A-1001"
    assert edit in page(cast.requester, "runs", run["id"])
    assert edit in page(cast.requester, "calls", told["call_id"])


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("We paid ${args.amount}", "We paid 50"),
        ("We paid ${sent.pay.amount} of ${args.amount}", "We paid 50 of 169"),
    ],
)
def test_later_steps_see_what_was_really_sent(cast, backend, text, sent):
    flow = workflow(
        PAY_AS_ASKED, draft_step("reply", text), parameters=AMOUNT, output={"said": text}
    )

    result = approve(cast, start(cast, flow), arguments={"amount": 50})

    assert (backend.got(DRAFT)[0].json["text"], result["data"]["said"]) == (sent, sent)


def test_a_step_that_would_repeat_a_figure_which_a_reviewer_replaced_is_not_sent(cast, backend):
    look = {"id": "look", "skill": "list_pending_refunds", "with": {"region": "华东"}}
    amount = "${steps.look.refunds[0].amount}"
    flow = workflow(look, changed(PAY, with__amount=amount), draft_step("reply", f"Paid {amount}"))

    result = approve(cast, start(cast, flow), arguments={"amount": 50})

    assert (*ending(result), backend.got(DRAFT)) == ("failed", "outdated_input", [])
    assert "may be wrong here (steps.look.refunds[0].amount)" in result["message"]
    assert states(result) == [("issue_refund", "done")]


def test_an_agent_step_is_told_of_an_edit(cast, model):
    model.will(says("We paid 50."))
    word = {"id": "word", "agent": {"goal": "Tell the customer.", "skills": []}}

    approve(cast, start(cast, workflow(PAY, word)), arguments={"amount": 50})

    assert "A reviewer changed Amount from 100 to 50." in json.dumps(model.prompts[0])


def lose_the_payment(cast, backend, *definitions):
    backend.on(PAYING, Answer({}, 503))
    result = approve(cast, start(cast, *definitions))
    assert step(result)["state"] == "unknown"
    return result


def test_a_settler_supplies_what_a_later_step_reads(cast, backend):
    flow = workflow(PAY, draft_step("reply", "It is ${steps.pay.state}"))
    call = lose_the_payment(cast, backend, flow)
    route = f"calls/{step(call)['call_id']}/reconcile"
    wrong = cast.second.post(route, {"outcome": "success", "data": {"state": 5}})
    assert answer(wrong) == (400, "invalid_request")

    cast.second.post(route, {"outcome": "success", "data": PAID})

    assert go_on(cast, call)["status"] == "success"
    assert backend.got(DRAFT)[0].json == {"text": "It is paid"}


def test_the_settling_form_asks_for_what_a_later_step_reads(cast, backend):
    flow = workflow(PAY, draft_step("reply", "It is ${steps.pay.state}"))
    call = lose_the_payment(cast, backend, flow)
    url, form = f"/admin/calls/{step(call)['call_id']}/", {"outcome": "done", "comment": "Saw it"}

    refused = cast.second.console.post(url, form)
    assert ("This is required" in refused.text, "Saw it" in refused.text) == (True, True)
    cast.second.console.post(url, form | {"argument-state": "paid"})

    assert go_on(cast, call)["status"] == "success"


@pytest.mark.parametrize("data", [{}, {"data": {"other": 1}}])
def test_a_step_is_not_settled_as_done_without_what_its_workflow_needs(cast, backend, data):
    flow = workflow(PAY, draft_step("reply", "It is ${steps.pay.state}"))
    call = lose_the_payment(cast, backend, flow)

    route = f"calls/{step(call)['call_id']}/reconcile"
    refused = cast.second.post(route, {"outcome": "success", **data})

    assert (answer(refused), "data: state." in refused.text) == ((400, "invalid_request"), True)
    assert states(go_on(cast, call)) == [("issue_refund", "unknown")]


def test_the_settling_form_offers_what_the_backend_answered(cast, backend):
    backend.on(DRAFT, Answer({"id": "0071"}, 202))
    call = start(cast, workflow(draft_step("reply"), draft_step("next", "x", on_failure="undo")))
    url = f"/admin/calls/{step(call, 'draft_reply')['call_id']}/"
    assert 'value="0071"' in cast.second.console.get(url).text

    cast.second.console.post(url, {"outcome": "done", "comment": "Saw it", "argument-id": "0071"})

    result = cast.agent.result(step(call, "draft_reply"))
    assert result["data"] == {"id": "0071"}
    assert result["message"] == "A reviewer found that it was done. “Saw it”."


def test_a_write_settled_as_done_is_not_told_to_the_model_as_a_lookup_that_found_nothing(
    cast, backend, model
):
    backend.on(PAYING, Answer({}, 503))
    model.will(calls(("issue_refund", REFUND)), says("Paid."))
    run = ask(cast, workflow(PAY))
    cast.reviewer.decide(waiting())
    reconcile(cast.second, step(carry_on(cast, run)), "success")

    run = carry_on(cast, run)

    assert (model.results[0]["status"], "next" in model.results[0]) == ("success", False)
    assert "nothing was found" not in page(cast.requester, "runs", run["id"])


@pytest.mark.parametrize("is_nested", [False, True])
def test_not_done_starts_no_fallback(cast, backend, is_nested):
    fallback = {"fallback": {"skill": "draft_reply", "with": {"text": "A voucher"}}}
    flows = [workflow(PAY | fallback)]
    if is_nested:
        flows = [
            workflow(PAY, name="inner"),
            workflow({"id": "inside", "skill": "inner"} | fallback),
        ]
    call = lose_the_payment(cast, backend, *flows)
    pass_time(step(call), "not_done_after")

    reconcile(cast.second, step(call), "failed")

    assert (*ending(go_on(cast, call)), backend.got(DRAFT)) == ("failed", "not_done", [])


def answer_only_after_not_done(cast, backend, call, meanwhile):
    """The backend pays, but its answer comes only once a reviewer has said that it did not."""
    paying = step(call)

    def late(request):
        pass_time(paying, "lease_until")
        sweep()
        pass_time(paying, "not_done_after")
        assert reconcile(cast.second, paying, "failed").status_code == 200
        engine.advance(call["call_id"])
        meanwhile.append(cast.agent.result(call))
        return PAID

    backend.on(PAYING, late)
    cast.reviewer.decide(waiting())
    send_queued(paying["call_id"])
    return go_on(cast, call)


def test_a_late_success_corrects_a_workflow_that_has_ended(cast, backend):
    call, before = start(cast, workflow(PAY)), []

    result = answer_only_after_not_done(cast, backend, call, before)

    assert before[0]["message"].endswith("Nothing was changed.")
    assert (result["code"], states(result)) == ("overturned", [("issue_refund", "unknown")])
    reconcile(cast.second, step(call), "success")
    result = cast.agent.result(call)
    assert states(result) == [("issue_refund", "done")]
    assert f"stay done: “{REFUNDED}”" in result["message"]
    assert "found that it was not done" not in page(cast.requester, "calls", call["call_id"])


@pytest.mark.parametrize("follows_up", [False, True])
def test_a_run_says_that_a_late_success_has_overtaken_its_answer(cast, backend, model, follows_up):
    model.will(calls(FLOW), says("Nothing was paid."), says("You are welcome."))
    run = ask(cast, workflow(PAY))
    [paying] = run["changes"]

    def late(request):
        pass_time(paying, "lease_until")
        sweep()
        pass_time(paying, "not_done_after")
        reconcile(cast.second, paying, "failed")
        assert carry_on(cast, run)["output"] == "Nothing was paid."
        return PAID

    backend.on(PAYING, late)
    cast.reviewer.decide(waiting())
    send_queued(paying["call_id"])
    if follows_up:
        cast.requester.post(f"runs/{run['id']}/reply", {"input": "Thanks"})

    assert f"in doubt again: “{REFUNDED}”" in carry_on(cast, run)["message"]
    reconcile(cast.second, paying, "success")
    assert f"then found to be done: “{REFUNDED}”" in carry_on(cast, run)["message"]


def test_a_cancelled_run_does_not_say_that_its_own_workflow_still_waits(cast, model):
    model.will(calls(FLOW))
    run = ask(cast, workflow(PAY))

    assert cast.requester.post(f"runs/{run['id']}/cancel").json()["message"] == ""


def test_a_late_success_stops_a_workflow_that_went_on_to_pay_another_way(cast, backend):
    other = changed(PAY, id="other", with__reason="late")
    call = start(cast, workflow(PAY | {"on_failure": "continue"}, other))

    answer_only_after_not_done(cast, backend, call, [])

    reconcile(cast.second, step(call), "success")
    assert [it["state"] for it in go_on(cast, call)["changes"]] == ["done", "not_done"]
    assert Call.objects.get(arguments__contains="late").code == "cancelled"
    assert len(backend.got(PAYING)) == 1


def test_a_cancelled_run_follows_a_call_that_somebody_else_still_wanted(cast, model):
    model.will(calls(("issue_refund", REFUND)))
    call = propose(cast)
    run = ask(cast, workflow(PAY))
    cancelled = cast.requester.post(f"runs/{run['id']}/cancel").json()
    assert cancelled["message"] == f"These still wait for approval: “{REFUNDED}”."

    cast.reviewer.decide(call)

    run = carry_on(cast, run)
    assert run["message"] == f"These were done, and stay done: “{REFUNDED}”."
    assert "wait" not in page(cast.requester, "runs", run["id"]).split('id="run"')[1].lower()


def test_a_workflow_that_read_only_one_page_says_so(cast, backend):
    backend.on("GET /refunds", Answer({"refunds": [REFUND]}, 200, {"Link": "</p2>; rel=next"}))
    look = {"id": "look", "skill": "list_pending_refunds", "with": {"region": "华东"}}

    assert "may be incomplete: look." in start(cast, workflow(look))["usage_notes"]


def test_the_settling_form_takes_a_list_of_rows_as_a_table(cast, backend):
    define(changed(ISSUE_REFUND, returns__properties__lines=LINES))
    flow = workflow(PAY, draft_step("reply", "Take back ${steps.pay.lines[0].quantity}"))
    call = lose_the_payment(cast, backend, flow)
    page = Form(cast.second, f"/admin/calls/{step(call)['call_id']}/")
    assert 'data-table="argument-lines"' in page.text

    page.submit(
        outcome="done", comment="Saw it", **cells("argument-lines.n1", sku="A", quantity="2,000")
    )

    assert go_on(cast, call)["status"] == "success"
    assert backend.got(DRAFT)[0].json == {"text": "Take back 2000"}
