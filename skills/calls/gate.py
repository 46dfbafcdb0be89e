"""The gate. Every call, from every entrance, comes through `admit`. There is no other path.

A proposal becomes a call, `decide` judges it in memory, and one statement stores it with its event.
That statement also checks that the catalog, the key and the person are still as they were judged.
"""

import time
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from django.utils import timezone

from accounts.models import Key, Person, active_person
from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused, TooSoon
from countersign.messages import gettext as _
from skills.calls import (
    concurrency,
    duplicates,
    enforcement,
    fact_leases,
    facts,
    origins,
    questions,
    repeats,
    sender,
    sensitive,
    store,
)
from skills.calls.actions import logged_request
from skills.calls.cancellations import cancel_stranded
from skills.calls.conversations import conversation_of
from skills.calls.decisions import Checklist, Context, Decision, context_of, decide, screen
from skills.calls.descriptions import describe, set_arguments, set_fingerprint
from skills.calls.enforcement import Enforcement
from skills.calls.models import Call, Entrance, Mode, State
from skills.calls.policies import policies_of
from skills.calls.proposals import Proposal
from skills.calls.recovery import enqueue
from skills.calls.tries import why_not_sent
from skills.calls.verdicts import RETRYABLE
from skills.catalog.grants import (
    as_held_by,
    check_pin,
    check_pin_of_step,
    may_act_for,
    may_not_act_for,
    pin_of,
    scope_of,
)
from skills.catalog.models import Skill, Version
from skills.catalog.pins import Bucket, resolve
from skills.catalog.references import Destination, destination_of
from skills.catalog.snapshot import Snapshot, cached_snapshot, current_snapshot
from skills.policy.facts import UNAVAILABLE

SCREENING_CHECKS = 3  # permission, switches and schema


@dataclass(frozen=True)
class Admission:
    """A stored call. If it is to be sent now, this process holds its lease and must not dawdle."""

    call: Call
    destination: Destination | None = None  # if it is to be sent now
    since: float = 0  # time.monotonic() from before its lease was taken

    def send(self) -> Call:
        """Once the admission is committed, from any thread. Returns the call as it then stands."""
        if not self.destination:
            return self.call
        return sender.send(self.call, self.destination, since=self.since)


@concurrency.waiting_for_a_place
@facts.reading_facts
def submit(proposal: Proposal) -> Call:
    """Refuse the call, hold it for approval, or send it now. Returns it as it then stands."""
    while True:
        try:
            admission = admit(proposal)
        except duplicates.Stranded as stranded:
            cancel_stranded(stranded.call_id)
        else:
            return admission.send()


def admit(proposal: Proposal) -> Admission:
    """All of `submit` but the sending. It joins the caller's transaction, if there is one.

    Call it under `waiting_for_a_place` and `reading_facts`, both outside that transaction.
    """
    # A parent or a draft may name what the cached snapshot has never seen.
    is_self_contained = proposal.mode == Mode.LIVE and not proposal.parent
    snapshot = cached_snapshot() if is_self_contained else current_snapshot()
    admission = _admit(proposal, snapshot, is_fresh=False)
    admission = admission or _admit(_read_again(proposal), current_snapshot(), is_fresh=True)
    assert admission
    return admission


def _read_again(proposal: Proposal) -> Proposal:
    key, person = proposal.key, proposal.requester
    return replace(
        proposal,
        key=key and Key.objects.get(pk=key.pk),
        requester=person and Person.objects.get(pk=person.pk),
    )


@dataclass
class _Case:
    """A proposal on its way through the gate."""

    proposal: Proposal
    call: Call
    since: float = field(default_factory=time.monotonic)
    checks: Checklist = field(default_factory=Checklist)
    basis: store.Basis = field(default_factory=store.Basis)
    # A call whose policy needs facts or totals is only screened at first, in this context.
    screened_in: Context | None = None
    policy: Enforcement | None = None


class _OutOfDate(Exception):
    """The basis of a decision no longer holds."""


