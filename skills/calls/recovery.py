"""Waking workers for calls, and finding the calls that a worker or the broker lost."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from audit.actors import SYSTEM
from countersign.leases import one_lease_from_now, overdue
from countersign.messages import gettext as _
from countersign.sql import update
from countersign.sweeps import each_unlocked
from countersign.workers import wake
from skills.calls import callbacks, jobs, verdicts
from skills.calls.models import READY, Call, Entrance, State, locked_call
from skills.calls.outcomes import finish
from skills.calls.questions import last_moment_of
from skills.calls.sender import may_repeat
from skills.catalog.references import destination_of

MOST_HOLDERS = 3
SECONDS_BETWEEN_CHECKS = (5, 30, 120, 600, 3600)


def enqueue(call: Call) -> None:
    """Hand a locked call to the workers, or to the agent that will carry it out."""
    if call.is_for_its_caller:
        call.state, call.code, call.lease_until = State.QUEUED, READY, last_moment_of(call)
        update(call, "state", "code", "lease_until")
        claim_by = call.lease_until.isoformat(timespec="seconds")
        call.trail.record("call.ready", actor=SYSTEM, claim_by=claim_by)
        callbacks.announce(call)
        return
    call.state, call.lease_until = State.QUEUED, one_lease_from_now()
    update(call, "state", "lease_until")
    wake("skills.calls.tasks.send_call", call.id)


def expire_unclaimed(call: Call) -> None:
    message = _("The agent did not claim it in time, so nothing was done.")
    verdict = replace(verdicts.failure("expired", message), cause=_("It was not claimed in time."))
    finish(call, verdicts.doubted(verdict) if call.was_taken_up else verdict, actor=SYSTEM)


def sweep() -> None:
    each_unlocked(overdue(Call), _recover)


def wake_postponed() -> None:
    due = Call.objects.filter(state__in=[State.QUEUED, State.RUNNING], retry_at__lte=timezone.now())
    each_unlocked(due.order_by("retry_at"), _wake)


def start_due_checks() -> None:
    due = Call.objects.filter(state=State.UNKNOWN, check_at__lte=timezone.now())
    each_unlocked(due.order_by("check_at"), _start_check)


def _wake(call_id: str) -> None:
    call = locked_call(call_id)
    if call.job:
        jobs.wake_for_a_look(call)
        return
    call.retry_at = None
    update(call, "retry_at")
    enqueue(call)


def _recover(call_id: str) -> None:
    call = locked_call(call_id)
    if call.is_ready:
        expire_unclaimed(call)
    elif call.state == State.QUEUED:
        enqueue(call)
    elif call.is_for_its_caller:
        cause = _("The agent claimed it, and did not report in time.")
        finish(call, verdicts.unknown(cause), actor=SYSTEM)
    elif _is_worth_repeating(call):
        call.trail.record("call.requeued", actor=SYSTEM)
        enqueue(call)
    else:
        cause = _("The process that was sending it stopped before it had an answer.")
        lost = (
            verdicts.unknown(cause) if call.is_write else verdicts.failure("upstream_error", cause)
        )
        finish(call, lost, actor=SYSTEM)


def _is_worth_repeating(call: Call) -> bool:
    if not call.is_live or call.lease >= MOST_HOLDERS:  # nobody waits for a try whose page died
        return False
    return may_repeat(call, destination_of(call.definition))


def _start_check(call_id: str) -> None:
    call = Call.objects.get(pk=call_id)
    made = call.children.filter(entrance=Entrance.CHECK, created_at__gt=call.finished_at)
    waits = SECONDS_BETWEEN_CHECKS[made.count() :]
    call.check_at = timezone.now() + timedelta(seconds=waits[0]) if waits else None
    call.save(update_fields=["check_at"])
    wake("skills.calls.tasks.check_call", call.id)
