"""Reminders, escalation and expiry."""

from datetime import timedelta

from approvals.lifecycle import sweep
from approvals.models import Approval
from tests.support.calls import answer, deliver, ending, pass_time, propose, refunds_with, story


def test_deadlines_follow_the_skills_terms(cast):
    refunds_with(approval__expires_after="2h", approval__escalate={"to": "legal", "after": "90m"})

    approval = Approval.objects.get(pk=propose(cast)["approval_id"])

    deadlines = (approval.remind_at, approval.escalate_at, approval.expires_at)
    assert [it - approval.created_at for it in deadlines] == [
        timedelta(minutes=minutes) for minutes in (60, 90, 120)
    ]


def test_a_reminder_falls_due_once(cast):
    call = propose(cast)
    sweep()
    assert "approval.reminded" not in story(call)

    pass_time(call, "remind_at")
    sweep()
    sweep()

    assert story(call).count("approval.reminded") == 1
    assert cast.agent.result(call)["status"] == "needs_confirmation"


def test_escalation_adds_a_group_and_keeps_the_first(cast):
    refunds_with(approval__escalate={"to": "legal", "after": "1h"})
    call = propose(cast, amount=600)
    assert cast.outsider.decide(call).status_code == 403

    pass_time(call, "escalate_at")
    sweep()

    assert cast.outsider.result(call)["status"] == "needs_confirmation"
    assert cast.outsider.decide(call).json()["state"] == "pending"
    assert cast.reviewer.decide(call).json()["state"] == "approved"
    assert deliver(cast, call)["status"] == "success"


def test_the_sweep_expires_an_overdue_approval_and_frees_the_write(cast, backend):
    call = propose(cast)
    pass_time(call, "expires_at")

    sweep()

    assert ending(deliver(cast, call)) == ("failed", "expired")
    assert backend.received == []
    assert propose(cast)["approval_id"] != call["approval_id"]


def test_an_overdue_approval_cannot_be_granted_even_before_the_sweep(cast):
    call = propose(cast)
    pass_time(call, "expires_at")

    assert answer(cast.reviewer.decide(call)) == (409, "closed")
    assert ending(deliver(cast, call)) == ("failed", "expired")


def test_a_deadline_does_not_reopen_a_decision(cast):
    call = propose(cast)
    cast.reviewer.decide(call)
    pass_time(call, "remind_at", "expires_at")

    sweep()

    assert deliver(cast, call)["status"] == "success"