def _admit(proposal: Proposal, snapshot: Snapshot, *, is_fresh: bool) -> Admission | None:
    """None, with nothing stored, if what it was judged by turns out to be out of date."""
    case = _Case(proposal, call := _new_call(proposal, snapshot))
    call.checks = None if call.is_live else case.checks
    call.is_answered_in_request = call.is_from_outside
    outcome: Decision | Refused
    try:
        outcome = _judge(case, snapshot)
    except Refused as refusal:
        outcome = refusal
    if not is_fresh:
        case.basis = store.Basis(snapshot.marker, call.key, call.requester)
    takes_more = proposal.idempotency_key or not _is_one_statement(case, outcome)
    with facts.reading_before_storing() if takes_more else nullcontext():
        try:
            return _repeat_by_key(case) or _carry_out(case, outcome)
        except Refused as refusal:
            return _refuse(case, refusal, snapshot)
        except _OutOfDate:
            return None


def _is_one_statement(case: _Case, outcome: Decision | Refused) -> bool:
    """A refusal is, and so is a read that is sent at once and need be compared with no other."""
    if isinstance(outcome, Refused):
        return True
    call = case.call
    is_sent_now = call.is_live and not (outcome.terms or case.proposal.is_queued)
    return is_sent_now and not (
        call.is_workflow or case.screened_in or duplicates.needs_comparing(call)
    )


# From a proposal to a decision.


def _new_call(proposal: Proposal, snapshot: Snapshot) -> Call:
    words = jsontext.storable(proposal.words)
    logged_words = words and sensitive.unplaced(words, [proposal.arguments]).hide_text(words)
    return Call(
        agent=proposal.agent and snapshot.rows.get(proposal.agent.id, proposal.agent),
        requester=proposal.requester,
        key=proposal.key,
        entrance=proposal.entrance,
        mode=proposal.mode,
        parent=proposal.parent,
        run_id=proposal.run_id,
        words=words,
        logged_words=proposal.logged_words or (logged_words if logged_words != words else ""),
        note=jsontext.storable(proposal.note),
        skill_name=jsontext.storable(proposal.skill)[:200],
        arguments=proposal.arguments,
        hidden=sorted(proposal.mask.values),
        hidden_names=sorted(proposal.mask.names),
    )


def _judge(case: _Case, snapshot: Snapshot) -> Decision:
    """Fill the call in, and decide it. This stores nothing, takes no lock, and may refuse."""
    call, proposal = case.call, case.proposal
    with case.checks.checking("version"):
        call.skill = snapshot.skills.get(call.skill_name)
        if _calls_a_draft(proposal):
            _resolve_draft(call, proposal)
        else:
            _resolve(call, proposal)
    # A draft's workflow can be walked through, since none of its steps will send a write.
    is_write = destination_of(call.definition, snapshot).is_write
    call.is_write = is_write and (call.is_live or not call.is_workflow)
    with case.checks.checking("requester"):
        _name_requester(call, proposal.on_behalf_of)
    if proposal.barred:
        raise Refused("forbidden", proposal.barred)
    if proposal.unusable:
        raise Refused("invalid_arguments", proposal.unusable)
    _trace_origins(call, proposal, snapshot)
    context = context_of(call, snapshot)
    if enforcement.applies_to(call, context):
        (decision := screen(call, context)).enforce(call, case.checks)
        set_fingerprint(call)
        case.screened_in = context
    else:
        (decision := decide(call, context)).enforce(call, case.checks)
        describe(call, context)
    if proposal.held:
        raise Refused("held", proposal.held)
    return decision


def _trace_origins(call: Call, proposal: Proposal, snapshot: Snapshot) -> None:
    """Only where a person, a policy or a step may ask, so that a plain call costs nothing more."""
    may_be_asked = call.definition.may_ask_people or call.is_workflow
    if isinstance(call.arguments, dict) and (
        may_be_asked or policies_of(call, snapshot).read_origins
    ):
        conversation = conversation_of(call, proposal.conversation())
        schema = call.definition.parameters
        call.origins = origins.traced(proposal.arguments, conversation, call.mask, schema)


def _calls_a_draft(proposal: Proposal) -> bool:
    if proposal.mode == Mode.EVALUATION:
        return proposal.draft is not None
    return proposal.mode == Mode.TRY and not proposal.parent and proposal.entrance != Entrance.FACT


