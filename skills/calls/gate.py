"""The gate. Every call, from every entrance, comes through `submit`. There is no other path."""

import secrets
import time
from collections.abc import Callable
from functools import partial

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Person
from accounts.models.people import active_person
from approvals.lifecycle import open_approval
from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused
from countersign.ids import new_id
from countersign.sql import insert
from skills.calls import concurrency, duplicates, sender, sensitive
from skills.calls.actions import logged_request
from skills.calls.checks import Checklist, check_layers
from skills.calls.descriptions import describe, set_arguments
from skills.calls.duplicates import check_rate
from skills.calls.models import Call, Entrance, Mode, State
from skills.calls.proposals import Proposal
from skills.calls.questions import needs_approval, question_for, terms_for
from skills.calls.recovery import enqueue
from skills.calls.tries import why_not_sent
from skills.catalog.definitions.contracts import with_defaults
from skills.catalog.grants import (
    check_pin,
    check_pin_of_step,
    may_act_for,
    may_not_act_for,
    pin_of,
    scope_of,
)
from skills.catalog.models import Skill, Version
from skills.catalog.pins import Lot, resolve
from skills.catalog.references import Destination, destination_of
from skills.catalog.snapshot import current_snapshot


@concurrency.waiting_for_a_place
def submit(
    proposal: Proposal,
    *,
    alongside: Callable[[Call], None] | None = None,
    hand_off: Callable[[Callable[[], Call]], None] | None = None,
) -> Call:
    """Refuse the call, hold it for approval, or send it now. Returns it as it then stands.

    `alongside` runs in the transaction that stores the call. If it raises, there was no call.
    `hand_off` takes the job of sending, to start at once, perhaps in another thread.
    """
    started = time.monotonic()
    call, checklist = _new_call(proposal), Checklist()
    call.checks = None if call.is_live else checklist
    with transaction.atomic():
        try:
            answer, destination = _admit(call, proposal, checklist)
        except Refused as refusal:
            answer, destination = _refuse(call, refusal, proposal, checklist), None
        if alongside:
            alongside(answer)
    if destination:
        send = partial(sender.send, call, destination, since=started)
        if not hand_off:
            return send()
        hand_off(send)
    return answer


def _admit(call: Call, proposal: Proposal, checklist: Checklist) -> tuple[Call, Destination | None]:
    """The call to answer with and, if it is to be sent now, where to. Stores nothing if refused."""
    used = duplicates.used_key(proposal)
    # An agent's keys share its idempotency keys, which must be no way around a scope.
    if used and proposal.has_hash(used.request_hash) and _may_see(proposal, used.call):
        return _repeat(used.call, proposal), None  # even if its version has since been retired
    with checklist.checking("version"):
        if _calls_a_draft(proposal):
            _resolve_draft(call, proposal)
        else:
            _resolve(call, proposal)
    if used:
        message = _("This Idempotency-Key was used before, with a different request.")
        raise Refused("idempotency_mismatch", message)
    destination = destination_of(call.definition)
    # A draft's workflow can be walked through, since none of its steps will send a write.
    call.is_write = destination.is_write and (call.is_live or not call.is_workflow)
    with checklist.checking("requester"):
        _name_requester(call, proposal.on_behalf_of)
    if proposal.barred:
        raise Refused("forbidden", proposal.barred)
    if proposal.unusable:
        raise Refused("invalid_arguments", proposal.unusable)
    check_layers(call, destination, checklist)
    describe(call)
    if proposal.held:
        raise Refused("held", proposal.held)
    if not call.is_live:
        return _try(call, destination, proposal, checklist)
    with checklist.checking("duplicates"):
        twin = duplicates.same_write(call)
    if twin:
        duplicates.use_key(proposal, twin)
        return _repeat(twin, proposal), None
    with checklist.checking("rate_limit"):
        check_rate(call)
    if needs_approval(call):
        _ask_people(call, destination, proposal, checklist)
        return call, None
    return _start(call, destination, proposal, checklist)


def _try(
    call: Call, destination: Destination, proposal: Proposal, checklist: Checklist
) -> tuple[Call, Destination | None]:
    """A try stops short of all that others would notice: people, limits and writes."""
    if call.definition.risk == "high" and call.mode == Mode.TRY:
        with checklist.checking("approvers"):
            question_for(call, destination)
            terms_for(call)
    if not (reason := why_not_sent(call)):
        return _start(call, destination, proposal, checklist)
    call.state, call.finished_at = State.TRIED, timezone.now()
    call.code = "not_sent"
    if call.mode == Mode.TRY:
        call.message = reason
    _accept(call, proposal, checklist)
    request = logged_request(call, destination)
    call.trail.record("call.tried", actor=proposal.actor, request=request)
    return call, None


def _start(
    call: Call, destination: Destination, proposal: Proposal, checklist: Checklist
) -> tuple[Call, Destination | None]:
    if proposal.is_queued or not concurrency.take_place(call, destination):
        call.state = State.QUEUED
        _accept(call, proposal, checklist)
        enqueue(call)
        return call, None
    sender.set_running(call)
    _accept(call, proposal, checklist)
    if call.is_write or call.is_workflow:
        sender.record_intent(call, destination)
    return call, destination


