"""Sending a call: commit the intent, send, commit the outcome."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django import db
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from audit.actors import SYSTEM
from audit.masking import Mask
from countersign.errors import Refused
from countersign.leases import Hold, Stopwatch, holding
from countersign.logs import about
from countersign.messages import gettext as _
from countersign.places import Mark, marking
from countersign.pools import aside
from countersign.time_limits import long_job
from skills.calls import concurrency, enforcement, jobs, postponements, spans, verdicts
from skills.calls.actions import action_of, logged_request
from skills.calls.actions.attempts import Attempt, NotReady
from skills.calls.actions.workflow import engine
from skills.calls.decisions import Checklist, decide
from skills.calls.evidence import needs_a_look_first
from skills.calls.models import Call, State, locked_call
from skills.calls.outcomes import finish, finish_sent, note_sending
from skills.calls.rechecks import (
    check_as_it_was_approved,
    check_connection,
    check_votes_and_twins,
)
from skills.calls.settlements import note_late_answer
from skills.calls.verdicts import Verdict, doubted
from skills.calls.waits import is_client_there
from skills.catalog.budgets import AgentPayer
from skills.catalog.definitions.parts import span
from skills.catalog.models import TokenUse
from skills.catalog.references import Destination
from skills.llm.payers import paid_by

logger = logging.getLogger(__name__)

PAUSES = (0.2, 0.6)  # seconds before the second and the third attempt
LONGEST_PAUSE = 2.0
DATABASE_DOWN = (db.OperationalError, db.InterfaceError)
STORING_PAUSE = 0.25  # seconds between tries to store a write's outcome
LONGEST_STORING = 900  # seconds for one try
STORING_PATIENCE = 24 * 3600


def set_running(call: Call) -> None:
    call.state, call.sent_at = State.RUNNING, timezone.now()
    call.retry_at, call.message = None, ""  # if it was postponed
    call.take_lease()
    if call.is_workflow:
        call.lease_until = None  # no process holds it, so none can lose it
    elif caller := call.definition.action.caller:
        call.code, call.lease_until = "", call.sent_at + span(caller.report_within)


def record_intent(call: Call, destination: Destination, **facts: Any) -> None:
    """Every event repeats a call's arguments, cut if they are long. This one holds them whole."""
    request = logged_request(call, destination)
    is_just_the_arguments = call.arguments in request.values()
    whole = ["request"] if is_just_the_arguments else ["request", "arguments"]
    if call.is_write and not call.is_workflow:
        send_by = timezone.now() + timedelta(seconds=_seconds_to_leave(destination))
        facts["send_by"] = send_by.isoformat(timespec="seconds")
    call.trail.keeping_whole(*whole).record("call.sending", actor=SYSTEM, request=request, **facts)
    if call.is_workflow:
        engine().begin(call)


@dataclass(frozen=True)
class Answer:
    """What came of sending a call, before it is stored."""

    call: Call
    verdict: Verdict
    facts: dict[str, Any]  # for its event
    # If the call does not end yet, what to do with its locked row while that is still ours.
    hand_on: Callable[[Call], None] | None = None

    def store(self) -> Call:
        """In the caller's transaction, if there is one. Returns the call as it then stands."""
        ended = None if self.hand_on else finish_sent(self.call, self.verdict, self.facts)
        return ended or _store_under_lock(self)


def send(call: Call, destination: Destination, *, since: float) -> Call:
    """Send a call whose lease this thread took after `since`. Returns it as it then stands."""
    assert not db.connection.in_atomic_block, "the intent must be committed before sending"
    if call.is_workflow:
        return call if call.is_live else engine().follow(call)
    with _sent(call, destination, since) as answer:
        return (
            _keep_storing(answer.store, call, answer.verdict) if call.is_write else answer.store()
        )


