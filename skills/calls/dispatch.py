"""A worker's side of the gate: it decides a queued call again, and then has it sent."""

import time
from dataclasses import replace

from accounts.models import Key
from approvals.lifecycle import is_free_to_lock, reopen
from audit.actors import SYSTEM
from countersign.errors import Refused
from countersign.places import Place
from countersign.sql import update
from countersign.workers import wake
from skills.calls import concurrency, enforcement, fact_leases, postponements, questions, verdicts
from skills.calls.decisions import Checklist, Context, Decision, context_of, decide, screen
from skills.calls.descriptions import summary_of
from skills.calls.enforcement import Enforcement
from skills.calls.facts import FactsNeeded, current_reading, reading_before_storing, reading_facts
from skills.calls.models import Call, State, locked_call
from skills.calls.outcomes import LISTENERS, finish
from skills.calls.rechecks import (
    check_as_it_was_approved,
    check_connection,
    check_votes_and_twins,
)
from skills.calls.sender import record_intent, send, set_running
from skills.calls.verdicts import doubted
from skills.catalog.references import Destination
from skills.policy.facts import UNAVAILABLE


def send_queued(call_id: str, place: Place | None = None) -> None:
    """Send a queued call, or line it up. A second delivery of the task finds nothing to do."""
    held = [place]  # and then the call's own, to release if it is not sent

    @reading_facts
    @reading_before_storing()
    def lock_and_take_up() -> tuple[Call, Destination | None, float]:
        started, call = time.monotonic(), locked_call(call_id)
        call.place = held[0]
        try:
            return call, None if call.is_ready else take_up(call), started
        finally:
            held[0] = call.place

    try:
        call, destination, started = lock_and_take_up()
        if destination:
            send(call, destination, since=started)
    finally:
        if unused := held[0]:
            unused.release()


def take_up(call: Call, *, claimer: Key | None = None) -> Destination | None:
    """Where to send a locked call, if it is to be sent now. With a `claimer`, the agent does."""
    if call.state != State.QUEUED or call.retry_after:
        return None
    context, checklist, policy = context_of(call), Checklist(), None
    policy_before = call.policy
    if not enforcement.applies_to(call, context):
        decision = decide(call, context)
    elif not (decision := screen(call, context)).refusal:
        if not (policy := _in_its_turn(call, context, decision.destination)):
            return None
        decision = policy.decide()
    destination = decision.destination
    if not concurrency.take_place_or_line_up(call, destination, send_queued):
        return None
    in_doubt = call.is_write and call.lease > 0
    said = enforcement.for_the_log(call) if policy else {}
    try:
        if in_doubt:
            with checklist.checking("resend"):
                check_connection(destination, unchanged_since=call.created_at)
        check_as_it_was_approved(call, decision, checklist)
        if policy and call.is_live and not in_doubt and questions.needs_more_people(call, decision):
            _send_back_to_people(call, decision, policy)
            return None
        check_votes_and_twins(call, decision, checklist)
    except Refused as refusal:
        verdict = verdicts.failure(refusal.code, refusal.message)
        if refusal.code == UNAVAILABLE and (wait := current_reading().retry_after) is not None:
            if claimer:  # it stays ready, and no claim reads that fact again too soon
                call.retry_after = max(wait, 1)
                update(call, "retry_at")
                return None
            if until := postponements.next_try(call, wait):
                call.policy = policy_before
                postponements.postpone(call, until, refusal.message, checks=checklist, **said)
                return None
            verdict = replace(verdict, retry_after=wait)
        verdict = doubted(verdict) if in_doubt else verdict
        finish(call, verdict, actor=SYSTEM, checks=checklist, **said)
        return None
    set_running(call)
    if policy:
        _keep_to_its_policy(call, decision, policy)
    else:
        update(call, "state", "code", "lease", "lease_until", "sent_at", "retry_at", "message")
    if claimer:
        assert call.lease_until
        said |= {"key": claimer.id, "report_by": call.lease_until.isoformat(timespec="seconds")}
        trail = call.trail.keeping_whole("arguments")
        trail.record("call.claimed", actor=claimer.holder, checks=checklist, **said)
    else:
        record_intent(call, destination, checks=checklist, **said)
    return destination


def _in_its_turn(call: Call, context: Context, destination: Destination) -> Enforcement | None:
    """None while the call must stay queued, for one of its facts or for a place."""
    if current_reading().found_no_place:
        return None  # the sweep will have it try again
    try:
        return enforcement.in_its_turn(call, context)
    except FactsNeeded as needed:
        # With its own place to lend them, a long line reads its facts only once, when they count.
        if needed.are_all_from(destination, context.snapshot) and not (
            concurrency.take_place_or_line_up(call, destination, send_queued)
        ):
            return None
        raise


def _keep_to_its_policy(call: Call, decision: Decision, policy: Enforcement) -> None:
    """Store a call that is about to be sent, with what its fresh facts made of it."""
    given = policy.given_by(decision)
    is_covered_anew = given and given.id != call.standing_id
    if given and is_covered_anew:
        questions.cover(call, decision, given)
    update(call)
    if is_covered_anew:
        questions.record_cover(call)
    if call.is_live:
        policy.count(decision, is_new=False)
        fact_leases.take(call, policy.subjects)


def _send_back_to_people(call: Call, decision: Decision, policy: Enforcement) -> None:
    """Fresh facts or totals call for more approvers, or its standing approval no longer applies."""
    assert decision.terms
    questions.check_in_time(call)
    # An approval is locked before its call everywhere else, so this cannot wait for it.
    if call.approval and not is_free_to_lock(call.approval):
        wake("skills.calls.tasks.send_call", call.id)
        return
    policy.note_sent_back()
    call.summary, call.state = summary_of(call, call.arguments, policy.context), State.WAITING
    call.code = ""
    if not (approval := call.approval if call.approval_id else None):
        questions.set_waiting(call)
    update(call)
    call.trail.record("call.sent_back", actor=SYSTEM, **enforcement.for_the_log(call))
    if approval:
        reopen(approval, call.summary, decision.quorum, decision.terms, trail=call.trail)
    else:
        questions.ask(call, decision, actor=SYSTEM)
    policy.count(decision, is_new=False)
    fact_leases.release(call, policy.subjects)
    for listener in LISTENERS:
        listener(call)