def _resolve(call: Call, proposal: Proposal) -> None:
    name = call.skill_name
    pin = proposal.pin or (pin_of(call.agent, name) if call.agent and proposal.is_chosen else "")
    call.version = _version_for(proposal, call.skill, pin) if call.skill else None
    if not call.version:
        wanted = f"{name}@{pin}" if pin else name
        raise Refused("unknown_skill", _("There is no published skill %s.") % wanted)
    assert call.skill
    # The team is today's, whichever version is called. The call stays with it if the skill moves.
    call.reviewers = call.definition.approval.reviewers or call.skill.team
    set_arguments(call, proposal.arguments)
    if call.skill.live and call.version != call.skill.live:
        # Even if it is refused below, the log must not get what the live version hides.
        call.hide(Mask(frozenset(call.skill.live.definition.sensitive)), call.arguments)
    if call.entrance in (Entrance.STEP, Entrance.FACT):
        is_a_fact = call.entrance == Entrance.FACT
        check_pin_of_step(call.agent, call.skill, call.version, call.arguments, is_a_fact=is_a_fact)
    elif proposal.pin and call.agent:
        check_pin(call.agent, call.skill, call.version, proposal.pin)


def _version_for(proposal: Proposal, skill: Skill, pin: str) -> Version | None:
    if proposal.mode == Mode.EVALUATION:
        return resolve(skill, pin)
    if proposal.bucket or not (proposal.is_chosen and skill.candidate):
        return resolve(skill, pin, proposal.bucket)
    # A direct caller knows only the live contract, so a rollout takes only what fits its own too.
    fits = not skill.candidate.definition.problems_with(proposal.arguments)
    return resolve(skill, pin, Bucket(facts.current_reading().seed) if fits else None)


def _resolve_draft(call: Call, proposal: Proposal) -> None:
    if not call.skill:
        raise Refused("unknown_skill", _("There is no skill %s.") % call.skill_name)
    data = proposal.draft or Skill.objects.get(pk=call.skill.id).data
    call.draft = {key: value for key, value in data.items() if key not in ("samples", "cases")}
    set_arguments(call, proposal.arguments)
    if call.skill.live:
        call.hide(Mask(frozenset(call.skill.live.definition.sensitive)), call.arguments)


def _name_requester(call: Call, username: str) -> None:
    """A refused call keeps the person that it named, for the log to show and erasure to find."""
    if not username:
        return
    assert call.agent
    agent, call.requester = as_held_by(call.key, call.agent), active_person(username)
    if not (call.requester and may_act_for(agent, call.requester)):
        raise may_not_act_for(agent)


# From a decision to what is stored. Each returns None if the basis no longer holds.


def _repeat_by_key(case: _Case) -> Admission | None:
    """The call that this idempotency key was used for, whatever would be decided today."""
    proposal = case.proposal
    if not (used := duplicates.used_key(proposal)):
        return None
    # An agent's keys share its idempotency keys, which must be no way around a scope.
    may_see = scope_of(proposal.key).covers(used.call.skill_name, is_write=used.call.is_write)
    if may_see and proposal.has_hash(used.request_hash):
        return _repeat(used.call, proposal)
    if case.checks[0]["passed"]:  # or else the caller is told that there is no such version
        del case.checks[1:]
        message = _("This Idempotency-Key was used before, with a different request.")
        raise Refused("idempotency_mismatch", message)
    return None


def _carry_out(case: _Case, decision: Decision | Refused) -> Admission | None:
    if isinstance(decision, Refused):
        raise decision
    call = case.call
    if not call.is_live:
        return _try(case, _with_its_policy(case) if case.screened_in else decision)
    repeats.expect_collection(call)
    with case.checks.checking("duplicates"):
        is_keyed = bool(case.proposal.idempotency_key) and not case.proposal.accepts_repeated
        twin = duplicates.same_request(call, is_keyed=is_keyed)
    if twin:
        if not case.basis.still_holds():
            return None
        duplicates.use_key(case.proposal, twin)
        twin.is_repeated = twin.is_settled
        return _repeat(twin, case.proposal)
    with case.checks.checking("rate_limit"):
        duplicates.check_rate(call)
    # After the look for a twin, which would otherwise be counted against its own repeat.
    decision = _with_its_policy(case) if case.screened_in else decision
    return _ask_people(case, decision) if decision.terms else _start(case, decision)


def _with_its_policy(case: _Case) -> Decision:
    """Decide a call that has been screened. Its totals stay locked until it is stored."""
    call, context = case.call, case.screened_in
    assert context
    try:
        case.policy = policy = enforcement.with_fresh_facts(call, context)
    except facts.FactsNeeded:
        if not case.basis.still_holds():
            raise _OutOfDate from None  # nothing is read for an agent that has just been paused
        raise
    decision = policy.decide()
    decision.checks[:] = decision.checks[SCREENING_CHECKS:]
    decision.enforce(call, case.checks)
    describe(call, context)
    return decision


