"""A check settles an unknown write only if it names that call, or saw the change come about."""

import pytest

from skills.calls.recovery import start_due_checks
from skills.calls.tasks import check_call
from tests.support.calls import (
    BY_ORDER,
    DRAFT,
    FIND_REFUND,
    PAID,
    PAY,
    approved,
    deliver,
    draft,
    ending,
    lose_answer,
    pay,
    refunds_with,
)
from tests.support.cast import events
from tests.support.instance import wait_for
from tests.support.library import DRAFT_REPLY, ISSUE_REFUND, changed, define
from tests.support.servers import Answer

FIND = "GET /refunds/A-1001"
NOT_THERE = Answer({}, 404)
SAME_AMOUNT = BY_ORDER | {"done_when": "result.refunded == args.amount"}


def checked(cast, call):
    check_call(call["call_id"])
    return cast.agent.result(call)


@pytest.mark.parametrize(
    ("done_when", "reply", "status"),
    [
        ("", {"id": 1, "state": "paid"}, "success"),
        ("", {"count": 0, "refunds": []}, "unknown"),
        ("", {"order_id": "A-1001", "refunded": False}, "unknown"),
        ("", {"order_id": "A-1001", "state": "not_refunded"}, "unknown"),
        ("", {"status": "not_found"}, "unknown"),
        ("", Answer({"id": 1}, 404), "unknown"),
        ("result.state == 'paid'", {"state": "paid", "partial": False}, "success"),
        ("result.state == 'paid'", {"state": "none"}, "unknown"),
        ("result.state == 'paid'", {"id": 1}, "unknown"),
    ],
)
def test_a_check_settles_as_done_or_not_at_all(cast, backend, done_when, reply, status):
    refunds_with(check=BY_ORDER | {"done_when": done_when})
    backend.on(FIND, NOT_THERE, reply)

    assert checked(cast, lose_answer(cast, backend))["status"] == status
    assert [it.operation for it in backend.received] == [FIND, PAY, FIND]


@pytest.mark.parametrize(
    ("before", "status"),
    [
        ({"refunded": 0}, "success"),
        ({}, "success"),
        ({"refunded": 40}, "unknown"),
        (Answer({}, 403), "unknown"),
        (Answer({}, 501), "unknown"),
        ({"maintenance": True}, "unknown"),
        ({"refund": None}, "success"),
        ({"code": 0, "msg": "无法连接数据库", "data": None}, "unknown"),
        ({"code": 0, "msg": "ok", "data": None}, "unknown"),
        ({"status": "error", "refunded": 0}, "unknown"),
        ({"refunded": "40.00"}, "unknown"),
        ({"refunded": "0.00"}, "success"),
    ],
)
def test_only_a_change_that_it_saw_counts(cast, backend, before, status):
    refunds_with(check=SAME_AMOUNT)
    backend.on(FIND, before, {"refunded": 40})

    assert checked(cast, lose_answer(cast, backend, amount=40))["status"] == status


def test_what_was_true_before_does_not_count_after_a_moment_without_it(cast, backend):
    refunds_with(check=SAME_AMOUNT)
    backend.on(FIND, {"refunded": 40}, NOT_THERE, {"refunded": 40})
    call = lose_answer(cast, backend, amount=40)

    assert [checked(cast, call)["status"] for _ in range(2)] == ["unknown"] * 2
    page = cast.second.console.post(f"/admin/calls/{call['call_id']}/check/", follow=True)
    assert "another call may have made it" in page.text


@pytest.mark.parametrize(("order", "status"), [("A-1001", "unknown"), ("A-1002", "success")])
def test_a_change_that_another_call_may_have_made_does_not_count(cast, backend, order, status):
    refunds_with(check=SAME_AMOUNT)
    backend.on(FIND, {"refunded": 0})
    call = lose_answer(cast, backend, amount=40)
    assert pay(cast, order_id=order, amount=40, reason="late")["status"] == "success"
    backend.on(FIND, {"refunded": 40})

    assert checked(cast, call)["status"] == status


