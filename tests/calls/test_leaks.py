"""No sensitive value reaches the log, by any name or in any spelling."""

import pytest

from tests.support.calls import PAID, PAY, grant, propose, refunds_with, whole_log
from tests.support.cast import events
from tests.support.library import (
    DISCARD_DRAFT,
    DRAFT_REPLY,
    REFUND,
    changed,
    define,
    marking_unused,
)
from tests.support.servers import calls, says
from tests.support.workflows import go_on, read, start, waiting, workflow

CARD = "6222021234567890"
FLAGS = {"flag": {"type": "boolean"}, "dry": {"type": "boolean"}, "pay": {"type": "number"}}


def lookup(properties=FLAGS, sensitive=("flag", "pay"), **http):
    skill = changed(
        read("look"),
        parameters={"properties": properties, "required": ["flag"]},
        sensitive=list(sensitive),
        **{f"action__http__{name}": it for name, it in http.items()},
    )
    return marking_unused(skill)


@pytest.mark.parametrize(
    ("skill", "stray"),
    [
        ("issue_refund", {"card_number": CARD}),
        ("issue_refund", {"Card": "hush-hush"}),
        ("issue_refund", {"payer": {"number": int(CARD)}}),
        ("issue_refund", {"amount": int(CARD)}),
        ("issue_refund", {"reason": "hush-hush"}),
        ("issue_refund", {CARD: True}),
        ("issue_refund", {f"card{CARD}": 1}),
        ("issue_refunds", {"card_number": CARD}),
    ],
)
def test_a_stray_argument_of_a_refused_call_is_masked_and_its_order_is_not(cast, skill, stray):
    assert cast.agent.call(skill, REFUND | stray).json()["status"] == "failed"
    assert events("call.refused")[0]["arguments"]["order_id"] == "A-1001"
    assert CARD not in whole_log()
    assert "hush" not in whole_log()


@pytest.mark.parametrize(
    ("skill", "arguments"),
    [
        ("issue_refund", ["A-1001", 100, CARD]),
        ("issue_refund", f"A-1001 to {CARD}"),
        ("list_pending_refunds", {"region": "华东", "number": CARD}),
        ("nothing_like_it", {"number": CARD}),
    ],
)
def test_arguments_that_no_contract_explains_are_masked(cast, skill, arguments):
    cast.agent.call(skill, arguments)
    assert len(events("call.refused")) == 1
    assert CARD not in whole_log()


def test_two_arguments_that_changed_places_are_both_masked(cast):
    refunds_with(parameters__properties__card={"type": "string", "pattern": "^[0-9]{16}$"})
    assert propose(cast, order_id=CARD, card="A-1001")["code"] == "invalid_arguments"
    assert CARD not in whole_log()


def test_an_amount_over_its_limit_stays_in_the_log(cast):
    propose(cast, amount=9001)
    assert events("call.refused")[0]["arguments"]["amount"] == 9001


def test_a_refused_edit_logs_no_stray_and_nothing_made_of_a_sensitive_value(cast):
    rule = {"require": "args.amount < 4000", "message": "${money(args.amount / 2)} is too much."}
    refunds_with(sensitive=["card", "amount"], rules=[rule], approval__tiers=[])
    call = propose(cast)
    cast.reviewer.decide(call, arguments={"card_no": CARD}, comment=f"Use {CARD}")
    cast.reviewer.decide(call, arguments={"amount": 4322, "order_id": "A-1002"})
    assert [it["ballot"]["arguments"] for it in events("approval.refused")] == [
        {"card_no": "•••"},
        {"amount": "•••", "order_id": "A-1002"},
    ]
    assert CARD not in whole_log()
    assert "2,161" not in whole_log()


def test_a_run_hides_a_stray_in_its_words_but_not_an_order_that_was_misnamed(cast, model, worker):
    model.will(
        calls(("issue_refund", {"order": "A-1001", "amount": 100, "account": "hush-hush"})),
        calls(("issue_refund", REFUND)),
        says("Not paid"),
    )
    asked = cast.requester.ask("Refund A-1001 to hush-hush, or ring 13800001111")
    run = cast.requester.run_when(asked, "waiting_approval")
    cast.reviewer.console.get(f"/admin/queue/{waiting()['approval_id']}/")
    cast.reviewer.decide(waiting(), "reject")
    cast.requester.run_when(run, "succeeded")
    assert events("approval.opened")[0]["summary"] == "Refund ¥100.00 for order A-1001"
    assert events("run.succeeded")[0]["input"] == "Refund A-1001 to •••, or ring •••"
    assert events("approval.viewed")[0]["card"]["words"] == "Refund A-1001 to •••, or ring •••"