def fetch(call: Call, destination: Destination, *, since: float) -> Answer:
    """Send a read. The caller keeps its lease, and stores the answer along with others."""
    assert not db.connection.in_atomic_block
    assert not call.is_write, "a write's outcome is stored at once"
    with _sent(call, destination, since) as answer:
        return answer


@contextmanager
def _sent(call: Call, destination: Destination, since: float) -> Iterator[Answer]:
    with about(call.id, call.run_id), holding(call, since=since) as hold, ExitStack() as held:
        if place := call.place:
            held.callback(place.release)
        if call.is_write and call.definition.action.python:
            held.enter_context(marking(Mark.RUNNING, call.id))
        sender = _Sender(call, destination, hold, since)
        payer = AgentPayer(call.agent if call.is_live else None, TokenUse.By.CALL, call.id)
        with spans.sending(call, destination.name) as report, paid_by(payer):
            verdict = sender.verdict()
            spans.note_verdict(report, verdict, sender.replies)
        call.is_answered_in_request &= is_client_there()
        facts = {
            "request": logged_request(call, destination),
            "responses": sender.replies,
            "duration_ms": round((time.monotonic() - since) * 1000),
        }
        try:
            yield Answer(call, verdict, facts, sender.hand_on and partial(sender.hand_on, **facts))
        finally:
            if sender.overdue:
                held.enter_context(marking(Mark.STALLED, f"plugin {destination.name}"))
                if place:
                    held.callback(place.pass_on().release)
                sender.overdue.add_done_callback(partial(_end_overdue, call, held.pop_all()))


def _end_overdue(call: Call, held: ExitStack, ending: Future[Attempt]) -> None:
    """A plug-in has returned at last. Until now it kept its place, and could not be "not done"."""
    verdict = ending.result().verdict

    @transaction.atomic
    def store() -> Call:
        current = locked_call(call.id)
        current.hide(call.mask)
        note_late_answer(current, verdict, lease=call.lease, responses=ending.result().replies)
        return current

    def note_the_end(_call_id: str) -> None:
        with held:
            if call.is_write:
                _keep_storing(store, call, verdict)

    concurrency.start_later(note_the_end, call.id)


def may_repeat(call: Call, destination: Destination) -> bool:
    return not call.is_write or destination.idempotent


class _Sender:
    """One holder's attempts. A write leaves only just after it has passed every check."""

    def __init__(self, call: Call, destination: Destination, hold: Hold, since: float) -> None:
        self.replies: list[dict[str, Any]] = []
        self.overdue: Future[Attempt] | None = None
        self.hand_on: Callable[..., None] | None = None
        self._call, self._destination, self._hold = call, destination, hold
        self._checked = Stopwatch(since)

    def verdict(self) -> Verdict:
        call = self._call
        in_doubt = call.is_write and call.lease > 1  # an earlier holder may have sent it
        for number, pause in enumerate((*PAUSES, None)):
            attempt = self._attempt(is_first=number == 0)
            self.replies += attempt.replies
            self.overdue = attempt.overdue
            if attempt.job:
                self.hand_on = partial(jobs.begin, attempt, in_doubt=in_doubt)
                break
            in_doubt |= attempt.verdict.state == State.UNKNOWN
            wait = attempt.retry_after
            is_safe = may_repeat(call, self._destination)
            is_safe = is_safe or attempt.was_turned_away or attempt.was_stopped_early
            if (is_safe or attempt.is_bare_429) and (until := _next_try(call, attempt)):
                self.hand_on = partial(_hand_back, until, attempt.verdict, in_doubt=in_doubt)
                break
            if not is_safe or pause is None or wait is None or wait > LONGEST_PAUSE:
                break
            with aside():
                time.sleep(max(pause, wait))
        return doubted(attempt.verdict) if in_doubt else attempt.verdict

    def _attempt(self, *, is_first: bool) -> Attempt:
        call = self._call
        try:
            if is_first and call.lease == 1 and needs_a_look_first(call):
                from skills.calls.companions import look_first  # it is a call, so it comes here too

                look_first(call)
                self._check()
            elif call.is_write and not is_first:
                self._check()
            send_once = action_of(call).prepare(call, self._destination)
        except Refused as refusal:
            return Attempt(verdicts.failure(refusal.code, refusal.message))
        except NotReady as error:
            return error.as_attempt()
        except DATABASE_DOWN:
            message = _("The database did not answer, so it was not sent.")
            return Attempt(Verdict(State.FAILED, "upstream_error", message, retryable=True))
        return send_once(self._may_send)

    def _check(self) -> None:
        checked, before = Stopwatch(), self._destination.connection
        with transaction.atomic():
            call = locked_call(self._call.id)
            decision = decide(call, enforcement.context_as_last_read(call))
            if before:
                check_connection(decision.destination, unchanged_since=before.updated_at)
            check_as_it_was_approved(call, decision, Checklist())
            check_votes_and_twins(call, decision, Checklist())
        self._checked = checked

    def _may_send(self) -> bool:
        """Asked at the last moment. "Not done" is accepted only after the lease has run out."""
        if not self._call.is_write:
            return True  # a late read harms nothing, and failing it would fail its workflow
        return self._hold.is_safe() and self._checked.seconds < _seconds_to_leave(self._destination)


