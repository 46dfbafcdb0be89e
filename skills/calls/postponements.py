"""Putting a call back in the queue, with a time, when its backend cannot take it just now.

It then holds no thread, place or fact. A worker later decides it again, as it does any queued call.
"""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from audit.actors import SYSTEM
from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.sql import update
from skills.calls import enforcement, fact_leases, questions
from skills.calls.models import Call, Entrance, State

# How long a call that nobody approved may wait. Any other entrance has a caller on the line.
PATIENCE = {
    Entrance.RUN: timedelta(seconds=30),  # somebody waits for the run's answer
    **dict.fromkeys((Entrance.STEP, Entrance.UNDO), timedelta(hours=1)),
}
LONGEST_BACKOFF = 900  # seconds
MOST_WITHOUT_A_TIME = 5  # a 429 that names no time may mean that a quota is used up
TIME_TO_TAKE_UP = timedelta(seconds=2)


def next_try(call: Call, seconds: float) -> datetime | None:
    """No sooner than `seconds` from now. None if the call cannot wait that long."""
    if not (limit := _send_by(call)):
        return None
    backoff = min(2**call.postponements, LONGEST_BACKOFF)
    at = timezone.now() + timedelta(seconds=max(seconds, backoff))
    return at if at + TIME_TO_TAKE_UP <= limit else None


def _send_by(call: Call) -> datetime | None:
    if not call.is_live:
        return None
    if call.approval_id:
        return questions.last_moment_of(call)
    if not (patience := PATIENCE.get(Entrance(call.entrance))):
        return None
    limit = call.created_at + patience
    return min(limit, questions.last_moment_of(call)) if call.standing_id else limit


def postpone(call: Call, until: datetime, cause: str, **facts: Any) -> None:
    """For a locked call. It keeps its facts only if it may have been sent."""
    call.state, call.retry_at, call.postponements = State.QUEUED, until, call.postponements + 1
    call.lease_until = until + timedelta(seconds=settings.LEASE_SECONDS)
    call.message = jsontext.storable(joined(_("It will be tried again. Do not repeat it."), cause))
    update(call)
    if not call.was_taken_up and (subjects := enforcement.subjects_of(call)):
        fact_leases.release(call, subjects)
    retry_at = until.isoformat(timespec="seconds")
    call.trail.record("call.postponed", actor=SYSTEM, message=cause, retry_at=retry_at, **facts)
