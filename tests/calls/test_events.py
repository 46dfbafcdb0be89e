"""What the log says about a call, and what it must not."""

import pytest

from audit.index import index_backlog
from tests.support.calls import (
    BY_ORDER,
    EAST,
    PAID,
    PAY,
    deliver,
    look,
    pay,
    propose,
    reconcile,
    refunds_with,
    story,
    whole_log,
)
from tests.support.cast import events
from tests.support.library import REFUND
from tests.support.servers import Answer

CARD = "6222021234567890"
NEW_CARD = "6222029999888877"


def checks(event):
    return {entry["check"]: entry["passed"] for entry in event["checks"]}


def test_a_refunds_events_tell_its_whole_story(cast):
    result = pay(cast)

    assert story(result) == [
        *("call.accepted", "approval.opened", "approval.voted", "approval.approved"),
        *("call.sending", "call.succeeded"),
    ]
    [accepted], [sending], [done] = map(events, ("call.accepted", "call.sending", "call.succeeded"))
    assert (accepted["actor"]["name"], accepted["requester"]) == ("support", "requester")
    assert accepted["defaulted"] == ["reason"]
    assert {"permission", "schema", "rules", "duplicates", "rate_limit"} <= checks(accepted).keys()
    assert {"digest", "permission", "switches", "rules", "votes"} <= checks(sending).keys()
    assert (done["skill"], done["version"]) == ("issue_refund", "1.0.0")
    assert done["arguments"] == done["request"]["body"] == {**REFUND, "reason": "other"}
    assert (done["outcome"], done["data"]) == ("succeeded", PAID)
    assert [(it["http_status"], it["raw"]) for it in done["responses"]] == [
        (200, '{"state": "paid"}')
    ]
    assert isinstance(done["duration_ms"], int)


def test_a_refusal_is_logged_with_the_check_that_failed(cast):
    propose(cast, amount=9999)

    [refused] = events("call.refused")
    assert (refused["code"], refused["arguments"]["amount"]) == ("invalid_arguments", 9999)
    assert [name for name, passed in checks(refused).items() if not passed] == ["schema"]


def test_a_read_is_logged_too(cast):
    assert story(look(cast).json()) == ["call.accepted", "call.succeeded"]
    assert events("call.succeeded")[0]["arguments"] == EAST


def test_a_sensitive_value_reaches_the_backend_and_no_event(cast, backend):
    refunds_with(approval__summary="Refund to ${args.card}", preview=BY_ORDER)
    backend.on("GET /refunds/A-1001", {"paid_with": CARD})
    backend.on(PAY, Answer({"message": f"{'.' * 285}{NEW_CARD} timed out"}, 503))
    words = "Use card 6222 0212 3456 7890"
    call = cast.agent.call("issue_refund", REFUND | {"card": CARD}, words=words).json()

    cast.reviewer.get(f"approvals/{call['approval_id']}")
    cast.reviewer.decide(call, arguments={"card": NEW_CARD}, comment=f"Use {NEW_CARD}")
    cast.reviewer.decide(call, arguments=REFUND | {"card": NEW_CARD})
    cast.second.decide(call, comment=f"{CARD} was wrong")
    deliver(cast, call)
    assert reconcile(cast.second, call, "success", f"On {NEW_CARD}").status_code == 200

    assert backend.got(PAY)[0].json["card"] == NEW_CARD
    assert "622202" not in whole_log().replace(" ", "")


def test_a_sensitive_value_is_masked_in_refusals_of_every_kind(cast):
    refunds_with(rules=[{"require": "args.amount < 200", "message": "Too much for ${args.card}."}])
    with_card = REFUND | {"card": CARD}

    for skill, arguments in [
        ("issue_refund", with_card | {"amount": 300}),
        ("issue_refund", with_card | {"card": int(CARD)}),
        ("issue_refund", [with_card]),
        ("issue_refund", f'{{"card": "{CARD}'),
        ("issue_refnud", with_card),
    ]:
        cast.agent.call(skill, arguments)

    assert len(events("call.refused")) == 5
    assert CARD not in whole_log()


@pytest.mark.parametrize("body", [None, {"rows": "${args.payees}", "sum": "${args.amount}"}])
def test_whatever_was_approved_and_sent_is_logged_whole_once_and_is_found(cast, backend, body):
    payees = [{"account": f"ACCT-{it:06d}", "name": "示例收款人" * 6} for it in range(600)]
    refunds_with(parameters__properties__payees={"type": "array"}, action__http__body=body)

    pay(cast, payees=payees, card="6222-0001")

    index_backlog()
    found = cast.auditor.get("audit/events", q="ACCT-000599").json()["results"]
    assert [it["type"] for it in found] == ["call.sending"]
    [sending] = events("call.sending")
    assert sending["request"]["body"]["rows" if body else "payees"] == payees
    assert "6222-0001" not in whole_log()
