"""Settling an unknown outcome, by a reviewer or by the skill's check."""

from tests.support.calls import (
    DRAFT,
    PAY,
    answer,
    draft,
    ending,
    lose_answer,
    pass_time,
    pay,
    propose,
    reconcile,
)
from tests.support.cast import events, together
from tests.support.servers import Answer


def test_a_reviewer_settles_a_call_as_done_once(cast, backend):
    call = lose_answer(cast, backend)

    assert ending(reconcile(cast.second, call, "success").json()) == ("success", "ok")

    assert answer(reconcile(cast.reviewer, call, "failed")) == (409, "conflict")
    [settled] = events("call.settled")
    assert (settled["actor"]["name"], settled["comment"]) == ("second", "Looked at the ledger.")
    assert len(backend.got(PAY)) == 1


def test_not_done_waits_for_the_lease_and_the_timeout_and_then_frees_the_write(cast, backend):
    call = lose_answer(cast, backend)
    assert answer(reconcile(cast.reviewer, call, "failed")) == (409, "conflict")

    pass_time(call, "not_done_after")
    result = reconcile(cast.reviewer, call, "failed").json()

    assert (*ending(result), result["retryable"]) == ("failed", "not_done", True)
    assert propose(cast)["status"] == "needs_confirmation"


def test_only_its_reviewers_settle_a_call_and_not_their_own(cast, backend):
    call = lose_answer(cast, backend, person="third")

    for name in ("agent", "requester", "admin", "auditor", "third"):
        assert reconcile(getattr(cast, name), call, "success").status_code == 403, name
    assert reconcile(cast.outsider, call, "success").status_code == 404
    assert cast.agent.result(call)["status"] == "unknown"
    assert [it["actor"]["name"] for it in events("call.request_refused")] == ["third"]


def test_settling_ones_own_call_in_solo_mode_is_marked(cast, backend, settings):
    settings.SOLO = True

    reconcile(cast.reviewer, lose_answer(cast, backend, person="reviewer"), "success")

    assert [it["self_settled"] for it in events("call.settled")] == [True]


def test_only_an_unknown_call_can_be_settled(cast):
    for call in (pay(cast), propose(cast)):
        assert answer(reconcile(cast.reviewer, call, "success")) == (409, "conflict")


def test_of_two_opposite_findings_at_once_one_stands(cast, backend):
    call = lose_answer(cast, backend)
    pass_time(call, "not_done_after")

    responses = together(
        lambda: reconcile(cast.reviewer, call, "success"),
        lambda: reconcile(cast.second, call, "failed"),
    )

    winner, loser = sorted(responses, key=lambda it: it.status_code)
    assert (winner.json(), loser.status_code) == (cast.agent.result(call), 409)


def test_a_change_settled_as_done_offers_no_undo_that_needs_the_lost_answer(cast, backend):
    backend.on(DRAFT, Answer({}, 503))
    reconcile(cast.reviewer, draft(cast, on_behalf_of="requester").json(), "success")

    page = cast.requester.console.get("/admin/changes/").text

    assert "cannot be undone from here" in page
    assert "/undo/" not in page
