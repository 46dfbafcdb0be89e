"""Taking a workflow forward, one move to a transaction.

The engine holds no lease and sends nothing. A move and its call are stored together, and workers
send each call as they would any other. So parallel steps overlap, and a kill repeats none.
"""

import time
from collections.abc import Collection
from functools import partial
from itertools import chain

from django.db import transaction

from approvals.models import Approval
from audit.actors import Actor
from countersign import traces
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.pools import aside
from countersign.sql import Select, execute
from skills.calls.actions.workflow import Sent
from skills.calls.descriptions import summary_of
from skills.calls.dispatch import send_queued
from skills.calls.facts import reading_facts
from skills.calls.models import UNSETTLED, Call, Entrance, State, locked_call, stored_call
from skills.calls.outcomes import LISTENERS
from skills.catalog.workflows.members import Members
from skills.runs import loop
from skills.runs.models import Run
from skills.workflows import endings, needs, position
from skills.workflows.models import Flow, Move
from skills.workflows.moves import make, note_ending
from skills.workflows.position import Progress, Walk, moves_of, walk_of
from skills.workflows.wakeups import wake_flow

MOST_MOVES = 1000
SET_DUE = "UPDATE workflows_flow SET is_due = true WHERE call_id = $1"
# Unless somebody has stopped it since it was read.
CLEAR_DUE = "UPDATE workflows_flow SET is_due = false WHERE call_id = $1 AND stopped_by = $2"

_flow_of = Select(Flow, "WHERE call_id = $1")


def begin(call: Call) -> None:
    Flow.objects.create(call=call)
    wake_flow(call.id)


def stop(call: Call, *, actor: Actor) -> None:
    running = Flow.objects.filter(call=call, call__state=State.RUNNING, stopped_by="")
    if running.update(stopped_by=actor.name, is_due=True):
        call.trail.record("call.stopping", actor=actor)
        wake_flow(call.id)


def awaited_approval(call: Call) -> str | None:
    steps = Call.objects.filter(parent=call.id, state__in=UNSETTLED).order_by("created_at")
    confirmations = Move.objects.filter(
        flow=call.id, state=Move.State.OPEN, approval__state=Approval.State.PENDING
    )
    found = chain(
        confirmations.values_list("approval", flat=True),
        (
            step.approval_id if step.state == State.WAITING else awaited_approval(step)
            for step in steps
            if step.waits_for == "awaiting_approval"
        ),
    )
    return next(filter(None, found), None)


def sent_by(call: Call) -> Sent:
    return walk_of(call, Progress(moves_of(call.flow))).edits.applied_to(call.arguments)


def fields_needed_from(step: Call) -> set[str]:
    return needs.fields_needed_from(step)


def follow(call: Call) -> Call:
    while True:
        advance(call.id)
        now: Call = Call.objects.get(pk=call.id)
        if now.is_settled:
            return now
        for id in call.children.filter(state=State.QUEUED).values_list("pk", flat=True):
            send_queued(id)
        for id in Run.objects.filter(parent=call, state=Run.State.QUEUED).values_list(
            "pk", flat=True
        ):
            loop.advance(id)
        with aside():
            time.sleep(0.02)  # a worker may have taken one first


def advance(call_id: str, *, reads_facts: bool = True) -> None:
    """Until it ends or must wait. If this dies on the way, the sweep finds it still due."""
    execute(SET_DUE, call_id)
    make_a_move = reading_facts(_make_a_move) if reads_facts else _make_a_move
    while make_a_move(call_id, set()):
        pass


@transaction.atomic
def _make_a_move(call_id: str, positions: set[int]) -> bool:
    """It is run again, with the same `positions`, once a step's facts have been read."""
    # Not a row lock: whatever ends a step then never waits for the workflow, nor it for them.
    lock(f"flow:{call_id}")
    [flow] = _flow_of(call_id)
    flow.call = stored_call(call_id)
    if flow.call.state == State.RUNNING:
        with position.progress_of(flow) as progress, traces.within(traces.load(flow.call.trace)):
            # If another worker moved it meanwhile, those facts are too old for the next step.
            positions.add(len(progress.moves))
            has_moved = len(positions) > 1 or _move(flow, progress)
        if has_moved:
            return True
    if flow.call.state != State.RUNNING:
        position.forget(call_id)
    execute(CLEAR_DUE, call_id, flow.stopped_by)
    return False


