"""Following a write that its backend accepted as a job, until the job ends.

The call stays `running`, and nobody holds its lease. The scheduler wakes a worker for each look.
A look is only a read, so one that is lost or made twice does no harm.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from audit.actors import SYSTEM
from audit.masking import Mask
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.places import Place
from countersign.sql import update
from countersign.workers import wake
from skills.calls import concurrency
from skills.calls.actions import http
from skills.calls.actions.attempts import Attempt
from skills.calls.actions.http.headers import without_credentials
from skills.calls.actions.http.jobs import is_within, terms_of
from skills.calls.models import Call, locked_call, stored_call
from skills.calls.outcomes import finish, note_sending
from skills.calls.verdicts import Verdict, doubted, unknown
from skills.catalog.definitions.parts import span
from skills.catalog.references import destination_of


def begin(accepted: Attempt, call: Call, *, in_doubt: bool, **facts: Any) -> None:
    """For a locked call whose sender has just been given its job's address."""
    until = timezone.now() + span(terms_of(call).within)
    call.job = {"address": accepted.job, "until": until.isoformat(), "in_doubt": in_doubt}
    # With a new number, the sender's process cannot renew the lease that it is giving up.
    call.lease, call.lease_until = call.lease + 1, None
    call.postponements += 1
    call.data = accepted.verdict.data
    call.hide(Mask(), call.data)
    call.message = _("The backend accepted it, and is working on it. Do not repeat it.")
    note_sending(call, facts)
    _plan_a_look(call, accepted.retry_after or 0)
    update(call)
    said = {"job": without_credentials(accepted.job), "until": until.isoformat(timespec="seconds")}
    call.trail.record("call.following", actor=SYSTEM, **said, **facts)


def wake_for_a_look(call: Call) -> None:
    """For a locked call whose look is due. It becomes due again if no worker reports."""
    if call.job.get("is_last_look"):
        _end(call, _out_of_time(call))
        return
    # Even after an outage that outlasted its limit, the job may well have ended.
    call.job["is_last_look"] = timezone.now() >= _until(call)
    call.retry_after = settings.LEASE_SECONDS + 2 * destination_of(call.definition).timeout
    update(call, "job", "retry_at")
    wake("skills.calls.tasks.look_at_job", call.id)


def look(call_id: str, place: Place | None = None) -> None:
    try:
        call = stored_call(call_id)
        if not call.job:
            return
        destination, call.place = destination_of(call.definition), place
        if not is_within(call.job["address"], destination.address):
            cause = _("The connection %s has changed, so its job is no longer followed.")
            _store(call, Attempt(replace(unknown(cause % destination.name), data=call.data)))
        elif concurrency.take_place_or_line_up(call, destination, look):
            place = call.place
            _store(call, http.look_at_job(call, destination))
    finally:
        if place:
            place.release()


@transaction.atomic
def _store(seen: Call, attempt: Attempt) -> None:
    call = locked_call(seen.id)
    if not call.job:
        return
    call.job["looks"] = call.job.get("looks", 0) + len(attempt.replies)
    if attempt.retry_after is not None and timezone.now() < _until(call):
        _plan_a_look(call, attempt.retry_after)
        update(call, "job", "retry_at")
        return
    call.hide(seen.mask)
    verdict = attempt.verdict if attempt.retry_after is None else _out_of_time(call)
    _end(call, doubted(verdict) if call.job["in_doubt"] else verdict, responses=attempt.replies)


def _plan_a_look(call: Call, seconds_asked_for: float) -> None:
    wait = max(span(terms_of(call).every), timedelta(seconds=seconds_asked_for))
    call.retry_at = min(timezone.now() + wait, _until(call))


def _until(call: Call) -> datetime:
    return datetime.fromisoformat(call.job["until"])


def _out_of_time(call: Call) -> Verdict:
    cause = _("The backend accepted it, but its job was not seen to end within %s.")
    where = _("The job's address: %s") % call.mask.hide_text(
        without_credentials(call.job["address"])
    )
    verdict = unknown(cause % terms_of(call).within)
    return replace(verdict, message=joined(verdict.message, where), data=call.data)


def _end(call: Call, verdict: Verdict, **facts: Any) -> None:
    call.lease_until = timezone.now()
    finish(call, verdict, actor=SYSTEM, looks=call.job.get("looks", 0), **facts)