def _may_see(proposal: Proposal, call: Call) -> bool:
    return scope_of(proposal.key).covers(call.skill_name, is_write=call.is_write)


def _new_call(proposal: Proposal) -> Call:
    words = jsontext.storable(proposal.words)
    logged_words = sensitive.unplaced(words, [proposal.arguments]).hide_text(words)
    return Call(
        agent=proposal.agent,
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


def _calls_a_draft(proposal: Proposal) -> bool:
    if proposal.mode == Mode.EVALUATION:
        return proposal.draft is not None
    return proposal.mode == Mode.TRY and not proposal.parent


def _resolve(call: Call, proposal: Proposal) -> None:
    name = call.skill_name
    call.skill = current_snapshot().skills.get(name)
    pin = proposal.pin or ("" if proposal.parent or not call.agent else pin_of(call.agent, name))
    call.version = _version_for(proposal, call.skill, pin) if call.skill else None
    if not call.version:
        wanted = f"{name}@{pin}" if pin else name
        raise Refused("unknown_skill", _("There is no published skill %s.") % wanted)
    call.reviewers = call.definition.approval.reviewers
    set_arguments(call, proposal.arguments)
    assert call.skill
    if call.skill.live and call.version != call.skill.live:
        # Even if it is refused below, the log must not get what the live version hides.
        call.hide(Mask(frozenset(call.skill.live.definition.sensitive)), call.arguments)
    if call.entrance == Entrance.STEP:
        check_pin_of_step(call.agent, call.skill, call.version, call.arguments)
    elif proposal.pin and call.agent:
        check_pin(call.agent, call.skill, call.version, proposal.pin)


def _version_for(proposal: Proposal, skill: Skill, pin: str) -> Version | None:
    if proposal.mode == Mode.EVALUATION:
        return resolve(skill, pin)
    if proposal.lot or proposal.parent or not skill.candidate:
        return resolve(skill, pin, proposal.lot)
    # A direct caller knows only the live contract, so a trial takes only what fits its own too.
    trial = skill.candidate.definition
    fits = not trial.input.problems(with_defaults(trial.parameters, proposal.arguments))
    return resolve(skill, pin, Lot(secrets.token_hex(8)) if fits else None)


def _resolve_draft(call: Call, proposal: Proposal) -> None:
    call.skill = Skill.objects.filter(name=call.skill_name).first()
    if not call.skill:
        raise Refused("unknown_skill", _("There is no skill %s.") % call.skill_name)
    data = proposal.draft or call.skill.data
    call.draft = {key: value for key, value in data.items() if key not in ("samples", "cases")}
    set_arguments(call, proposal.arguments)
    if call.skill.live:
        call.hide(Mask(frozenset(call.skill.live.definition.sensitive)), call.arguments)


def _name_requester(call: Call, username: str) -> None:
    """A refused call keeps the person that it named, for the log to show and erasure to find."""
    if not username:
        return
    assert call.agent
    call.requester = active_person(username)
    if not (call.requester and may_act_for(call.agent, call.requester)):
        raise may_not_act_for(call.agent)


def _ask_people(
    call: Call, destination: Destination, proposal: Proposal, checklist: Checklist
) -> None:
    call.salt = secrets.token_hex(16)
    with checklist.checking("approvers"):
        question, terms = question_for(call, destination), terms_for(call)
    call.state, call.approval_id = State.WAITING, new_id("appr")
    _accept(call, proposal, checklist)
    open_approval(
        call.approval_id,
        question,
        terms,
        kind="call",
        topic=call.skill_name,
        requester=call.requester,
        trail=call.trail,
        actor=proposal.actor,
    )


def _accept(call: Call, proposal: Proposal, checklist: Checklist) -> None:
    insert(call)
    duplicates.use_key(proposal, call)
    call.trail.record(
        "call.accepted",
        actor=proposal.actor,
        entrance=call.entrance,
        mode=call.mode,
        defaulted=call.defaulted,
        checks=checklist,
    )


def _refuse(call: Call, refusal: Refused, proposal: Proposal, checklist: Checklist) -> Call:
    call.state, call.finished_at = State.REFUSED, timezone.now()
    call.code, call.message = refusal.code, jsontext.storable(refusal.message)
    call.retryable = refusal.code in ("rate_limited", "busy")
    if proposal.on_behalf_of and not call.requester:  # so that their erasure finds it
        call.requester = Person.objects.filter(username=proposal.on_behalf_of).first()
    _hide_strays(call)
    insert(call)
    call.trail.record(
        "call.refused",
        actor=proposal.actor,
        entrance=call.entrance,
        mode=call.mode,
        code=call.code,
        message=call.message,
        checks=checklist,
    )
    return call


def _hide_strays(call: Call) -> None:
    """Arguments that miss the contract say nothing of which of them are sensitive."""
    if call.has_definition and not call.definition.input.problems(call.arguments):
        return
    call.hide(sensitive.named_by_any_skill().learning(call.arguments).following(call.arguments))
    skill = call.definition if call.has_definition else sensitive.nearest_skill(call.skill_name)
    logged = sensitive.without_strays(call.arguments, skill)
    call.logged_arguments = None if logged == call.arguments else logged


def _repeat(call: Call, proposal: Proposal) -> Call:
    call.trail.record("call.repeated", actor=proposal.actor, state=call.state)
    return call