def _move(flow: Flow, progress: Progress) -> bool:
    """Whether anything was done."""
    open_moves = progress.open
    if any(map(note_ending, open_moves)):
        return True
    walk = walk_of(flow.call, progress)
    if walk.edits:
        _sum_up_anew(flow.call, walk.edits.applied_to(flow.call.arguments))
    if cause := _why_it_stops(flow, walk, progress.moves.values()):
        return _wind_down(flow, progress, *cause)
    if walk.next:
        make(flow, walk.next[0], walk.scope(walk.next[0].known))
    elif walk.end:
        endings.succeed(flow, walk.scope(walk.end))
    else:
        _say_what_it_waits_for(flow, open_moves)
    return bool(walk.next)


def _sum_up_anew(call: Call, sent: Sent) -> None:
    """Lists and searches read the stored summary, so it must say what was really sent."""
    if sent.arguments != call.arguments:
        call.hide(call.mask, sent.arguments)
        call.summary = summary_of(call, sent.arguments)
        call.save(update_fields=["summary"])
        call.save_mask()


def _why_it_stops(flow: Flow, walk: Walk, moves: Collection[Move]) -> tuple[str, str, bool] | None:
    """A code, a sentence, and whether to undo."""
    # A step that was withdrawn because another failed is not the cause.
    causes = sorted(walk.failures, key=lambda it: it.code == "cancelled")
    came_too_late = walk.end and not any(move.code == "cancelled" for move in moves)
    if flow.stopped_by and not (came_too_late or (causes and causes[0].code != "cancelled")):
        return "cancelled", _("%s stopped it.") % flow.stopped_by, False
    if causes:
        step = Members().label_of(causes[0].step, flow.call.definition)
        words = {"step": step, "why": causes[0].message}
        return causes[0].code, _("The step “%(step)s” failed: %(why)s") % words, causes[0].undoes
    if len(moves) >= MOST_MOVES and not walk.end:
        return "business_failure", _("It took %d steps without finishing.") % MOST_MOVES, False
    return None


def _wind_down(flow: Flow, progress: Progress, code: str, cause: str, undoes: bool) -> bool:
    open_moves = progress.open
    for move in open_moves:
        if not move.is_undoing:
            endings.withdraw(move)
    if open_moves:
        _say_what_it_waits_for(flow, open_moves)
        return False
    # An agent step that was cancelled may still have a call on its way.
    if late := flow.call.children.filter(entrance=Entrance.STEP, state__in=UNSETTLED).first():
        Move.objects.update_or_create(
            flow=flow, key=late.id, defaults={"call": late, "state": Move.State.OPEN}
        )
        return True
    if undoes and endings.undo_next(flow, progress.moves):
        return True
    endings.fail(flow, code, joined(cause, endings.failed_undos(progress.moves.values())))
    return False


def _say_what_it_waits_for(flow: Flow, open_moves: list[Move]) -> None:
    """So that its caller, and a run that waits for it, can tell work from waiting."""
    assert flow.call.definition.action.workflow
    steps = {step.id: step for step in flow.call.definition.action.workflow.every_step}
    label_of = partial(Members().label_of, workflow=flow.call.definition)
    waits = {
        code: label_of(steps[move.step]) if move.step in steps else str(move.call)
        for move in open_moves
        if (code := waiting_of(move))
    }
    sentences = {
        "outcome_unknown": _("The outcome of the step “%s” is unknown. A reviewer must settle it."),
        "awaiting_approval": _("The step “%s” waits for a person."),
    }
    code = next((it for it in sentences if it in waits), "")
    message = sentences[code] % waits[code] if code else ""
    if not code and all(move.is_a_wait for move in open_moves) and open_moves:
        label = label_of(steps[open_moves[0].step])
        message = _("The step “%s” waits before its next round.") % label
    if (code, message) != (flow.call.code, flow.call.message):
        call = locked_call(flow.call_id)
        call.code, call.message = code, message
        call.save(update_fields=["code", "message"])
        for listener in LISTENERS:
            listener(call)


def waiting_of(move: Move) -> str:
    """Why an open move needs a person, as the code of a result. Empty while it just works."""
    if move.run:
        by_state = {"waiting_approval": "awaiting_approval", "needs_attention": "outcome_unknown"}
        return by_state.get(move.run.state, "")
    if move.call:
        return move.call.waits_for
    return "awaiting_approval" if move.approval_id else ""
