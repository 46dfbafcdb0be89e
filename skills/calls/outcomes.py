"""Storing how a call ended, and telling whoever waits for it."""

from collections.abc import Callable
from contextlib import nullcontext
from copy import copy
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals.models import Occasion
from approvals.notifications.outbox import Notice, announce, withdraw_notices
from audit.actors import SYSTEM, Actor
from audit.masking import Mask
from countersign import jsontext
from countersign.sql import update
from skills.calls import fact_leases, spans, store, totals
from skills.calls.changes import ChangeState, ancestors_of, sharing_a_change, state_of
from skills.calls.models import Call, Entrance, Review, State, locked_call
from skills.calls.results import ending_of
from skills.calls.verdicts import Verdict
from skills.catalog.references import destination_of

# Higher layers add to this. A listener runs in the transaction that stores the outcome, for any
# call that others may wait for: a write, or one that has a run or a parent.
LISTENERS: list[Callable[[Call], None]] = []


def finish(call: Call, verdict: Verdict, *, actor: Actor, event: str = "", **facts: Any) -> None:
    """Give a locked call its outcome."""
    if call.state == State.UNKNOWN:
        withdraw_notices(call.id)
    ended_before = call.finished_at
    _keep(call, verdict, actor)
    if call.state == State.UNKNOWN:
        _await_settling(call)
    update(call)
    call.trail.record(event or f"call.{call.state}", actor=actor, **_ending(call), **facts)
    spans.end(call, ended_before=ended_before)
    _follow_up(call, actor)


def finish_sent(call: Call, verdict: Verdict, facts: dict[str, Any]) -> Call | None:
    """Give a call the outcome that its sender has just learnt, without reading its row again.

    None, with nothing stored, if that takes a look at the row: the outcome is unknown, the lease
    was lost, or somebody else has locked or changed the call.
    """
    if verdict.state == State.UNKNOWN:
        return None
    call = copy(call)
    note_sending(call, facts)
    _keep(call, verdict, SYSTEM)
    concerns_others = call.is_write or call.run_id or call.parent_id or call.review or call.policy
    with transaction.atomic(savepoint=False) if concerns_others else nullcontext():
        if not store.end(call, f"call.{call.state}", actor=SYSTEM, **_ending(call), **facts):
            return None
        spans.end(call)
        if concerns_others:
            _follow_up(call, SYSTEM)
    return call


def note_sending(call: Call, facts: dict[str, Any]) -> None:
    replies = facts["responses"]
    call.duration_ms = facts["duration_ms"]
    call.http_status = replies[-1].get("http_status") if replies else None
    call.tokens = sum(reply.get("tokens", 0) for reply in replies)


def _ending(call: Call) -> dict[str, Any]:
    return {
        "outcome": call.state,
        "code": call.code,
        "message": ending_of(call),
        "data": call.data,
        "usage_notes": call.usage_notes,
    }


def _follow_up(call: Call, actor: Actor) -> None:
    if call.is_live and call.skill and call.skill.versions_with_totals:
        totals.note_outcome(call)
    if subjects := call.policy and call.policy.get("subjects"):
        fact_leases.release(call, subjects)
    if call.state == State.UNKNOWN:
        announce_call(call, Occasion.ANSWERED_LATE if call.late_answer else Occasion.UNKNOWN)
    elif _is_kept_or_undone(call):
        announce_call(call, Occasion.KEEP_OR_UNDO)
    if call.entrance == Entrance.UNDO:
        _log_what_it_undid(call, actor)
    for listener in LISTENERS:
        listener(call)


def announce_call(call: Call, occasion: Occasion) -> None:
    reviewers = [call.reviewers] if call.reviewers else []
    editors = Q(pk__in=call.approval.requesters.all()) if call.approval else Q()
    notice = Notice(
        occasion,
        about=call.id,
        summary=call.mask.hide_text(call.summary),
        asked_by=str(call.requester or call.agent),
        groups=call.approval.groups if call.approval else reviewers,
        requesters=lambda: Q(pk=call.requester_id) | editors,
        personal=occasion == Occasion.KEEP_OR_UNDO and call.requester is not None,
        details={"topic": call.skill_name},
    )
    announce(notice)


def _keep(call: Call, verdict: Verdict, actor: Actor) -> None:
    call.state, call.code, call.retryable = verdict.state, verdict.code, verdict.retryable
    call.message = jsontext.storable(verdict.message)
    call.data, call.usage_notes = verdict.data, verdict.usage_notes
    call.has_more = verdict.has_more
    call.retry_after, call.job = verdict.retry_after if verdict.retryable else None, None
    call.hide(Mask(), verdict.data)
    call.finished_at, call.closed_by = timezone.now(), actor.id
    if call.state == State.UNKNOWN and call.is_from_outside:
        call.uncollected = call.uncollected or call.fingerprint  # "not done" may have been read
    # After "not done", asking again is the right thing, and there is nothing else to learn.
    elif call.is_answered_in_request or (call.code == "not_done" and not call.is_workflow):
        call.uncollected = ""
    if _is_kept_or_undone(call):
        call.review = Review.OPEN


def _await_settling(call: Call) -> None:
    # Until its lease and its timeout have passed, the request may still be on its way.
    timeout = destination_of(call.definition).timeout
    assert call.lease_until
    call.not_done_after = max(call.lease_until, timezone.now()) + timedelta(seconds=timeout)
    call.check_at = timezone.now() if call.definition.check else None


def _is_kept_or_undone(call: Call) -> bool:
    is_done = call.state == State.SUCCEEDED and call.is_live
    return is_done and call.definition.risk == "medium" and call.entrance != Entrance.UNDO


def _log_what_it_undid(undo: Call, actor: Actor) -> None:
    """Or brought back, if it undid an undo. Each such change leaves the list to keep or undo."""
    undos = (it for it in (undo, *ancestors_of(undo)) if it.entrance == Entrance.UNDO)
    touched = {it for call in undos if call.parent for it in sharing_a_change(call.parent)}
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