@pytest.mark.parametrize(("is_paid", "status"), [(True, "success"), (False, "unknown")])
def test_a_check_that_names_the_call_needs_no_look_beforehand(cast, backend, is_paid, status):
    refunds_with(check=BY_ORDER | {"done_when": "call.id in result.keys"})
    call = lose_answer(cast, backend)
    sent = [backend.got(PAY)[0].headers["Idempotency-Key"]] * is_paid
    backend.on(FIND, {"keys": ["call_earlier", *sent]})

    assert (checked(cast, call)["status"], len(backend.got(FIND))) == (status, 1)


def test_a_pause_during_the_look_beforehand_still_stops_the_write(cast, backend):
    refunds_with(check=SAME_AMOUNT)
    backend.on(FIND, lambda _: cast.author.post("skills/issue_refund/pause") and {"refunded": 0})

    assert (*ending(pay(cast)), backend.got(PAY)) == ("failed", "paused", [])


@pytest.mark.parametrize(
    ("terms", "reply", "data"),
    [
        ({}, {"id": "R-1", "state": "paid"}, {"id": "R-1", "state": "paid"}),
        ({}, {"id": "A-1001", "state": "paid"}, {}),
        ({"done_when": "result.refunded > 0"}, {"state": "shipped", "refunded": 100}, {}),
        (
            {"done_when": "has(result.refund)", "result": "${result.refund}"},
            {"refund": PAID},
            PAID,
        ),
        ({"done_when": "has(result.refund)", "result": "${result.refund}"}, {"refund": 1}, {}),
    ],
)
def test_a_check_supplies_the_lost_answer_but_never_another_record(
    cast, backend, terms, reply, data
):
    refunds_with(check=BY_ORDER | terms)
    backend.on(FIND, NOT_THERE, reply)

    result = checked(cast, lose_answer(cast, backend))

    assert (result["status"], result["data"]) == ("success", data)


def test_an_answer_that_the_check_supplied_lets_the_change_be_undone(cast, backend):
    lookup = {"skill": "find_refund", "with": {"order_id": "${call.id}"}}
    terms = {"done_when": "result.found", "result": {"id": "${result.draft}"}}
    define(FIND_REFUND, changed(DRAFT_REPLY, check=lookup | terms))
    backend.on(DRAFT, Answer({}, 503))
    call = draft(cast, on_behalf_of="requester").json()
    backend.on(f"GET /refunds/{call['call_id']}", {"found": True, "draft": 7})
    checked(cast, call)

    undone = cast.requester.post(f"calls/{call['call_id']}/undo").json()

    assert (undone["status"], len(backend.got("DELETE /drafts/7"))) == ("success", 1)


def test_a_worker_checks_an_unknown_call_unasked(cast, backend, worker):
    refunds_with(check=BY_ORDER)
    backend.on(FIND, NOT_THERE, PAID)
    backend.on(PAY, Answer({}, 503))
    call = approved(cast)
    assert cast.agent.settled(call)["status"] == "unknown"

    start_due_checks()

    wait_for(lambda: cast.agent.result(call)["status"] == "success")
    assert events("call.settled")[0]["actor"]["name"] == "system"


@pytest.mark.parametrize(
    ("success_when", "status"), [("result.code == 0", "unknown"), ("result.found", "success")]
)
def test_a_checks_own_success_counts_unless_any_lookup_would_meet_it(
    cast, backend, success_when, status
):
    finding = changed(FIND_REFUND, action__http__success_when=success_when)
    define(finding, changed(ISSUE_REFUND, check=BY_ORDER))
    backend.on(FIND, {"code": 0, "found": False}, {"code": 0, "found": True})
    backend.on(PAY, Answer({}, 503))

    assert checked(cast, deliver(cast, approved(cast)))["status"] == status
