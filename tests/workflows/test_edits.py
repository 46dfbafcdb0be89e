"""Once a reviewer lowers a step's 169 to 50, nothing in its workflow goes on with 169."""

import json

import pytest

from approvals.models import Approval
from tests.support.calls import DRAFT, answer, ending
from tests.support.library import DRAFT_REPLY, REFUND, changed, for_the_reviewer
from tests.support.servers import Answer, calls, says
from tests.support.workflows import PAY, draft_step, go_on, read, start, waiting, workflow

CREDIT = changed(
    DRAFT_REPLY,
    name="credit",
    parameters={"properties": {"amount": {}, "memo": {"type": "string"}}},
    action__http__path="/credits",
)
CREDITS = "POST /credits"
ORDER = read("order", amount="number")
LOOK = {"id": "order", "skill": "order"}
ASKED, TOTAL = "${args.amount}", "${steps.order.total}"
PAY_AS_ASKED, PAY_THE_TOTAL = (changed(PAY, with__amount=it) for it in (ASKED, TOTAL))
AGENT = {"id": "agent", "agent": {"goal": "Pay.", "skills": ["issue_refund"]}}
EDIT = "A reviewer changed Amount from 169 to 50."


def flow(*steps, **more):
    amounts = {name: {"type": "number", "default": 169} for name in ("amount", "other")}
    return workflow(*steps, parameters={"properties": amounts}, **more)


def credit(amount, **more):
    return {"id": "credit", "skill": "credit", "with": {"amount": amount, **more}}


def tell(text, **more):
    return draft_step("tell", text, **more)


@pytest.fixture
def lower(cast, backend):
    backend.on("GET /order", {"total": 169, "note": "We owe ¥169.00", "id": "A-169"})
    backend.on(CREDITS, {"id": 7})

    def lowered(*flows):
        call = start(cast, CREDIT, ORDER, *flows)
        refund = {"approval_id": Approval.objects.get(state="pending", kind="call").id}
        assert cast.reviewer.decide(refund, arguments={"amount": 50}).status_code == 200
        return go_on(cast, call)

    return lowered


def texts(backend):
    return [it.json["text"] for it in backend.got(DRAFT)]


def test_the_undo_the_notes_and_the_headline_have_what_was_sent(cast, backend, lower):
    undo = {"skill": "credit", "with": {"amount": ASKED}}
    words = {"usage_notes": f"Say {ASKED}.", "approval": {"summary": f"Give back ¥{ASKED}"}}
    result = lower(flow(PAY_AS_ASKED, undo=undo, **words))

    assert result["usage_notes"] == "Say 50."
    for url in ("/admin/calls/", f"/admin/calls/{result['call_id']}/"):
        shown = cast.requester.console.get(url).text
        assert ("Give back ¥50" in shown, "¥169" in shown) == (True, False)
    cast.requester.post(f"calls/{result['call_id']}/undo")
    assert [it.json for it in backend.got(CREDITS)] == [{"amount": 50}]


@pytest.mark.parametrize(
    "steps",
    [
        [changed(PAY, with__amount="${args.amount * 1}")],
        [credit(ASKED), PAY_AS_ASKED],  # one went with 169, and the other with 50
    ],
)
def test_an_argument_in_doubt_reaches_no_undo_note_or_output(cast, backend, lower, steps):
    undo = {"skill": "credit", "with": {"amount": ASKED, "memo": "back"}}
    output = {"paid": ASKED, "state": "${steps.pay.state}"}
    result = lower(flow(*steps, undo=undo, usage_notes=f"Say {ASKED}.", output=output))

    assert (result["status"], result["data"]) == ("success", {"state": "paid"})
    assert (result["usage_notes"], EDIT in result["message"]) == ("", True)
    refused = cast.requester.post(f"calls/{result['call_id']}/undo")
    assert answer(refused) == (422, "invalid_arguments")
    assert not any("memo" in it.json for it in backend.got(CREDITS))


