"""Idempotency keys, identical writes and rate limits."""

from datetime import timedelta

from django.db.models import F

from skills.calls.models import Call
from skills.catalog.models import Agent
from tests.support.calls import (
    DRAFT,
    PAY,
    answer,
    deliver,
    draft,
    ending,
    look,
    pay,
    propose,
    refunds_with,
)
from tests.support.cast import Caller, together
from tests.support.instance import wait_for
from tests.support.library import LIST_REFUNDS, REFUND, SUPPORT, changed, define


def other_agent():
    define(changed(SUPPORT, name="other"))
    return Caller(Agent.objects.get(name="other"))


def test_a_repeated_key_returns_the_same_call_as_it_stands_now(cast, backend):
    call = propose(cast, once="k")
    cast.reviewer.decide(call)
    deliver(cast, call)

    again = propose(cast, once="k", amount=100.0)

    assert (again["call_id"], again["status"]) == (call["call_id"], "success")
    assert len(backend.got(PAY)) == 1


def test_a_key_with_another_body_is_a_mismatch(cast, backend):
    draft(cast, once="k")

    for response in (
        draft(cast, "Other", once="k"),
        draft(cast, once="k", on_behalf_of="requester"),
        draft(cast, once="k", words="Please"),
        look(cast, once="k"),
    ):
        assert answer(response) == (422, "idempotency_mismatch")
    assert len(backend.received) == 1


def test_a_refusal_uses_up_no_key(cast):
    assert answer(draft(cast, 5, once="k")) == (422, "invalid_arguments")
    assert answer(draft(cast, once="k")) == (200, "ok")


def test_each_agent_has_keys_of_its_own(cast, backend):
    draft(cast, once="k")

    assert answer(other_agent().call("draft_reply", {"text": "Other"}, once="k")) == (200, "ok")
    assert len(backend.got(DRAFT)) == 2


def test_simultaneous_requests_with_one_key_send_once(cast, backend):
    assert cast.agent

    responses = together(*[lambda: draft(cast, once="k")] * 6)

    assert len({response.json()["call_id"] for response in responses}) == 1
    assert len(backend.got(DRAFT)) == 1


def test_a_waiting_write_is_returned_to_its_caller_however_it_is_spelt(cast):
    first = propose(cast)
    refunds_with(description="Pays money back.")

    assert propose(cast, amount=100.0, reason="other")["call_id"] == first["call_id"]
    assert propose(cast, amount=100.01)["call_id"] != first["call_id"]


def test_a_waiting_write_holds_an_identical_one_from_anyone_else(cast):
    propose(cast)

    assert ending(propose(cast, person="colleague")) == ("failed", "held")
    by_other = other_agent().call("issue_refund", REFUND, on_behalf_of="requester")
    assert answer(by_other) == (409, "held")


def test_a_key_that_met_a_waiting_write_stays_with_it(cast):
    first = propose(cast)
    propose(cast, once="k")
    cast.reviewer.decide(first)
    deliver(cast, first)

    assert propose(cast, once="k")["call_id"] == first["call_id"]


def test_a_finished_write_may_be_asked_for_again(cast):
    paid, again = pay(cast), propose(cast)

    assert again["status"] == "needs_confirmation"
    assert again["approval_id"] != paid["approval_id"]


def test_simultaneous_identical_writes_open_one_approval(cast):
    assert cast.agent

    results = together(*[lambda: propose(cast)] * 3, *[lambda: propose(cast, person=None)] * 3)

    assert sorted(it["code"] for it in results) == ["awaiting_approval"] * 3 + ["held"] * 3
    assert len(cast.reviewer.get("approvals").json()["results"]) == 1


def test_a_write_that_is_being_sent_is_not_sent_beside_itself(cast, backend):
    release = backend.hang(DRAFT, {"id": 7})
    assert cast.agent

    def repeat():
        wait_for(lambda: backend.received)
        try:
            return draft(cast), draft(cast, on_behalf_of="colleague")
        finally:
            release.set()

    first, (same, other) = together(lambda: draft(cast), repeat)

    assert [answer(it) for it in (first, same, other)] == [
        (200, "ok"),
        (202, "running"),
        (409, "held"),
    ]
    assert len(backend.received) == 1


def test_a_rate_limit_holds_under_simultaneous_calls(cast, backend):
    define(changed(LIST_REFUNDS, rate_limit={"calls": 3, "per": "1h"}))
    assert cast.agent

    responses = together(*[lambda: look(cast)] * 10)

    assert sorted(it.status_code for it in responses) == [200] * 3 + [429] * 7
    assert len(backend.received) == 3


def test_a_rate_limit_counts_only_accepted_calls_inside_its_window(cast):
    define(changed(LIST_REFUNDS, rate_limit={"calls": 1, "per": "1h"}))
    cast.agent.call("list_pending_refunds", {})
    assert look(cast, once="k").status_code == look(cast, once="k").status_code == 200

    limited = look(cast).json()
    assert (limited["code"], limited["retryable"]) == ("rate_limited", True)
    assert "Try again in" in limited["message"]

    Call.objects.update(created_at=F("created_at") - timedelta(hours=1))
    assert look(cast).status_code == 200