def _seconds_to_leave(destination: Destination) -> float:
    """From a write's last check. Fetching a token and connecting may take the timeout."""
    return float(settings.LEASE_SECONDS + destination.timeout)


def _next_try(call: Call, attempt: Attempt) -> datetime | None:
    if attempt.is_bare_429 and call.postponements >= postponements.MOST_WITHOUT_A_TIME:
        return None
    wait = attempt.verdict.retry_after
    return None if wait is None else postponements.next_try(call, wait)


def _hand_back(
    until: datetime, verdict: Verdict, call: Call, *, in_doubt: bool, **facts: Any
) -> None:
    if call.lease == 1 and not in_doubt:
        call.lease, call.sent_at = 0, None  # as if never taken up, so it can still be cancelled
    call.hide(Mask(), verdict.data)
    postponements.postpone(call, until, verdict.cause or verdict.message, **facts)


def _keep_storing(store: Callable[[], Call], call: Call, verdict: Verdict) -> Call:
    """This thread holds the only copy of the backend's receipt, so it outwaits the database."""
    waited, has_warned = Stopwatch(), False
    while True:
        try:
            # It may have been a time limit that stopped the first try.
            with long_job(LONGEST_STORING, waits=False) if has_warned else nullcontext():
                return store()
        except DATABASE_DOWN:
            if waited.seconds > STORING_PATIENCE:
                raise
            if not has_warned:
                logger.warning(
                    "The outcome of %s is %s. Trying to store it.", call.id, verdict.state
                )
            has_warned = True
            db.connection.close()
            time.sleep(STORING_PAUSE)


@transaction.atomic
def _store_under_lock(answer: Answer) -> Call:
    call, verdict, facts = answer.call, answer.verdict, answer.facts
    current = locked_call(call.id)
    is_ours = current.lease == call.lease
    # A lease that was handed back goes to the next sender under the same number.
    was_handed_on = answer.hand_on and current.postponements > call.postponements
    if was_handed_on or (is_ours and current.duration_ms is not None):
        return current  # an earlier try was committed, and only its acknowledgement was lost
    current.hide(call.mask)
    current.is_answered_in_request = call.is_answered_in_request
    is_held = is_ours and current.state == State.RUNNING
    if is_held and answer.hand_on:
        answer.hand_on(current)
        return current
    if is_ours and current.state != State.QUEUED:  # or the next sender would think it had ended
        note_sending(current, facts)
    if is_held:
        finish(current, verdict, actor=SYSTEM, **facts)
    else:
        note_late_answer(current, verdict, lease=call.lease, **facts)
    return current
