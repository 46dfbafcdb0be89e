"""A number keeps its digits from a request, a model or a form to the card, backend and log."""

import re
from decimal import Decimal

import pytest

from approvals.models import Approval
from audit.models import Payload
from skills.runs import loop
from tests.support.calls import PAY, answer, deliver, grant, look
from tests.support.forms import Form
from tests.support.library import LIST_REFUNDS, changed
from tests.support.notifications import Receiver, send
from tests.support.numbers import (
    FINE,
    FORTY,
    SHOWN,
    ask_for,
    exactly,
    refund_of,
    unlimited_refunds,
)
from tests.support.servers import Answer, calls, says
from tests.support.workflows import start, work_off, workflow

NEXT_TO_FINE = "1.123456789012345679"


def pay_back(request):
    """The backend answers with the amount that it was sent, letter for letter."""
    return Answer(b'{"state":"paid","paid":%s}' % re.search(rb'"amount":([^,}]+)', request.raw)[1])


def sent(backend):
    return [exactly(it.raw)["amount"] for it in backend.got(PAY)]


def card_url(call):
    return Approval.objects.get(pk=call["approval_id"]).get_absolute_url()


def edit(cast, call, **typed):
    page = Form(cast.reviewer, f"{card_url(call)}edit/")
    return page.submit(**{f"argument-{name}": text for name, text in typed.items()})


@pytest.mark.parametrize(("amount", "shown"), SHOWN.items())
def test_an_amount_is_the_same_from_the_request_to_the_log(cast, backend, amount, shown):
    unlimited_refunds()
    backend.on(PAY, pay_back)
    call, exact = ask_for(cast, amount).json(), Decimal(amount)

    approval = exactly(cast.reviewer.get(f"approvals/{call['approval_id']}").content)
    assert approval["arguments"]["amount"] == exact
    assert f"Amount {shown}," in approval["summary"]
    assert re.search(rf">\s*{shown}\s*<", cast.reviewer.console.get(card_url(call)).text)
    cast.reviewer.decide(call)
    deliver(cast, call)

    assert [it.as_tuple() for it in sent(backend)] == [exact.as_tuple()]
    assert exactly(cast.agent.get(f"calls/{call['call_id']}").content)["data"]["paid"] == exact
    assert shown in cast.auditor.console.get(f"/admin/calls/{call['call_id']}/").text
    found = exactly(cast.auditor.get("audit/events", q=shown, type="call.succeeded").content)
    assert [it["payload"]["arguments"]["amount"] for it in found["results"]] == [exact]
    for format in ("jsonl", "csv"):
        export = cast.auditor.console.get(f"/admin/audit/export.{format}", {"type": "call"})
        assert f":{shown},".encode() in b"".join(export.streaming_content)
    assert shown in cast.auditor.console.get("/admin/audit/", {"q": call["call_id"]}).text


def test_a_version_may_be_given_as_a_number(cast):
    assert look(cast, version=1.0).json()["version"] == "1.0.0"


def test_a_webhook_is_told_every_digit(cast):
    unlimited_refunds()
    hook = Receiver("webhook")
    try:
        ask_for(cast, FORTY)
        send()
    finally:
        hook.close()

    assert FORTY.encode() in hook.received[0].raw


@pytest.mark.parametrize("amount", ["1e401", "1e-401", "0e999", "1e99999999999999999999"])
def test_an_exponent_beyond_400_is_refused(cast, amount):
    assert answer(ask_for(cast, amount)) == (400, "invalid_request")


@pytest.mark.parametrize("amount", ["1e400", "1.5e-400"])
def test_an_exponent_of_400_is_carried(cast, backend, amount):
    unlimited_refunds()
    cast.reviewer.decide(call := ask_for(cast, amount).json())

    assert deliver(cast, call)["status"] == "success"
    assert sent(backend) == [Decimal(amount)]


@pytest.mark.parametrize(
    ("first", "second"),
    [(FINE, NEXT_TO_FINE), ("0.1", "0.10000000000000000001"), ("5", "5.00000000000000000001")],
)
def test_requests_that_differ_past_a_floats_digits_are_two(cast, first, second):
    unlimited_refunds()
    one = ask_for(cast, first, once="key").json()

    assert answer(ask_for(cast, second, once="key")) == (422, "idempotency_mismatch")
    other = ask_for(cast, second).json()
    assert other["status"] == "needs_confirmation"
    assert other["call_id"] != one["call_id"]


@pytest.mark.parametrize(("first", "second"), [("19.90", "19.9"), ("1e2", "100"), ("-0.0", "0")])
def test_requests_that_differ_only_in_spelling_are_one(cast, first, second):
    unlimited_refunds()
    one = ask_for(cast, first, once="key").json()

    assert ask_for(cast, second, once="key").json() == ask_for(cast, second).json() == one


@pytest.mark.parametrize(("amount", "shown"), SHOWN.items())
def test_a_path_a_query_and_a_header_spell_a_number_plainly(cast, backend, amount, shown):
    action = {"path": "/rates/{n}", "query": {"q": "${args.n}"}, "headers": {"X-N": "${args.n}"}}
    skill = changed(LIST_REFUNDS, name="rate", parameters={"properties": {"n": {"type": "number"}}})
    skill["parameters"]["required"] = ["n"]
    skill["action"]["http"] |= action
    grant(skill)

    cast.agent.post("calls", f'{{"skill": "rate", "arguments": {{"n": {amount}}}}}')

    [request] = backend.received
    assert (request.target, request.headers["X-N"]) == (f"/rates/{shown}?q={shown}", shown)


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "multipart/form-data"])
def test_a_form_body_spells_a_number_plainly(cast, backend, kind):
    unlimited_refunds(action__http__content_type=kind)
    cast.reviewer.decide(call := ask_for(cast, "1.50e-7").json())
    deliver(cast, call)

    assert re.search(rb"(=|\r\n)0\.000000150(&|\r\n)", backend.got(PAY)[0].raw)


