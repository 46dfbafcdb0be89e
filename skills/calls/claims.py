"""Calls that their agent carries out in its own process: it claims one once, and reports.

A call that may go stays queued, with the code `ready`, and no worker takes it. A claim is what a
worker's taking it up would be, with the same checks, and the agent then holds its lease.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import Key
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english, joined
from skills.calls import envelopes, verdicts
from skills.calls.access import logging_refusals
from skills.calls.changes import quoted
from skills.calls.companions import look_first
from skills.calls.dispatch import take_up
from skills.calls.evidence import needs_a_look_first
from skills.calls.facts import reading_before_storing, reading_facts
from skills.calls.models import Call, State, locked_call, stored_call
from skills.calls.outcomes import finish
from skills.calls.recovery import expire_unclaimed
from skills.calls.results import result_of
from skills.calls.settlements import note_late_answer
from skills.calls.verdicts import Verdict


@dataclass(frozen=True)
class Report:
    outcome: str  # success, failed or unknown
    data: Any
    message: str
    code: str  # of a failure. It counts only if it is among the skill's errors.


@in_english()
def claim(call: Call, *, key: Key) -> Call:
    """Returns the call, which is now the claimer's to carry out, or else refuses."""
    with logging_refusals(call, "claim", actor=key.holder):
        _check_is_its_callers(call)
        call, is_claimed = _try_to_claim(call.id, key)
        if not is_claimed:
            raise _why_not_claimed(call)
    if call.lease == 1 and needs_a_look_first(call):
        look_first(call)
    return stored_call(call.id)


@reading_facts
@reading_before_storing()
def _try_to_claim(call_id: str, key: Key) -> tuple[Call, bool]:
    call = locked_call(call_id)
    if not call.is_ready:
        return call, False
    assert call.lease_until
    if call.lease_until <= timezone.now():
        expire_unclaimed(call)
        return call, False
    return call, take_up(call, claimer=key) is not None


def _why_not_claimed(call: Call) -> Refused:
    if call.is_ready and (seconds := call.retry_after):
        message = _("Its facts cannot be read just now. Claim it again in %d seconds.")
        return Refused("held", message % math.ceil(seconds))
    if call.is_ready:
        message = _("Another write is changing what its policy reads. Claim it again shortly.")
        return Refused("held", message)
    if call.state == State.WAITING:
        return Refused("conflict", _("A person must approve this first. Do not carry it out."))
    if call.was_taken_up:
        return Refused("conflict", _("It has been claimed already. Do not carry it out again."))
    return Refused("closed", joined(_("It may not be carried out."), result_of(call).message))


@in_english()
def take_report(call: Call, report: Report, *, key: Key) -> Call:
    """The same report again changes nothing. One that is late counts as a sender's late answer."""
    with logging_refusals(call, "report", actor=key.holder), transaction.atomic():
        _check_is_its_callers(call)
        call = locked_call(call.id)
        if not call.was_taken_up or call.state in (State.WAITING, State.QUEUED):
            raise Refused("conflict", _("It has not been claimed, so it has no outcome to report."))
        if call.is_erased:
            raise Refused("conflict", _("This call's details were erased."))
        verdict = _verdict_of(call, report)
        if (before := _reported_before(call)) == verdict.state:
            return call
        if before in (State.SUCCEEDED, State.FAILED):
            raise Refused("conflict", _("Another outcome has been reported for it already."))
        if call.state != State.RUNNING:
            note_late_answer(call, verdict, lease=call.lease, key=key.id)
            return call
        assert call.sent_at
        call.duration_ms = max(round((timezone.now() - call.sent_at).total_seconds() * 1000), 0)
        finish(call, verdict, actor=key.holder, key=key.id, duration_ms=call.duration_ms)
    return call


def _check_is_its_callers(call: Call) -> None:
    if not call.is_for_its_caller:
        raise Refused("conflict", _("Countersign carries this call out itself."))


def _reported_before(call: Call) -> str:
    if call.late_answer:
        return str(call.late_answer["outcome"])
    return call.state if call.closed_by == call.agent_id else ""


def _verdict_of(call: Call, report: Report) -> Verdict:
    data = {} if report.data is None else report.data
    call.hide(call.mask, data)
    said = quoted(call.mask.hide_text(report.message))
    if report.outcome == "success" and not envelopes.may_be_error(data):
        verdict = verdicts.of_data(call, data)
        return replace(verdict, message=joined(verdict.message, said))
    if report.outcome == "success":
        cause = _("The agent reported a success, with data that reads as an error.")
        verdict = verdicts.unknown(joined(cause, said))
    elif report.outcome == "failed":
        meaning = call.definition.errors.get(report.code)
        cause = joined(meaning or _("The agent reported that it was not done."), said)
        verdict = verdicts.failure("business_failure" if meaning is None else report.code, cause)
    else:
        verdict = verdicts.unknown(joined(_("The agent could not tell how it ended."), said))
    verdict = replace(verdict, data=data)
    return verdicts.doubted(verdict) if call.lease > 1 else verdict  # it came from a backup
