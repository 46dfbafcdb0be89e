"""Bringing a workflow to its end: its output, or stopping and undoing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.lifecycle import close, locked
from approvals.models import Approval
from audit.actors import SYSTEM
from skills import expressions
from skills.calls import companions, verdicts
from skills.calls.actions.filling import filled_fields
from skills.calls.cancelling import cancel_unsent
from skills.calls.changes import joined
from skills.calls.models import Call, Entrance, Review, State, locked_call
from skills.calls.outcomes import finish
from skills.calls.restoring import make_unknown
from skills.calls.verdicts import Verdict
from skills.runs import requests
from skills.workflows.hiding import hide_derived
from skills.workflows.models import Flow, Move
from skills.workflows.moving import log


def succeed(flow: Flow, names_for: Callable[[Any], expressions.Names]) -> None:
    skill = flow.call.definition
    assert skill.action.workflow
    output = {} if skill.action.workflow.output is None else skill.action.workflow.output
    hide_derived(flow.call, output, names := names_for(output), "data")
    try:
        data = (
            filled_fields(output, names)
            if isinstance(output, dict)
            else expressions.fill(output, names)
        )
    except expressions.ExpressionError as error:
        fail(flow, "invalid_output", _("Its output could not be made, because %s.") % error)
        return
    if problems := skill.output.problems(data):
        fail(
            flow,
            "invalid_output",
            _("Its output is not what it declares: %s.") % "; ".join(problems[:5]),
        )
    else:
        _finish(flow, _noting_pages(flow, verdicts.of_data(flow.call, data)))


def fail(flow: Flow, code: str, cause: str) -> None:
    """Only the cause is stored. Its result adds what stays done, which may change afterwards."""
    _finish(flow, verdicts.failure(code, cause))


def withdraw(move: Move) -> None:
    """Take back what a move has asked for, unless it is already on its way."""
    if move.approval_id and (approval := locked(move.approval_id)).is_pending:
        close(approval, Approval.State.CANCELLED, actor=SYSTEM)
    elif move.run:
        requests.halt(move.run, actor=SYSTEM)
    elif move.call:
        cancel_unsent(Call.objects.filter(pk=move.call_id), actor=SYSTEM)


def undo_next(flow: Flow, moves: Sequence[Move]) -> bool:
    """Start undoing the latest change that has not had its turn, if there is one."""
    tried = {move.key for move in moves}
    for call in reversed(list(_undoable_units(flow.call))):
        key = f"{call.id}/undo"
        if key not in tried and call.review != Review.UNDONE and companions.can_be_undone(call):
            step = next((it.step for it in moves if it.call_id == call.id), "")
            undoing = companions.undo_for_workflow(call)
            log(Move.objects.create(flow=flow, key=key, step=step, call=undoing))
            return True
    return False


def _noting_pages(flow: Flow, verdict: Verdict) -> Verdict:
    """A step that is repeated may have gone on to the last page, so its last round counts."""
    latest = dict(flow.moves.filter(call__isnull=False).values_list("step", "call__has_more"))
    if not (steps := [step for step, has_more in latest.items() if has_more]):
        return verdict
    note = _("The backend has more than these steps read, so this may be incomplete: %s.")
    notes = joined(verdict.usage_notes, note % ", ".join(steps))
    return replace(verdict, usage_notes=notes, has_more=True)


def _undoable_units(workflow: Call) -> Iterator[Call]:
    """Its finished writes in the order in which they ended. A workflow with an undo is one."""
    made = workflow.children.filter(entrance=Entrance.STEP, is_write=True).select_related("version")
    for call in made.filter(version__isnull=False).order_by("finished_at"):
        is_done = call.state == State.SUCCEEDED
        if call.is_workflow and not (is_done and call.definition.undo):
            yield from _undoable_units(call)
        elif is_done:
            yield call


def _finish(flow: Flow, verdict: Verdict) -> None:
    call = locked_call(flow.call_id)
    call.hide(flow.call.mask)
    started = flow.moves.values_list("created_at", flat=True).first() or call.created_at
    call.duration_ms = min(round((timezone.now() - started).total_seconds() * 1000), 2**31 - 1)
    if call.was_restored and verdict.state == State.FAILED:
        make_unknown(call, actor=SYSTEM)
    else:
        finish(call, verdict, actor=SYSTEM)