@pytest.mark.parametrize("flag", [True, False])
@pytest.mark.parametrize(
    ("http", "expected"),
    [
        ({}, {"url": "/look?flag=•••&dry=true&pay=•••"}),
        ({"path": "/look/{flag}"}, {"url": "/look/•••?dry=true&pay=•••"}),
        (
            {"query": {"f": "${args.flag}", "n": "${!args.flag}", "cents": "${args.pay * 100}"}},
            {"url": "/look?f=•••&n=•••&cents=•••"},
        ),
        (
            {"headers": {"X-F": "${args.flag}", "X-D": "${args.dry}"}, "query": {}},
            {"url": "/look", "headers": {"X-F": "•••", "X-D": "true"}},
        ),
        (
            {"method": "POST", "body": {"a": ["${args.flag == true}"], "d": "${args.dry}"}},
            {"url": "/look", "body": {"a": "•••", "d": True}},
        ),
        (
            {"method": "POST", "body": {"t": "VIP: ${args.flag}, ${args.flag ? 'gold' : 'tin'}"}},
            {"url": "/look", "body": {"t": "VIP: •••, •••"}},
        ),
    ],
)
def test_a_logged_request_is_the_same_whatever_a_sensitive_value_is(
    cast, backend, flag, http, expected
):
    undo = {"skill": "discard_draft", "with": {"id": 7}}
    grant(changed(lookup(**http), **({"risk": "medium", "undo": undo} if "body" in http else {})))
    cast.agent.call("look", {"flag": flag, "dry": True, "pay": 12.34})
    [sent] = backend.received
    assert "•" not in str(vars(sent))
    requests = [it["request"] for it in events() if "request" in it]
    assert requests
    for request in requests:
        request["url"] = request["url"].removeprefix(backend.url)
        assert request.items() >= expected.items()


def test_a_sensitive_boolean_of_a_reply_is_masked_in_the_raw_reply_and_in_an_undo(cast, backend):
    undo = {"skill": "discard_draft", "with": {"id": "${result.id}", "was": "${result.vip}"}}
    define(
        changed(DRAFT_REPLY, sensitive=["vip"], undo=undo),
        changed(DISCARD_DRAFT, parameters__properties__was={"type": "boolean"}),
    )
    backend.on("POST /drafts", {"id": 7, "vip": True})
    call = cast.agent.call("draft_reply", {"text": "Hi"}, on_behalf_of="requester").json()
    assert cast.requester.post(f"calls/{call['call_id']}/undo").json()["status"] == "success"
    assert "true" not in str([{**it, "checks": ""} for it in events("call.succeeded")]).lower()


def test_a_sensitive_boolean_stays_masked_through_a_workflow(cast, backend):
    backend.on("GET /patient", {"ill": True, "salary": 1234.5})
    backend.on("GET /tell", {})
    backend.on(PAY, PAID)
    given = {"urgent": "${steps.find.ill}", "cents": "${steps.find.salary * 100}"}
    flow = workflow(
        {"id": "find", "skill": "patient"},
        {"id": "ask", "confirm": {"summary": "Go on?", "preview": given, "by": "requester"}},
        {"id": "tell", "skill": "tell", "with": given},
        output={"off": "${steps.find.ill}"},
    )
    patient = read("patient", {"ill": "boolean", "salary": "number"})
    tell = read("tell", urgent="boolean", cents="number")
    call = start(cast, changed(patient, sensitive=["ill", "salary"]), tell, flow)
    cast.requester.console.get(f"/admin/queue/{waiting()['approval_id']}/")
    cast.requester.decide(waiting())
    assert go_on(cast, call)["data"] == {"off": True}

    assert [it["value"] for it in events("approval.viewed")[0]["card"]["rows"]] == ["•••"] * 2
    said = str([{**it, "checks": ""} for it in events() if it["type"].startswith("call.")])
    assert not [it for it in ("true", "123450", "1234.5") if it in said.lower()]
