"""Sending a call: commit the intent, send, commit the outcome."""

import time
from dataclasses import replace
from typing import Any

from django import db
from django.db import transaction
from django.utils.translation import gettext as _

from audit.actors import SYSTEM
from audit.errors import Refused
from audit.journal import about
from skills.calls import duplicates, verdicts
from skills.calls.actions import action_of
from skills.calls.actions.attempts import NotReady
from skills.calls.actions.workflow import engine
from skills.calls.checks import Checklist, check_layers
from skills.calls.leases import Hold, holding
from skills.calls.models import Call, State, locked_call
from skills.calls.outcomes import finish
from skills.calls.questions import check_digest, check_votes
from skills.calls.settling import note_late_answer
from skills.calls.verdicts import Verdict
from skills.catalog.references import Destination, destination_of

PAUSES = (0.2, 0.6)  # seconds before the second and the third attempt
LONGEST_PAUSE = 2.0


def send_queued(call_id: str) -> None:
    """Send an approved or recovered call. A second delivery of the task finds nothing to do."""
    started = time.monotonic()
    with transaction.atomic():
        call = locked_call(call_id)
        if call.state != State.QUEUED:
            return
        destination, checklist = destination_of(call.definition), Checklist()
        try:
            _check_again(call, destination, checklist)
        except Refused as refusal:
            verdict = verdicts.failure(refusal.code, refusal.message)
            in_doubt = call.is_write and call.lease > 0
            finish(call, _doubted(verdict) if in_doubt else verdict, actor=SYSTEM, checks=checklist)
            return
        set_running(call)
        call.save(update_fields=["state", "lease", "lease_until"])
        record_intent(call, destination, checks=checklist)
    send(call, destination, since=started)


def set_running(call: Call) -> None:
    call.state = State.RUNNING
    call.take_lease()
    if call.is_workflow:
        call.lease_until = None  # no process holds it, so none can lose it


def record_intent(call: Call, destination: Destination, **facts: Any) -> None:
    request = action_of(call).request(call, destination)
    call.trail.record("call.sending", actor=SYSTEM, request=request, **facts)
    if call.is_workflow:
        engine().begin(call)


def send(call: Call, destination: Destination, *, since: float) -> Call:
    """Send a call whose lease this thread took after `since`. Returns it as it then stands."""
    assert not db.connection.in_atomic_block, "the intent must be committed before sending"
    with about(call.id, call.run_id):
        return _send(call, destination, since)


def _send(call: Call, destination: Destination, since: float) -> Call:
    if call.is_workflow:
        return call if call.is_live else engine().follow(call)
    request = action_of(call).request(call, destination)
    with holding(call, since=since) as hold:
        verdict, replies = _attempt(call, destination, hold)
        duration_ms = round((time.monotonic() - since) * 1000)
        facts: dict[str, Any] = {
            "request": request,
            "responses": replies,
            "duration_ms": duration_ms,
        }
        with transaction.atomic():
            current = locked_call(call.id)
            current.hide(call.mask)
            if current.state == State.RUNNING and current.lease == call.lease:
                current.duration_ms = duration_ms
                current.tokens = sum(reply.get("tokens", 0) for reply in replies)
                finish(current, verdict, actor=SYSTEM, **facts)
            else:
                note_late_answer(current, verdict, **facts)
    return current


def may_repeat(call: Call, destination: Destination) -> bool:
    return not call.is_write or destination.idempotent


def _check_again(call: Call, destination: Destination, checklist: Checklist) -> None:
    if call.is_write and call.lease > 0:
        with checklist.checking("resend"):
            _check_may_resend(call, destination)
    needs_approval = call.definition.risk == "high" and call.is_live
    if needs_approval:
        with checklist.checking("digest"):
            check_digest(call, destination)
    check_layers(call, destination, checklist)
    if needs_approval:
        with checklist.checking("votes"):
            check_votes(call)
    with checklist.checking("duplicates"):
        duplicates.check_alone(call)


def _check_may_resend(call: Call, destination: Destination) -> None:
    # Only the backend that got the first attempt can recognise its key.
    if destination.connection and destination.connection.updated_at > call.created_at:
        message = _("The connection %s has changed, so the call was not sent again.")
        raise Refused("forbidden", message % destination.name)


def _attempt(
    call: Call, destination: Destination, hold: Hold
) -> tuple[Verdict, list[dict[str, Any]]]:
    """The verdict, and each reply for the log."""
    in_doubt = call.is_write and call.lease > 1  # an earlier holder may have sent it
    verdict = verdicts.failure("upstream_error", _("The worker lost its lease before sending."))
    replies = []
    try:
        send_once = action_of(call).prepare(call, destination)
    except NotReady as error:
        verdict = Verdict(State.FAILED, "upstream_error", str(error), retryable=error.may_pass)
    else:
        for pause in (*PAUSES, None) if may_repeat(call, destination) else (None,):
            if not hold.is_safe():
                break
            attempt = send_once(hold.is_safe)
            verdict = attempt.verdict
            replies += attempt.replies
            in_doubt |= verdict.state == State.UNKNOWN
            if pause is None or attempt.retry_after is None or attempt.retry_after > LONGEST_PAUSE:
                break
            time.sleep(max(pause, attempt.retry_after))
    return _doubted(verdict) if in_doubt else verdict, replies


def _doubted(verdict: Verdict) -> Verdict:
    """A later failure says nothing about an earlier attempt that may have gone through."""
    if verdict.state != State.FAILED:
        return verdict
    cause = _("An earlier attempt has no known outcome, and this one failed: %s") % verdict.message
    return replace(verdicts.unknown(cause), data=verdict.data)