@pytest.mark.parametrize(
    "steps",
    [
        [PAY_AS_ASKED, credit(ASKED)],
        [PAY_AS_ASKED, credit(f"{ASKED} CNY")],
        [PAY_AS_ASKED, credit(f"{ASKED}元")],
        [PAY_AS_ASKED, credit([{"cents": "${args.amount * 100}"}])],
        [PAY_AS_ASKED, credit(ASKED, memo="refund of ${sent.pay.amount}")],
        [LOOK, PAY_THE_TOTAL, tell("Order: ${steps.order}")],
        [LOOK, PAY_THE_TOTAL, tell("In full", **{"if": "steps.order.total > 100"})],
        [LOOK | {"with": {"amount": ASKED}}, PAY_THE_TOTAL, tell(f"Paid {ASKED}")],
        [LOOK | {"with": {"amount": ASKED}}, PAY_AS_ASKED, tell("${steps.order.note}")],
        [PAY_AS_ASKED, changed(AGENT, **{"with": {"amount": ASKED}})],
    ],
)
def test_a_step_that_would_go_on_with_the_old_value_or_change_a_payment_stops(
    backend, lower, steps
):
    result = lower(flow(*steps))

    assert ending(result) == ("failed", "outdated_input")
    assert (backend.got(CREDITS), texts(backend)) == ([], [])
    assert "stay done: “Refund ¥50.00" in result["message"]
    assert "A reviewer changed Amount in “Issue a refund”, so" in result["message"]


def test_a_fallback_does_not_pay_what_the_reviewer_lowered(backend, lower):
    backend.on("POST /refunds", Answer({}, 400))
    fallback = {"skill": "credit", "with": {"amount": ASKED}}

    result = lower(flow(PAY_AS_ASKED | {"fallback": fallback}))

    assert (result["code"], backend.got(CREDITS)) == ("outdated_input", [])


@pytest.mark.parametrize(
    ("step", "sent"),
    [
        (credit("${args.other}"), {"amount": 169}),  # equal only by chance
        (credit("${args.amount - sent.pay.amount}"), {"amount": 119}),
        (credit("${sent.pay.amount}", memo=f"已退{ASKED}"), {"amount": 50, "memo": "已退50"}),
        (credit(1, memo="${steps.order.id}"), {"amount": 1, "memo": "A-169"}),
    ],
)
def test_a_payment_that_is_beyond_doubt_goes_on(backend, lower, step, sent):
    result = lower(flow(LOOK | {"with": {"amount": ASKED}}, PAY_AS_ASKED, step))

    assert (result["status"], [it.json for it in backend.got(CREDITS)]) == ("success", [sent])


def test_an_edit_inside_an_agent_step_is_followed(backend, model, lower):
    model.will(calls(("issue_refund", REFUND | {"amount": 169})), says("Done."))

    lower(flow(AGENT | {"with": {"amount": ASKED}}, tell(f"Paid {ASKED}")))

    assert texts(backend) == ["Paid 50"]


def test_an_agents_own_claim_of_the_old_amount_does_not_go_out(backend, model, lower):
    model.will(calls(("issue_refund", REFUND | {"amount": 169})), says("We paid ¥169."))

    result = lower(flow(AGENT, tell("${steps.agent.text}")))

    assert (result["code"], texts(backend)) == ("outdated_input", [])


@pytest.mark.parametrize(
    ("inner", "text", "said"),
    [
        (flow(PAY_AS_ASKED), f"Paid {ASKED}", ["Paid 50"]),
        (flow(changed(PAY, with__amount="${args.amount + 0}")), f"Paid {ASKED}", []),
        (flow(LOOK, PAY_THE_TOTAL, output={"paid": TOTAL}), "Paid ${steps.inner.paid}", []),
    ],
)
def test_an_edit_inside_a_nested_workflow_reaches_its_parent(backend, lower, inner, text, said):
    step = {"id": "inner", "skill": "inner", "with": {"amount": ASKED}}

    outer = flow(step, tell(text))
    outer = outer if ASKED in text else for_the_reviewer(outer, "amount")  # `inner` ignores it

    result = lower(inner | {"name": "inner"}, outer)

    assert (texts(backend), EDIT in result["message"]) == (said, True)


def test_an_edit_reaches_a_parallel_branch(cast, backend, lower):
    later = [{"id": "ok", "confirm": {"summary": "Tell them?"}}, tell(f"Paid {ASKED}")]
    later.append(draft_step("large", "Large", **{"if": "args.amount > 100"}))
    call = lower(flow({"id": "both", "parallel": [{"id": "later", "steps": later}, PAY_AS_ASKED]}))

    cast.second.decide(waiting())

    assert (go_on(cast, call)["status"], texts(backend)) == ("success", ["Paid 50"])


def test_an_edit_does_not_skip_the_rest_of_a_branch_that_has_begun(backend, lower):
    steps = [PAY_AS_ASKED, tell(f"Paid {ASKED}")]

    lower(flow({"id": "large", "if": "args.amount > 100", "steps": steps}))

    assert texts(backend) == ["Paid 50"]


def test_an_output_that_cannot_be_made_does_not_fail_a_workflow_that_wrote(cast):
    result = start(cast, workflow(draft_step("reply"), output={"no": "${steps.reply.number}"}))

    assert (result["status"], result["data"]) == ("success", {})
    assert "output is incomplete" in json.dumps(result)
