"""A reviewer changes what was asked."""

import pytest

from tests.support.calls import PAY, answer, deliver, propose, refunds_with
from tests.support.cast import events, together
from tests.support.library import REFUND


def edit(person, call, *, digest=None, **changes):
    bound = {"digest": digest} if digest else {}
    return person.decide(call, arguments=REFUND | changes, **bound)


def digest_of(cast, call):
    return cast.auditor.get(f"approvals/{call['approval_id']}").json()["digest"]


def test_a_lowered_amount_is_sent_logged_and_told_to_the_caller(cast, backend):
    call = propose(cast, amount=500)

    assert edit(cast.reviewer, call, amount=300).json()["state"] == "approved"

    assert deliver(cast, call)["message"] == "A reviewer changed Amount from 500 to 300."
    assert [it.json["amount"] for it in backend.got(PAY)] == [300]
    [edited] = events("call.edited")
    assert (edited["before"]["amount"], edited["arguments"]["amount"]) == (500, 300)
    again = propose(cast, amount=500)
    assert again["status"] == "needs_confirmation"
    assert again["approval_id"] != call["approval_id"]


def test_an_edit_drops_earlier_votes_and_outdates_the_digest(cast):
    call = propose(cast, amount=900)
    before = cast.reviewer.decide(call).json()["digest"]

    approval = edit(cast.second, call, amount=800).json()

    assert approval["state"] == "pending"
    assert [(it["person"], it["dropped"]) for it in approval["votes"]] == [
        ("reviewer", True),
        ("second", False),
    ]
    assert answer(cast.reviewer.decide(call, digest=before)) == (409, "stale_digest")
    assert cast.reviewer.decide(call).json()["state"] == "approved"


@pytest.mark.parametrize(
    "changes",
    [{"amount": 101}, {"order_id": "A-2"}, {"amount": 50, "card": "6222"}, {"reason": "late"}],
)
def test_any_other_edit_needs_someone_elses_approval(cast, backend, changes):
    call = propose(cast)

    assert edit(cast.reviewer, call, **changes).json()["state"] == "pending"

    assert answer(cast.reviewer.decide(call)) == (403, "forbidden")
    assert cast.second.decide(call).json()["state"] == "approved"
    deliver(cast, call)
    assert [it.json for it in backend.got(PAY)] == [{**REFUND, "reason": "other", **changes}]


@pytest.mark.parametrize(
    ("terms", "amount"),
    [
        ({"approval__may_lower": []}, 50),
        ({"parameters__properties__amount": {"type": "number"}}, -900),
    ],
)
def test_lowering_counts_only_for_listed_fields_and_down_to_zero(cast, terms, amount):
    refunds_with(**terms)

    assert edit(cast.reviewer, propose(cast), amount=amount).json()["state"] == "pending"


def test_raising_an_amount_into_a_tier_raises_the_quorum(cast):
    call = propose(cast)

    assert edit(cast.reviewer, call, amount=600).json()["quorum"] == 2
    assert cast.second.decide(call).json()["state"] == "pending"


def test_an_edit_that_changes_nothing_is_a_vote(cast):
    assert edit(cast.reviewer, propose(cast), amount=100.0).json()["state"] == "approved"
    assert events("call.edited") == []


def test_an_edit_that_the_gate_refuses_loses_nothing(cast):
    refunds_with(rules=[{"require": "args.amount >= 10", "message": "Too small."}])
    call = propose(cast, amount=900)
    propose(cast, amount=200)
    before = cast.reviewer.decide(call).json()["digest"]

    assert answer(edit(cast.second, call, amount=9999)) == (422, "invalid_arguments")
    assert answer(cast.second.decide(call, arguments=[])) == (422, "invalid_arguments")
    assert answer(edit(cast.second, call, amount=5)) == (422, "rule_violated")
    assert answer(edit(cast.second, call, amount=200)) == (409, "held")

    approval = cast.second.decide(call, digest=before).json()
    assert (approval["state"], approval["arguments"]["amount"]) == ("approved", 900)


def test_an_approval_that_races_an_edit_covers_only_what_its_reviewer_saw(cast, backend):
    call = propose(cast)
    seen = digest_of(cast, call)

    vote, change = together(
        lambda: cast.reviewer.decide(call, digest=seen),
        lambda: edit(cast.second, call, digest=seen, amount=400),
    )
    deliver(cast, call)

    assert {vote.status_code, change.status_code} == {200, 409}
    assert [it.json["amount"] for it in backend.got(PAY)] == [100] * (vote.status_code == 200)


def edit_form(cast, call, amount):
    """The Edit form as it is opened now, with the amount changed."""
    url = f"/admin/queue/{call['approval_id']}/edit/"
    typed = {"order_id": "A-1001", "amount": amount, "reason": "other"}
    form = {f"argument-{name}": it for name, it in typed.items()}
    form["digest"] = digest_of(cast, call)
    return lambda: cast.second.console.post(url, form, follow=True)


@pytest.mark.parametrize("meanwhile", [{}, {"decision": "reject"}, {"arguments": {"amount": 200}}])
def test_a_stale_edit_form_says_that_it_changed_nothing_and_keeps_what_was_typed(
    cast, backend, meanwhile
):
    submit = edit_form(cast, call := propose(cast), "61.5")
    cast.reviewer.decide(call, **meanwhile)
    deliver(cast, call)

    page = submit()

    assert (page.status_code, "Your changes were not made." in page.text) == (409, True)
    assert ('value="61.5"' in page.text, "cs-notice good" in page.text) == (True, False)
    assert 61.5 not in [it.json["amount"] for it in backend.got(PAY)]


@pytest.mark.parametrize("amount", ["50", "200"])
def test_a_double_click_on_the_edit_form_is_one_edit(cast, amount):
    submit = edit_form(cast, propose(cast), amount)

    assert [submit().status_code for _ in range(2)] == [200, 200]
    assert len(events("call.edited")) == 1
