"""Settling a write whose outcome is unknown."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Person
from approvals.models import Occasion
from audit.actors import SYSTEM
from audit.errors import Refused
from audit.language.speaking import in_english
from audit.masking import Mask
from skills.calls import verdicts
from skills.calls.access import asked_for, logging_refusals, may_settle
from skills.calls.models import Call, State, locked_call
from skills.calls.outcomes import announce_call, finish
from skills.calls.verdicts import Verdict


@in_english()
def settle(call: Call, *, done: bool, comment: str, person: Person) -> Call:
    """Record a reviewer's finding. The run that waits for the call carries on."""
    with logging_refusals(call, "settle", actor=person.actor), transaction.atomic():
        call = locked_call(call.id)
        if not may_settle(person, call):
            message = _("Only a reviewer of this skill who did not ask for it can settle it.")
            raise Refused("forbidden", message)
        if call.state != State.UNKNOWN:
            raise Refused("conflict", _("The outcome of this call is not unknown."))
        if done:
            verdict = _done(call, f"{_('A reviewer found that it was done.')} {comment}".strip())
        else:
            _check_may_be_not_done(call)
            message = f"{_('A reviewer found that it was not done.')} {comment}".strip()
            verdict = Verdict(State.FAILED, "not_done", message, retryable=True)
        facts = {"comment": comment, "self_settled": asked_for(person, call)}
        finish(call, verdict, actor=person.actor, event="call.settled", **facts)
    return call


@transaction.atomic
def settle_by_check(call_id: str, check: Call) -> None:
    call = locked_call(call_id)
    if call.state == State.UNKNOWN:
        message = _("%s confirmed that it was done.") % check.skill_name
        finish(call, _done(call, message), actor=SYSTEM, event="call.settled", check=check.id)


def note_late_answer(call: Call, verdict: Verdict, **facts: Any) -> None:
    """Log and flag what a worker learned after its lease had passed to someone else."""
    call.hide(Mask(), verdict.data)
    answer = {"outcome": verdict.state, "code": verdict.code, "data": verdict.data}
    call.trail.record("call.answered_late", actor=SYSTEM, state=call.state, **answer, **facts)
    if not call.is_write:
        return
    if verdict.state != State.UNKNOWN and not answered_success(call):
        call.late_answer = answer
    call.save(update_fields=["late_answer", "hidden"])
    if call.state == State.FAILED and verdict.state != State.FAILED:
        # A frozen worker may have sent it after the reviewer looked, so "not done" cannot stand.
        cause = _("It was settled as not done while a worker was still sending it.")
        finish(call, verdicts.unknown(cause), actor=SYSTEM)
    elif call.state == State.UNKNOWN and call.late_answer:
        announce_call(call, Occasion.ANSWERED_LATE)


def answered_success(call: Call) -> bool:
    return bool(call.late_answer) and call.late_answer["outcome"] == State.SUCCEEDED


def _done(call: Call, message: str) -> Verdict:
    data = call.late_answer["data"] if answered_success(call) else {}
    return Verdict(State.SUCCEEDED, "ok", message, data)


def _check_may_be_not_done(call: Call) -> None:
    if answered_success(call):
        raise Refused("conflict", _("The backend answered late that this call succeeded."))
    assert call.not_done_after
    if (wait := (call.not_done_after - timezone.now()).total_seconds()) > 0:
        message = _("The request may still be on its way. Look again in %d seconds.")
        raise Refused("conflict", message % (wait + 1))