def test_a_model_is_heard_and_answered_with_every_digit(cast, backend, model):
    unlimited_refunds()
    backend.on(PAY, pay_back)
    model.will(calls(("issue_refund", refund_of(FINE))), says("Done."))
    run = cast.requester.ask("Refund it")
    loop.advance(run["id"])
    cast.reviewer.decide({"approval_id": Approval.objects.get().id})
    work_off()

    assert sent(backend) == [Decimal(FINE)]
    assert exactly(model.prompts[-1]["messages"][-1]["content"])["data"]["paid"] == Decimal(FINE)
    assert f'"amount":{FINE}' in cast.requester.get(f"runs/{run['id']}").text
    assert FINE in cast.requester.console.get(f"/admin/runs/{run['id']}/").text


@pytest.mark.parametrize(
    ("typed", "state"), [("1.123456789012345677", "approved"), (NEXT_TO_FINE, "pending")]
)
def test_an_edit_of_the_last_digit_lowers_or_raises(cast, typed, state):
    unlimited_refunds()
    call = ask_for(cast, FINE).json()

    edit(cast, call, amount=typed)

    approval = exactly(cast.reviewer.get(f"approvals/{call['approval_id']}").content)
    assert (approval["state"], approval["arguments"]["amount"]) == (state, Decimal(typed))


def test_an_edit_over_rest_is_sent_and_told_exactly(cast, backend):
    unlimited_refunds()
    call = ask_for(cast, FORTY).json()
    vote = f'"decision": "approve", "digest": "{Approval.objects.get().digest}"'
    route = f"approvals/{call['approval_id']}/decisions"

    cast.reviewer.post(route, f'{{{vote}, "arguments": {{"amount": {FINE}}}}}')

    assert deliver(cast, call)["message"] == f"A reviewer changed Amount from {FORTY} to {FINE}."
    assert sent(backend) == [Decimal(FINE)]


def test_the_edit_form_shows_an_amount_as_asked_and_selects_an_equal_choice(cast):
    unlimited_refunds()
    call = ask_for(cast, "19.90").json()
    assert Form(cast.reviewer, f"{card_url(call)}edit/").values["argument-amount"] == "19.90"

    unlimited_refunds(parameters__properties__amount__enum=[5, 19.9])
    call = ask_for(cast, "19.90", "A-2").json()
    assert Form(cast.reviewer, f"{card_url(call)}edit/").values["argument-amount"] == "19.9"


def test_a_batch_adds_up_every_digit(cast):
    unlimited_refunds()
    ids = [ask_for(cast, it).json()["approval_id"] for it in (FORTY, FINE, "1e-7")]

    page = cast.reviewer.console.get("/admin/queue/batch/", {"approval": ids}).text

    assert ">12,345,678,901,234,567,890,123,456,789,012,345,680.033456889012345678<" in page


def test_a_workflows_form_and_confirmation_keep_every_digit(cast, backend):
    unlimited_refunds()
    ask = {"summary": "Pay?", "preview": {"Amount": "${args.n}"}, "by": "reviewer"}
    pay = {"id": "pay", "skill": "issue_refund", "with": {"order_id": "A", "amount": "${args.n}"}}
    parameters = {"properties": {"n": {"type": "number"}}, "required": ["n"]}
    flow = workflow({"id": "ask", "confirm": ask}, pay, parameters=parameters)
    start(cast, flow, arguments={"n": 1})
    earlier = Approval.objects.get()

    Form(cast.requester, "/admin/workflows/flow/").submit(**{"argument-n": FORTY})
    for _approval in ("confirmation", "refund"):
        work_off()
        waiting = Approval.objects.exclude(pk=earlier.pk).get(state="pending")
        assert FORTY in cast.reviewer.console.get(waiting.get_absolute_url()).text
        cast.reviewer.decide({"approval_id": waiting.id})
    work_off()

    assert sent(backend) == [Decimal(FORTY)]


@pytest.mark.parametrize(
    ("amount", "echoes"),
    [
        ("7319.90", "7319.9 7319.90 7319.9000"),
        ("7319.9", "7319.90"),
        ("7319.00", "7319 7319.0"),
        ("7.319e-7", "0.0000007319 7.319e-07"),
        ("7319.123456789012345678", "7319.123456789012"),
    ],
)
def test_a_sensitive_amount_is_hidden_however_it_is_echoed(cast, backend, amount, echoes):
    unlimited_refunds(sensitive=["amount"])
    numbers = echoes.replace(" ", ",")
    backend.on(PAY, Answer(f'{{"state":"paid","n":[{numbers}],"text":"Paid {echoes}"}}'.encode()))
    cast.reviewer.decide(call := ask_for(cast, amount).json())

    assert deliver(cast, call)["status"] == "success"

    log = " ".join(Payload.objects.values_list("text", flat=True))
    assert "Paid •••" in log
    assert not re.search(r"(?<![0-9a-z])(0*7319|7\.319)(?![0-9a-z])|319e", log)
