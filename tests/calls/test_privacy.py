"""What a card, a summary and the log may repeat, and to whom."""

from tests.support.calls import (
    BY_ORDER,
    FIND_REFUND,
    PAID,
    PAY,
    pay,
    propose,
    refunds_with,
    whole_log,
)
from tests.support.cast import events
from tests.support.library import changed, define


def card(person, call):
    return person.get(f"approvals/{call['approval_id']}").json()["card"]


def test_what_is_worked_out_from_a_sensitive_value_is_masked_too(cast, backend):
    rule = {"require": "args.amount < 4000", "message": "${money(args.amount)} is too much."}
    refunds_with(
        sensitive=["amount"],
        rules=[rule],
        approval__tiers=[],
        usage_notes="Half is ${args.amount / 2}.",
    )
    backend.on(PAY, PAID)

    refused, paid = propose(cast, amount=4321.5), pay(cast, amount=1234.5)

    assert (refused["message"], paid["usage_notes"]) == ("4,321.50 is too much.", "Half is 617.25.")
    assert events("approval.opened")[0]["summary"] == "Refund ¥••• for order A-1001"
    assert not [text for text in ("4,321", "1,234", "617.25") if text in whole_log()]


def test_a_previews_sensitive_values_stay_out_of_the_logged_card(cast, backend):
    refunds_with(preview=BY_ORDER)
    define(changed(FIND_REFUND, sensitive=["phone"]))
    backend.on("GET /refunds/A-1001", {"phone": "13800001111", "note": "Call 13800001111 first"})
    call = propose(cast)

    cast.reviewer.console.get(f"/admin/queue/{call['approval_id']}/")
    cast.reviewer.decide(call, comment="I called 13800001111.")

    assert "Call ••• first" in str(events("approval.viewed"))
    assert "13800001111" not in whole_log()


def test_someone_who_confirms_sees_only_their_own_calls_on_the_same_object(cast):
    refunds_with(approval={"by": "requester"})
    propose(cast, person="colleague", amount=11)
    propose(cast, amount=22)

    shown = card(cast.requester, propose(cast, amount=33))["precedents"]

    assert ["Amount 22" in it["summary"] for it in shown] == [True]


def test_a_reviewer_learns_of_another_groups_call_but_not_what_it_holds(cast):
    refunds_with(approval__reviewers="legal")
    propose(cast, amount=11)
    refunds_with()

    [shown] = card(cast.reviewer, propose(cast))["precedents"]

    assert (shown["summary"], shown["outcome"]["url"]) == ("Issue a refund", "")


def test_a_sensitive_id_still_finds_the_other_calls_on_it(cast):
    refunds_with(sensitive=["order_id"])
    propose(cast, order_id="A-2002")
    propose(cast, amount=11)

    shown = card(cast.reviewer, propose(cast))

    assert [it["summary"] for it in shown["precedents"]] == ["Refund ¥11.00 for order •••"]
    assert shown["objects"] == ["•••"]
