"""Who decides, and how many of them."""

import pytest

from tests.support.calls import (
    BY_ORDER,
    PAY,
    alter,
    answer,
    deliver,
    ending,
    propose,
    refunds_with,
    story,
)
from tests.support.cast import events, together
from tests.support.library import REFUND


def state(response):
    assert response.status_code == 200, response.json()
    return response.json()["state"]


def queue(person):
    return [it["id"] for it in person.get("approvals", state="pending").json()["results"]]


def test_a_waiting_call_is_listed_for_its_reviewers_and_not_sent(cast, backend):
    response = cast.agent.call("issue_refund", REFUND, on_behalf_of="third")
    call = response.json()

    [approval] = cast.reviewer.get("approvals", state="pending").json()["results"]
    assert answer(response) == (202, "awaiting_approval")
    assert (approval["id"], approval["call_id"]) == (call["approval_id"], call["call_id"])
    assert approval["summary"] == "Refund ¥100.00 for order A-1001"
    assert (approval["skill"], approval["arguments"]["reason"]) == ("issue_refund", "other")
    assert queue(cast.third) == queue(cast.outsider) == queue(cast.admin) == []
    assert cast.outsider.get(f"approvals/{approval['id']}").status_code == 404
    assert answer(cast.reviewer.get("approvals", state="open")) == (400, "invalid_request")
    assert (deliver(cast, call)["status"], backend.received) == ("needs_confirmation", [])


def test_two_of_finance_must_agree_and_nobody_else_counts(cast, backend):
    refunds_with(approval__quorum=2)
    alter(cast.admin, groups=["finance"])
    call = propose(cast, person="third")

    for name in ("third", "outsider", "admin", "auditor", "agent"):
        for decision in ("approve", "reject"):
            assert answer(getattr(cast, name).decide(call, decision)) == (403, "forbidden"), name
    assert state(cast.reviewer.decide(call)) == state(cast.reviewer.decide(call)) == "pending"
    assert state(cast.second.decide(call)) == state(cast.second.decide(call)) == "approved"

    assert deliver(cast, call)["status"] == "success"
    assert (story(call).count("approval.voted"), len(backend.got(PAY))) == (2, 1)
    assert story(call).count("approval.refused") == 8


def test_with_no_group_named_any_reviewer_decides(cast):
    refunds_with(approval__reviewers="")

    assert state(cast.outsider.decide(propose(cast))) == "approved"


def test_the_highest_matching_tier_sets_the_quorum(cast):
    tiers = [
        {"when": "args.amount > 1000", "quorum": 3},
        {"when": "args.amount > 500", "quorum": 2},
    ]
    refunds_with(approval__tiers=tiers)

    votes = [cast.reviewer.decide(propose(cast, amount=it)) for it in (500, 500.01, 2000)]

    assert [it.json()["quorum"] for it in votes] == [1, 2, 3]
    assert [state(it) for it in votes] == ["approved", "pending", "pending"]


def test_a_tier_that_cannot_be_worked_out_refuses_the_call(cast):
    refunds_with(approval__tiers=[{"when": "args.card != ''", "quorum": 2}])

    assert ending(propose(cast)) == ("failed", "rule_violated")


def test_a_vote_stops_counting_when_its_voter_leaves_the_group(cast):
    call = propose(cast, amount=600)
    cast.reviewer.decide(call)
    alter(cast.reviewer, groups=[])

    assert state(cast.second.decide(call)) == "pending"
    assert state(cast.third.decide(call)) == "approved"


def test_by_requester_is_confirmed_by_that_person_alone(cast):
    refunds_with(approval={"by": "requester"})
    assert ending(propose(cast, person=None)) == ("failed", "forbidden")
    call = propose(cast)

    assert (queue(cast.requester), queue(cast.reviewer)) == ([call["approval_id"]], [])
    assert cast.reviewer.decide(call).status_code == cast.colleague.decide(call).status_code == 403
    assert state(cast.requester.decide(call)) == "approved"
    assert deliver(cast, call)["status"] == "success"


def test_solo_mode_lets_a_reviewer_approve_their_own_call_and_marks_it(cast, settings):
    settings.SOLO = True
    own, other = propose(cast, person="reviewer"), propose(cast, amount=5)

    assert cast.requester.decide(other).status_code == 403
    assert state(cast.reviewer.decide(own)) == state(cast.reviewer.decide(other)) == "approved"
    assert deliver(cast, own)["status"] == "success"
    assert [it["self_approved"] for it in events("approval.voted")] == [True, False]


def test_one_rejection_is_final_and_its_reason_reaches_the_agent(cast, backend):
    call = propose(cast, amount=600)
    cast.reviewer.decide(call)

    assert state(cast.second.decide(call, "reject", comment="已经退过了")) == "rejected"

    assert answer(cast.third.decide(call)) == answer(cast.second.decide(call)) == (409, "closed")
    result = deliver(cast, call)
    assert (*ending(result), result["retryable"]) == ("failed", "rejected", False)
    assert "已经退过了" in result["message"]
    assert backend.received == []


def test_a_decision_needs_the_digest_of_what_is_asked(cast):
    call = propose(cast)
    route = f"approvals/{call['approval_id']}/decisions"

    assert answer(cast.reviewer.decide(call, digest="0" * 64)) == (409, "stale_digest")
    assert answer(cast.reviewer.post(route, {"decision": "approve"})) == (400, "invalid_request")
    assert answer(cast.reviewer.decide(call, "maybe")) == (400, "invalid_request")
    assert queue(cast.reviewer) == [call["approval_id"]]


@pytest.mark.parametrize("other", ["approve", "reject"])
def test_of_simultaneous_decisions_one_stands(cast, backend, other):
    call = propose(cast)

    responses = together(
        lambda: cast.reviewer.decide(call), lambda: cast.second.decide(call, other)
    )

    winner, loser = sorted(responses, key=lambda it: it.status_code)
    sent = state(winner) == "approved"
    assert answer(loser) == (409, "closed")
    assert deliver(cast, call)["code"] == ("ok" if sent else "rejected")
    assert len(backend.received) == sent


def test_simultaneous_votes_add_up_but_count_each_person_once(cast):
    call = propose(cast, amount=600)

    repeated = together(*[lambda: cast.reviewer.decide(call)] * 3)
    assert [state(it) for it in repeated] == ["pending"] * 3

    call = propose(cast, amount=700)
    both = together(lambda: cast.reviewer.decide(call), lambda: cast.second.decide(call))
    assert sorted(state(it) for it in both) == ["approved", "pending"]


def test_the_card_holds_the_previews_facts_and_is_logged_as_shown(cast, backend):
    refunds_with(preview=BY_ORDER)
    backend.on("GET /refunds/A-1001", {"customer": "Lin"})
    call = propose(cast)
    route = f"approvals/{call['approval_id']}"

    card = cast.reviewer.get(route).json()["card"]
    cast.second.get(route)

    assert [fact["value"] for fact in card["facts"]] == ["Lin"]
    assert events("approval.viewed")[0]["card"] == card
    assert len(backend.received) == 1

    cast.reviewer.decide(call, arguments=REFUND | {"order_id": "A-2"})
    card = cast.second.get(route).json()["card"]
    assert (card["facts"], card["facts_problem"]) == ([], "The backend answered HTTP 404.")
    assert state(cast.second.decide(call)) == "approved"
