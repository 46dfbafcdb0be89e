"""Reminders, escalation and expiry. Time never approves anything."""

from django.db import transaction
from django.utils import timezone

from approvals.handlers import trail_of
from approvals.lifecycle import close, locked
from approvals.models import Approval, Occasion
from approvals.notifications.notices import announce_approval
from audit.actors import SYSTEM
from countersign.sweeps import each_unlocked


def sweep() -> None:
    due = Approval.objects.filter(state=Approval.State.PENDING, next_deadline__lte=timezone.now())
    each_unlocked(due.order_by("next_deadline"), pass_deadlines)


def is_due(approval: Approval) -> bool:
    deadlines = filter(None, [approval.remind_at, approval.escalate_at, approval.expires_at])
    return approval.is_pending and min(deadlines) <= timezone.now()


@transaction.atomic
def pass_deadlines(approval_id: str) -> None:
    approval, now = locked(approval_id), timezone.now()
    if not approval.is_pending:
        return
    if approval.expires_at <= now:
        close(approval, Approval.State.EXPIRED, actor=SYSTEM)
        return
    if approval.escalate_at and approval.escalate_at <= now:
        _escalate(approval)
    if approval.remind_at and approval.remind_at <= now:
        _remind(approval)


def _escalate(approval: Approval) -> None:
    approval.escalated, approval.escalate_at = True, None
    approval.save(update_fields=["escalated", "escalate_at"])
    trail_of(approval).record("approval.escalated", actor=SYSTEM, to=approval.escalation_group)
    announce_approval(approval, Occasion.ESCALATED)


def _remind(approval: Approval) -> None:
    approval.remind_at = None
    approval.save(update_fields=["remind_at"])
    trail_of(approval).record("approval.reminded", actor=SYSTEM)
    announce_approval(approval, Occasion.REMINDED)
