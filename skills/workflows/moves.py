"""Making one move, and noting how one ended. Every call goes through the gate as its caller's."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from django.utils import timezone

from audit.actors import SYSTEM
from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.sql import insert, update
from skills import expressions
from skills.calls import gate, spans
from skills.calls.changes import ChangeState, changes_of, edits_of
from skills.calls.models import Call, Entrance, Mode, State
from skills.calls.proposals import Proposal
from skills.calls.restores import doubt_step
from skills.calls.sensitive import derived
from skills.catalog.definitions.contracts import blank_of
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.workflow import Step, name_and_pin
from skills.catalog.references import destination_of
from skills.catalog.workflows.members import Members
from skills.runs import agent_steps
from skills.runs.models import Run
from skills.runs.stages import Brief, data_in
from skills.workflows import confirmations
from skills.workflows.confirmations import answers_of_agents
from skills.workflows.edits import Scope
from skills.workflows.models import Flow, Move
from skills.workflows.position import Next

# A fallback must be no way around a person or a check, nor a second go at what may have happened.
NO_FALLBACK = (
    *("rejected", "expired", "cancelled", "forbidden", "rule_violated", "outdated_input"),
    *("held", "not_done", "fact_unavailable"),
)


def make(flow: Flow, next: Next, scope: Scope) -> None:
    move, step = Move(flow=flow, key=next.key, step=next.step.id), next.step
    try:
        if next.what in ("step", "fallback"):
            for templates in _templates_of(step):
                hide_derived(flow.call, templates, scope)
        if next.what == "skip":
            move.state = Move.State.SKIPPED
        elif next.what == "gather":
            move.state, move.data = Move.State.DONE, _gathered(flow.call, step, scope)
        elif next.what == "wait":
            _begin_waiting(move, step)
        elif next.what == "fallback" and step.fallback:
            move.call = _call(flow.call, step.fallback.skill, step.fallback.arguments, scope)
        elif step.skill:
            move.call = _call(flow.call, step.skill, step.arguments, scope)
        elif step.agent:
            move.run = _delegate(flow.call, step, scope)
        else:
            confirmations.ask(move, step, scope)
    except expressions.ExpressionError as error:
        if next.what == "gather":
            _fail(move, "invalid_output", _("A round could not be gathered, because %s.") % error)
        else:
            _fail(move, "invalid_arguments", _("Its input could not be made, because %s.") % error)
    except Refused as refusal:
        _fail(move, refusal.code, refusal.message)
    insert(move)
    log(move)


def note_ending(move: Move) -> bool:
    """Copy the outcome of what an open move waits for, and tell whether it has one."""
    if move.call and move.call.is_settled:
        _from_call(move, move.call)
    elif move.run and move.run.has_ended:
        _from_run(move, move.run)
    elif move.approval and not move.approval.is_pending:
        spans.note_wait(move.flow.call, move.approval)
        try:
            move.state, move.data = Move.State.DONE, confirmations.answer_to(move)
        except Refused as refusal:
            _fail(move, refusal.code, refusal.message)
    elif move.is_a_wait and not move.due_at:
        move.state = Move.State.DONE
    else:
        return False
    update(move, "state", "data", "code", "message", "may_fall_back")
    hide_results(move)
    log(move)
    return True


def log(move: Move) -> None:
    made = {"made": move.call_id or move.run_id or move.approval_id}
    facts: dict[str, Any] = {"step": move.key, "state": move.state}
    facts |= {"code": move.code, "message": move.message}
    if move.due_at:
        facts["until"] = move.due_at.isoformat(timespec="seconds")
    if move.question and move.state == Move.State.DONE:
        facts["confirmed"] = {name: move.question[name] for name in ("summary", "preview")}
    trail = move.flow.call.trail.keeping_whole("confirmed")
    trail.record("call.step", actor=SYSTEM, **facts, **made)


def _templates_of(step: Step) -> list[Any]:
    """Apart, as each is filled in within limits of its own."""
    parts = [step.arguments, step.fallback and step.fallback.arguments]
    parts += [{"goal": step.agent.goal}] if step.agent else []
    parts += [{"summary": step.confirm.summary}, step.confirm.preview] if step.confirm else []
    return [it for it in parts if it]


def _gathered(workflow: Call, step: Step, scope: Scope) -> list[Any]:
    """A list adds its items, and null adds nothing."""
    assert step.repeat
    hide_derived(workflow, step.repeat.gather, scope, "gathered")
    value = scope.fields({"gather": step.repeat.gather}).get("gather", [])
    return value if isinstance(value, list) else [value]


def _begin_waiting(move: Move, step: Step) -> None:
    assert step.repeat
    assert step.repeat.wait
    if move.flow.call.is_live:
        move.due_at = timezone.now() + span(step.repeat.wait)
    else:
        move.state = Move.State.SKIPPED  # somebody waits for a try's page


def _call(workflow: Call, pinned: str, given: dict[str, Any], scope: Scope) -> Call:
    (name, pin), arguments = name_and_pin(pinned), _inputs(given, scope, [pinned])
    proposal = Proposal(
        skill=name,
        pin=pin,
        arguments=arguments,
        actor=workflow.agent.actor if workflow.agent else SYSTEM,
        agent=workflow.agent,
        entrance=Entrance.STEP,
        mode=Mode(workflow.mode),
        key=workflow.key,
        requester=workflow.requester,
        parent=workflow,
        run_id=workflow.run_id,
        words=workflow.words,
        logged_words=workflow.logged_words,
        conversation=partial(answers_of_agents, workflow, scope),
        mask=workflow.mask.following(arguments),
        is_queued=True,
    )
    step = gate.submit(proposal)
    if workflow.was_restored:
        doubt_step(step, actor=SYSTEM)
    return step


def _inputs(given: dict[str, Any], scope: Scope, skills: Iterable[str]) -> dict[str, Any]:
    called = filter(None, map(Members().get, skills if scope.edits else ()))
    return scope.fields(given, for_a_write=any(destination_of(it).is_write for it in called))


def _delegate(workflow: Call, step: Step, scope: Scope) -> Run:
    assert step.agent
    terms = step.agent
    goal = scope.text(terms.goal)
    if given := _inputs(step.arguments, scope, terms.skills):
        goal += f"\n\n{jsontext.dumps(given)}"
    edited = Call.objects.filter(pk__in=[it.id for edit in scope.edits.all for it in edit.by.calls])
    if edits := edits_of(changes_of(edited.select_related("version").order_by("created_at"))):
        goal += f"\n\n{edits}"
    brief = Brief(skills=list(terms.skills), returns=terms.returns, model=terms.model)
    return agent_steps.start(workflow, goal, brief)


def _from_call(move: Move, call: Call) -> None:
    if call.state == State.TRIED:
        # Later steps need something to read, so that a draft can be tried to its end.
        move.state, move.data = Move.State.DONE, blank_of(call.definition.returns or {}) or {}
    elif call.state == State.SUCCEEDED:
        move.state = Move.State.DONE
    else:
        _fail(move, call.code, (call.mask | call.strays).hide_text(call.message))
        move.may_fall_back &= not _may_have_changed([call])


def _from_run(move: Move, run: Run) -> None:
    if run.state == Run.State.SUCCEEDED:
        move.state, move.data = Move.State.DONE, data_in(run.output, Brief(**run.brief))
    elif run.state == Run.State.CANCELLED:
        _fail(move, "cancelled", _("It was cancelled."))
    else:
        stopped = next((it for it in reversed(move.calls) if it.code in NO_FALLBACK), None)
        _fail(move, stopped.code if stopped else "upstream_error", run.message)
        move.may_fall_back &= not _may_have_changed(move.calls)


def _may_have_changed(calls: Iterable[Call]) -> bool:
    """A write that a person found to be not done was still sent, and may yet be answered."""
    changes = changes_of(calls)
    return any(it.state != ChangeState.NOT_DONE or it.call.code == "not_done" for it in changes)


def _fail(move: Move, code: str, message: str) -> None:
    # It may end in a person's or a backend's words, and sentences of ours will follow it.
    stop = "." if message[-1:].isalnum() else ""
    move.state, move.code, move.message = Move.State.FAILED, code, jsontext.storable(message + stop)
    move.may_fall_back = code not in NO_FALLBACK


def hide_results(move: Move) -> None:
    """What a step found to be sensitive stays so in every later step, and in the output."""
    mask = Mask()
    for call in move.calls:
        mask |= call.mask.following([call.arguments, call.data])
    _hide(move.flow.call, mask, move.result)


def hide_derived(workflow: Call, templates: Any, scope: Scope, field: str = "") -> None:
    """So is what an expression makes of one, such as 1,200.50 from an amount."""
    for names in [scope.names, scope.followed] if scope.edits else [scope.names]:
        if mask := derived(workflow.mask, templates, names, field):
            _hide(workflow, mask)


def _hide(workflow: Call, mask: Mask, *data: object) -> None:
    workflow.hide(mask, *data)
    if (workflow.hidden, workflow.hidden_names) != workflow.stored_mask:
        workflow.save_mask()
