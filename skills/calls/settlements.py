"""Settling a write whose outcome is unknown."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import Person
from approvals.models import Occasion
from audit.actors import SYSTEM
from audit.masking import Mask
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english, joined
from countersign.places import Mark, Marked
from skills.calls import verdicts
from skills.calls.access import asked_for, logging_refusals, may_settle
from skills.calls.actions.workflow import engine
from skills.calls.changes import quoted
from skills.calls.evidence import names_for, result_from
from skills.calls.models import Call, State, locked_call, workflows_around
from skills.calls.outcomes import announce_call, finish
from skills.calls.sensitive import derived
from skills.calls.sent import usage_notes_of
from skills.calls.verdicts import Verdict
from skills.catalog.definitions.contracts import Contract


@in_english()
def settle(call: Call, *, done: bool, comment: str, person: Person, data: Any = None) -> Call:
    """Record a reviewer's finding. The run that waits for the call carries on.

    `data` replaces the backend's lost reply, which an undo or a later step may need.
    """
    with logging_refusals(call, "settle", actor=person.actor), transaction.atomic():
        call = locked_call(call.id)
        if not may_settle(person, call):
            message = _("Only a reviewer of this skill who did not ask for it can settle it.")
            raise Refused("forbidden", message)
        if done and call.state == State.SUCCEEDED and answered_success(call):
            return call  # the backend said the same while they were looking
        if call.state != State.UNKNOWN:
            raise Refused("conflict", _("The outcome of this call is not unknown."))
        _check_data(call, data, done=done)
        if done:
            _check_has_what_is_needed(call, data)
            message = joined(_("A reviewer found that it was done."), quoted(comment))
            verdict = _done(call, message, data)
        else:
            _check_may_be_not_done(call)
            message = joined(_("A reviewer found that it was not done."), quoted(comment))
            verdict = Verdict(State.FAILED, "not_done", message, retryable=True)
        facts = {"comment": comment, "self_settled": asked_for(person, call)}
        finish(call, verdict, actor=person.actor, event="call.settled", **facts)
    return call


@transaction.atomic
def settle_by_check(call_id: str, check: Call) -> None:
    call = locked_call(call_id)
    if call.state == State.UNKNOWN:
        call.hide(check.mask.following(check.data))  # its result may repeat what the check found
        assert call.definition.check
        call.hide(derived(call.mask, call.definition.check.result, names_for(call, check), "data"))
        message = _("%s confirmed that it was done.") % check.skill_name
        verdict = _done(call, message, result_from(check, call))
        finish(call, verdict, actor=SYSTEM, event="call.settled", check=check.id)


def note_late_answer(call: Call, verdict: Verdict, *, lease: int, **facts: Any) -> None:
    """Log what a sender learned after its lease had run out, and act on whatever it proves."""
    call.hide(Mask(), verdict.data)
    answer = {"outcome": verdict.state, "code": verdict.code, "data": verdict.data}
    call.trail.record("call.answered_late", actor=SYSTEM, state=call.state, **answer, **facts)
    if not call.is_write:
        return
    if verdict.state != State.UNKNOWN and not answered_success(call):
        call.late_answer = answer
    call.save()
    # A failure says nothing of what a later holder of the lease may have sent.
    is_proof = verdict.state == State.SUCCEEDED or (
        verdict.state == State.FAILED and lease == call.lease
    )
    if call.state == State.FAILED and verdict.state != State.FAILED:
        _overturn(call)
    elif call.state == State.UNKNOWN and call.late_answer:
        announce_call(call, Occasion.ANSWERED_LATE)
        if is_proof and not call.was_overturned:
            finish(call, verdict, actor=SYSTEM, event="call.settled")


def answered_success(call: Call) -> bool:
    return bool(call.late_answer) and call.late_answer["outcome"] == State.SUCCEEDED


def _overturn(call: Call) -> None:
    """Make a failed write unknown again. Others may have acted on "not done", so identical writes
    are held until a person looks."""
    call.was_overturned = True
    cause = _("It was settled as not done while a worker was still sending it.")
    finish(call, verdicts.unknown(cause), actor=SYSTEM)
    for workflow in workflows_around(call):
        engine().stop(workflow, actor=SYSTEM)


def _done(call: Call, message: str, data: Any) -> Verdict:
    data = call.late_answer["data"] if answered_success(call) else data
    if data is None:
        return Verdict(State.SUCCEEDED, "ok", message)
    return Verdict(State.SUCCEEDED, "ok", message, data, usage_notes=usage_notes_of(call, data))


def _check_data(call: Call, data: Any, *, done: bool) -> None:
    """Validate a reviewer's result against `returns`. They may leave out required fields."""
    if data is None:
        return
    if not done:
        raise Refused("invalid_request", _("Only a call that was done has a result."))
    schema = {
        name: it for name, it in (call.definition.returns or {}).items() if name != "required"
    }
    if problems := Contract(schema, "data").problems(data):
        message = _("That is not what the skill returns: %s.") % _("; ").join(problems[:5])
        raise Refused("invalid_request", message)


def _check_has_what_is_needed(call: Call, data: Any) -> None:
    """Require the fields that a workflow needs, as a call is settled only once."""
    given = data if isinstance(data, dict) else {}
    if not answered_success(call) and (missing := engine().fields_needed_from(call) - {*given}):
        message = _("Its workflow cannot go on without these fields of the answer, in data: %s.")
        raise Refused("invalid_request", message % ", ".join(sorted(missing)))


def _check_may_be_not_done(call: Call) -> None:
    if answered_success(call):
        raise Refused("conflict", _("The backend answered late that this call succeeded."))
    if call.id in Marked(Mark.RUNNING):
        message = _("Its python action is still running, so it may yet be done.")
        raise Refused("conflict", message)
    assert call.not_done_after
    if (wait := (call.not_done_after - timezone.now()).total_seconds()) > 0:
        message = _("The request may still be on its way. Look again in %d seconds.")
        raise Refused("conflict", message % (wait + 1))
