"""What a card says about its votes, its edits, its facts and the calls around it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Person
from approvals.models import Approval
from skills.calls.models import Call
from tests.support.backtests import run_queued
from tests.support.calls import alter, deliver, propose, whole_log
from tests.support.cast import events
from tests.support.log import erase
from tests.support.policy import (
    ORDER,
    PHONE,
    Shop,
    ask_to_publish,
    text_of,
    with_policy,
)
from tests.support.workflows import PAY, go_on, start, waiting, workflow

CARD_NUMBER = "6222020200112233"


def card(caller, call, page=""):
    return text_of(caller, f"/admin/queue/{call['approval_id']}/{page}")


def batch(caller, call):
    return text_of(caller, f"/admin/queue/batch/?approval={call['approval_id']}")


def fetched(caller, call):
    return caller.get(f"approvals/{call['approval_id']}").json()


@pytest.mark.parametrize(
    ("lose", "why"),
    [
        (lambda it: alter(it, is_active=False), "reviewer was switched off."),
        (lambda it: alter(it, groups=["legal"]), "reviewer may no longer decide this."),
        (lambda it: alter(it, roles=["requester"]), "reviewer may no longer decide this."),
        # As when the vote was in flight while they lost the right, and so was not dropped.
        (lambda it: Person.objects.get(pk=it.holder.pk).groups.clear(), "may no longer decide"),
    ],
)
def test_the_vote_of_someone_who_may_no_longer_decide_is_counted_nowhere(cast, lose, why):
    call = propose(cast, amount=900)
    cast.reviewer.decide(call)
    lose(cast.reviewer)

    decided = cast.second.decide(call).json()

    [listed] = cast.third.get("approvals").json()["results"]
    for approval in (decided, listed, fetched(cast.third, call)):
        assert [it["counts"] for it in approval["votes"]] == [False, True]
    shown, queue = card(cast.third, call), text_of(cast.third, "/admin/queue/")
    for page in (shown, queue, batch(cast.third, call), text_of(cast.third, "/admin/")):
        assert "1 of 2 votes" in page
    assert "Approved by reviewer" not in queue
    assert ("No longer counts" in shown, why in shown) == (True, True)


def test_someone_who_comes_back_to_the_group_is_asked_again(cast):
    call = propose(cast, amount=900)
    cast.reviewer.decide(call)
    alter(cast.reviewer, groups=["finance", "legal"])
    assert fetched(cast.second, call)["votes"][0]["counts"]
    alter(cast.reviewer, groups=[])
    cast.second.decide(call)

    alter(cast.reviewer, groups=["finance"])

    assert [it.get("votes_dropped") for it in events("person.changed")] == [None, 1, None]
    assert "1 of 2 votes" in batch(cast.reviewer, call)
    assert cast.reviewer.decide(call).json()["state"] == "approved"


def test_a_vote_that_decided_stays_counted_after_its_reviewer_has_left(cast, backend):
    cast.reviewer.decide(call := propose(cast))
    deliver(cast, call)

    alter(cast.reviewer, is_active=False)

    assert fetched(cast.second, call)["votes"][0]["counts"]
    assert "No longer counts" not in card(cast.second, call)


def test_an_edit_says_who_made_it_why_and_whose_vote_it_dropped(cast, backend):
    call = propose(cast, amount=900, card=CARD_NUMBER)
    cast.reviewer.decide(call)
    assert "An edit drops the vote of reviewer." in card(cast.second, call, "edit/")
    typed = {"order_id": "A-1001", "amount": "800", "reason": "other", "card": CARD_NUMBER}
    form = {f"argument-{name}": it for name, it in typed.items()}
    form |= {"digest": Approval.objects.get().digest, "comment": f"<b>Opened</b> on {CARD_NUMBER}"}

    cast.second.console.post(f"/admin/queue/{call['approval_id']}/edit/", form)

    reason = "<b>Opened</b> on •••"
    for page in (card(cast.third, call), card(cast.requester, call)):
        assert "Edited by second" in page
        assert "The edit dropped the vote of reviewer." in page
        assert page.count(reason) == 1
    assert events("approval.edited")[0]["comment"] == reason
    assert CARD_NUMBER not in whole_log()
    cast.third.decide(call)
    told = f"A reviewer changed Amount from 900 to 800. The reason for the change: “{reason}”."
    assert deliver(cast, call)["message"] == told
    assert told in text_of(cast.requester, f"/admin/calls/{call['call_id']}/")


def test_an_edit_that_is_no_vote_keeps_its_reason_and_needs_none(cast):
    call = propose(cast)

    cast.reviewer.decide(call, arguments={"amount": 120}, comment="With the postage")
    cast.second.decide(call, arguments={"amount": 130})

    edits = fetched(cast.third, call)["edits"]
    assert [(it["person"], it["comment"]) for it in edits] == [
        ("reviewer", "With the postage"),
        ("second", ""),
    ]


def test_a_reason_that_is_too_long_changes_nothing_and_is_kept(cast):
    call = propose(cast)
    form = {"argument-order_id": "A-1001", "argument-amount": "50", "comment": "x" * 2001}
    form["digest"] = Approval.objects.get().digest

    page = text_of(cast.reviewer, f"/admin/queue/{call['approval_id']}/edit/", form)

    assert ("at most 2000" in page, "x" * 2001 in page) == (True, True)
    assert Call.objects.get().arguments["amount"] == 100


def test_edit_shows_the_facts_and_a_closed_card_says_that_they_are_old(cast, backend):
    Shop(backend)
    with_policy(preview=ORDER)
    call, old = propose(cast), "As they were then"

    for page in (card(cast.reviewer, call, "edit/"), card(cast.reviewer, call)):
        assert page.count("Read just now") == 2
        assert ("Paid 900" in page, "in 24 hours 100" in page, old in page) == (True, True, False)
    assert len(events("approval.viewed")) == 2
    cast.reviewer.decide(call)
    deliver(cast, call)

    page = card(cast.reviewer, call)
    assert (old in page, page.count("Read at"), "what is sent" in page) == (True, 2, False)


@pytest.mark.parametrize(("count", "is_a_table"), [(2, True), (60, False)])
def test_a_short_list_among_the_facts_is_a_table_and_is_logged_whole(
    cast, backend, count, is_a_table
):
    lines = [{"sku": f"POT-{number}", "phone": PHONE} for number in range(count)]
    Shop(backend)["A-1001"]["lines"] = lines
    with_policy(preview=ORDER)
    call = propose(cast)

    page = cast.reviewer.console.get(f"/admin/queue/{call['approval_id']}/").text

    assert ('<th scope="col">Sku</th>' in page) == is_a_table
    facts = fetched(cast.reviewer, call)["card"]["facts"]
    assert ("Lines 2 · Sku", "POT-1") in [(it["label"], it["value"]) for it in facts]
    assert events("approval.viewed")[0]["card"]["facts"] == facts
    assert PHONE not in str(facts) + whole_log()


def test_a_workflow_and_its_steps_do_not_warn_about_each_other(cast, backend):
    other = propose(cast, amount=7)
    cast.reviewer.decide(other, "reject")
    pay = PAY | {"with": {"order_id": "${args.order_id}", "amount": 100}}
    parameters = {"properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
    flow = workflow(pay, title="Settle up", risk="high", parameters=parameters)
    call = start(cast, flow, arguments={"order_id": "A-1001"})
    cast.reviewer.decide(call)
    go_on(cast, call)

    assert Call.objects.filter(affects=["order_id=A-1001"]).count() == 3
    for asked in (call, waiting()):
        precedents = fetched(cast.reviewer, asked)["card"]["precedents"]
        assert [it["summary"] for it in precedents] == ["Refund ¥7.00 for order A-1001"]
    assert "A step of “Settle up”" in card(cast.reviewer, waiting())


def test_the_queue_shows_the_time_left_and_marks_the_last_hour(cast):
    propose(cast)
    soon = timezone.now() + timedelta(minutes=40, seconds=50)
    Approval.objects.filter(pk=propose(cast, amount=5)["approval_id"]).update(expires_at=soon)

    page = cast.reviewer.console.get("/admin/queue/").text

    assert ("23\xa0hours left" in page, "40\xa0minutes left" in page) == (True, True)
    assert page.count('<time class="cs-badge warn"') == 1


def test_a_publish_request_says_so_while_its_backtest_runs_and_puts_words_before_yaml(
    cast, backend
):
    Shop(backend)
    with_policy()
    propose(cast)
    asked, warning = {"approval_id": ask_to_publish(cast).id}, "The backtest has not finished"

    assert warning in batch(cast.reviewer, asked)
    page = card(cast.reviewer, asked)
    assert (
        page.index("What changes") < page.index("Asked by") < page.index("+ ") < page.index(warning)
    )

    run_queued()
    for page in (batch(cast.reviewer, asked), card(cast.reviewer, asked)):
        assert (warning in page, "Newly let through" in page) == (False, True)


def test_an_edit_spells_its_numbers_as_the_card_does(cast):
    call = propose(cast, amount=300.0)

    cast.reviewer.decide(call, arguments={"amount": 200.0})

    assert "Amount from 300 to 200." in cast.agent.result(call)["message"]


def test_an_erased_card_does_not_blame_the_backend_for_its_facts(cast, backend):
    Shop(backend)
    with_policy(preview=ORDER)
    card(cast.reviewer, call := propose(cast))
    cast.reviewer.decide(call, "reject", comment="No")

    erase(person_id=cast.requester.holder.id)

    assert "could not be fetched" not in card(cast.reviewer, call)
