"""Telling an agent's `callback` of a call that did not end in its own request.

A row is added in the transaction that ends the call, and deleted only once the receiver has
answered 2xx, so each message arrives at least once. Its body is the result as it stands when sent.
"""

import time
from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from accounts.encryption import decrypt
from approvals.models import ReviewerQuestion
from approvals.notifications import webhooks
from approvals.questions import unanswered
from audit.actors import SYSTEM
from countersign import places
from countersign.errors import Refused
from countersign.leases import from_now, holding, one_lease_from_now, queue, take
from countersign.messages import in_english
from countersign.sweeps import each_unlocked
from countersign.workers import wake
from skills.calls import concurrency, repeats
from skills.calls.models import UNDER_WAY, Call, Callback, stored_call
from skills.calls.reviewer_questions import result_for_outside

TASK = "skills.calls.tasks.call_back"
MOST_AT_ONCE = 8  # for one agent, in a process
FIRST_PAUSE, LONGEST_PAUSE = 2, 900  # seconds. Each pause is twice the one before.
GIVE_UP_AFTER = timedelta(hours=24)


def announce(call: Call) -> None:
    """For a locked call that has just ended, or become ready to claim."""
    if not call.is_from_outside or call.is_answered_in_request:
        return
    if (call.is_ready or call.state not in UNDER_WAY) and _is_listening(call):
        _queue(call, Callback.Type.READY if call.is_ready else Callback.Type.FINISHED)


def announce_question(question: ReviewerQuestion) -> None:
    """An agent that is called back does not look at its call, and would never see the question."""
    if question.agent and _is_listening(call := stored_call(question.work[0])):
        _queue(call, Callback.Type.ASKED)


def _queue(call: Call, kind: Callback.Type) -> None:
    callback = Callback.objects.create(
        call=call, agent_id=str(call.agent_id), type=kind, lease_until=one_lease_from_now()
    )
    wake(TASK, callback.id)


def _is_listening(call: Call) -> bool:
    """A connected client's results are its person's, and the callback must not collect them."""
    is_set = call.agent and call.agent.definition.callback
    return bool(is_set and not (call.key and call.key.requester_id))


def sweep() -> None:
    """Wake a worker for each that is due again, or whose task or holder was lost."""
    due = Callback.objects.filter(lease_until__lte=Now())
    each_unlocked(due.order_by("lease_until"), _wake)


def _wake(callback_id: str) -> None:
    queue(Callback.objects.filter(pk=callback_id))
    wake(TASK, callback_id)


def deliver_in_turn(callback_id: str) -> None:
    """A receiver that hangs keeps only its own agent's places, and no thread waits for one."""
    agent_id = Callback.objects.filter(pk=callback_id).values_list("agent", flat=True).first()
    if agent_id:
        limit = places.Limit(f"callback {agent_id}", MOST_AT_ONCE)
        concurrency.line_up(limit, _deliver_from, callback_id)


def _deliver_from(callback_id: str, place: places.Place) -> None:
    try:
        deliver(callback_id)
    finally:
        place.release()


@in_english()
def deliver(callback_id: str) -> None:
    """One attempt."""
    started = time.monotonic()
    if not (callback := take(Callback.objects.filter(state=Callback.State.QUEUED), callback_id)):
        return
    call = stored_call(callback.call_id)
    if not _is_listening(call) or not _is_still_so(callback, call):
        callback.while_held().delete()
        return
    try:
        with holding(callback, since=started):
            _post(callback, call)
    except Refused as refusal:
        _try_later(callback, refusal.message)
        return
    with transaction.atomic():
        if callback.while_held().delete()[0]:
            repeats.collect(call)
            _record(callback, "call.called_back")


def _is_still_so(callback: Callback, call: Call) -> bool:
    if callback.type == Callback.Type.ASKED:
        return unanswered().filter(work__contains=[call.id]).exists()
    return call.is_ready or callback.type == Callback.Type.FINISHED


def _post(callback: Callback, call: Call) -> None:
    assert call.agent
    receiver = call.agent.definition.callback
    assert receiver
    body = webhooks.body_of(callback.type, callback.created_at, result_for_outside(call).as_data())
    webhooks.post(receiver.url, body, message_id=callback.id, secret=decrypt(call.agent.secret))


@transaction.atomic
def _try_later(callback: Callback, problem: str) -> None:
    if timezone.now() - callback.created_at < GIVE_UP_AFTER:
        pause = timedelta(seconds=min(FIRST_PAUSE * 2 ** (callback.lease - 1), LONGEST_PAUSE))
        callback.while_held().update(
            state=Callback.State.RESTING, lease_until=from_now(pause), problem=problem
        )
    elif callback.while_held().delete()[0]:
        _record(callback, "call.callback_abandoned", problem=problem)


def _record(callback: Callback, event: str, **facts: str) -> None:
    # Read again, as the call may have been erased while the receiver took its time.
    trail = stored_call(callback.call_id).trail
    trail.record(event, actor=SYSTEM, webhook=callback.type, attempts=callback.lease, **facts)