def _try(case: _Case, decision: Decision) -> Admission | None:
    """A try or an evaluation opens no approval, uses no rate limit and sends no write."""
    call = case.call
    if call.definition.risk == "high" and call.mode == Mode.TRY:
        case.checks.note_passed("approvers")
    if not (reason := why_not_sent(call, decision)):
        return _start(case, decision)
    call.state, call.finished_at = State.TRIED, timezone.now()
    call.code = "not_sent"
    if call.mode == Mode.TRY:
        call.message = reason
    if not _accept(case, decision):
        return None
    request = logged_request(call, decision.destination)
    call.trail.record("call.tried", actor=case.proposal.actor, request=request)
    return Admission(call)


def _start(case: _Case, decision: Decision) -> Admission | None:
    call = case.call
    # One that shares a fact with another write goes to a worker, which reads it again in its turn.
    must_wait = case.policy and (case.policy.is_out_of_turn or case.policy.others.are_waiting)
    is_queued = case.proposal.is_queued or call.is_for_its_caller or bool(must_wait)
    is_queued = is_queued or not concurrency.take_place(call, decision.destination)
    if given := case.policy and case.policy.given_by(decision):
        questions.cover(call, decision, given)
    if is_queued:
        call.state = State.QUEUED
    else:
        sender.set_running(call)
    if not _accept(case, decision):
        concurrency.put_back(call)
        return None
    if call.standing_id:
        questions.record_cover(call)
    if is_queued:
        enqueue(call)
        return Admission(call)
    if case.policy:
        fact_leases.take(call, case.policy.subjects)
    if call.is_write or call.is_workflow:
        sender.record_intent(call, decision.destination)
    return Admission(call, decision.destination, case.since)


def _ask_people(case: _Case, decision: Decision) -> Admission | None:
    call = case.call
    questions.set_waiting(call)
    case.checks.note_passed("approvers")
    if not _accept(case, decision):
        return None
    questions.ask(call, decision, actor=case.proposal.actor)
    return Admission(call)


def _accept(case: _Case, decision: Decision) -> bool:
    call = case.call
    if is_stored := _add(case, "call.accepted", defaulted=call.defaulted):
        duplicates.use_key(case.proposal, call)
        if case.policy and call.is_live:
            case.policy.count(decision, is_new=True)
    return is_stored


def _refuse(case: _Case, refusal: Refused, snapshot: Snapshot) -> Admission | None:
    call, named = case.call, case.proposal.on_behalf_of
    call.state, call.finished_at = State.REFUSED, timezone.now()
    call.code, call.message = refusal.code, jsontext.storable(refusal.message)
    call.retryable, call.uncollected = refusal.code in RETRYABLE, ""
    if isinstance(refusal, TooSoon):
        call.retry_after = refusal.seconds
    elif refusal.code == UNAVAILABLE:
        call.retry_after = facts.current_reading().retry_after
    if named and not call.requester:  # so that their erasure finds it
        call.requester = Person.objects.filter(username=named).first()
    _hide_strays(call, snapshot)
    is_stored = _add(case, "call.refused", code=call.code, message=call.message)
    return Admission(call) if is_stored else None


def _hide_strays(call: Call, snapshot: Snapshot) -> None:
    """Arguments that miss the contract say nothing of which of them are sensitive."""
    if call.has_definition and not call.definition.input.problems(call.arguments):
        return
    named_by_any_skill = Mask(snapshot.sensitive_in(snapshot.skills))
    call.hide(named_by_any_skill.learning(call.arguments).following(call.arguments))
    name = call.skill_name
    skill = call.definition if call.has_definition else sensitive.nearest_skill(name, snapshot)
    logged = sensitive.without_strays(call.arguments, skill)
    call.logged_arguments = None if logged == call.arguments else logged


def _add(case: _Case, event: str, **said: object) -> bool:
    call = case.call
    said |= {"entrance": call.entrance, "mode": call.mode, "checks": case.checks}
    said |= enforcement.for_the_log(call) | origins.for_the_log(call)
    is_stored = store.add(call, case.basis, event, actor=case.proposal.actor, **said)
    if is_stored and case.policy:
        case.policy.link_reads()
    return is_stored


def _repeat(call: Call, proposal: Proposal) -> Admission:
    said = {"was_uncollected": True} if call.is_repeated else {}
    call.trail.record("call.repeated", actor=proposal.actor, state=call.state, **said)
    repeats.collect(call)
    return Admission(call)
