"""Storing how a call ended, and telling whoever waits for it."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from approvals.models import Occasion
from approvals.notifications.notices import Notice, announce, withdraw_notices
from audit.actors import Actor
from audit.masking import Mask
from countersign import jsontext
from countersign.sql import update
from skills.calls.changes import ChangeState, state_of
from skills.calls.models import Call, Entrance, Review, State, locked_call
from skills.calls.results import ending_of
from skills.calls.undos import ancestors_of, sharing_a_change
from skills.calls.verdicts import Verdict
from skills.catalog.references import destination_of

# Higher layers add to this. A listener runs in the transaction that stores the outcome.
LISTENERS: list[Callable[[Call], None]] = []


def finish(call: Call, verdict: Verdict, *, actor: Actor, event: str = "", **facts: Any) -> None:
    """Give a locked call its outcome."""
    if call.state == State.UNKNOWN:
        withdraw_notices(call.id)
    _keep(call, verdict)
    call.finished_at, call.closed_by = timezone.now(), actor.id
    if call.state == State.UNKNOWN:
        _await_settling(call)
        announce_call(call, Occasion.ANSWERED_LATE if call.late_answer else Occasion.UNKNOWN)
    elif call.state == State.SUCCEEDED and _is_kept_or_undone(call):
        call.review = Review.OPEN
        announce_call(call, Occasion.KEEP_OR_UNDO)
    update(call)
    call.trail.record(
        event or f"call.{call.state}",
        actor=actor,
        outcome=call.state,
        code=call.code,
        message=ending_of(call),
        data=call.data,
        usage_notes=call.usage_notes,
        **facts,
    )
    if call.entrance == Entrance.UNDO:
        _log_what_it_undid(call, actor)
    for listener in LISTENERS:
        listener(call)


def announce_call(call: Call, occasion: Occasion) -> None:
    reviewers = [call.reviewers] if call.reviewers else []
    notice = Notice(
        occasion,
        about=call.id,
        summary=call.mask.hide_text(call.summary),
        asked_by=str(call.requester or call.agent),
        groups=call.approval.groups if call.approval else reviewers,
        requesters=lambda: Q(pk=call.requester_id),
        personal=occasion == Occasion.KEEP_OR_UNDO and call.requester is not None,
        details={"topic": call.skill_name},
    )
    announce(notice)


def _keep(call: Call, verdict: Verdict) -> None:
    call.state, call.code, call.retryable = verdict.state, verdict.code, verdict.retryable
    call.message = jsontext.storable(verdict.message)
    call.data, call.usage_notes = verdict.data, verdict.usage_notes
    call.has_more = verdict.has_more
    call.hide(Mask(), verdict.data)


def _await_settling(call: Call) -> None:
    # Until its lease and its timeout have passed, the request may still be on its way.
    timeout = destination_of(call.definition).timeout
    assert call.lease_until
    call.not_done_after = max(call.lease_until, timezone.now()) + timedelta(seconds=timeout)
    call.check_at = timezone.now() if call.definition.check else None


def _is_kept_or_undone(call: Call) -> bool:
    return call.definition.risk == "medium" and call.is_live and call.entrance != Entrance.UNDO


def _log_what_it_undid(undo: Call, actor: Actor) -> None:
    """Or brought back, if it undid an undo. Each such change leaves the list to keep or undo."""
    touched = {it for call in ancestors_of(undo) for it in sharing_a_change(call)}
    done = (it for it in touched if it.state == State.SUCCEEDED)
    # Oldest first, so that two undos which end together take their locks in one order.
    for call in (locked_call(it.id) for it in sorted(done, key=lambda it: it.created_at)):
        state = state_of(call)
        is_undone = state == ChangeState.UNDONE
        if state != ChangeState.UNKNOWN and is_undone != (call.review == Review.UNDONE):
            call.review = Review.UNDONE if is_undone else ""
            call.save(update_fields=["review"])
            withdraw_notices(call.id)
            event = "call.undone" if is_undone else "call.redone"
            call.trail.record(event, actor=actor, undo=undo.id)
