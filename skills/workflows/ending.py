"""Bringing a workflow to its end: its output, or stopping, undoing and saying what stays done."""

from collections.abc import Sequence

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.lifecycle import close, locked
from approvals.models import Approval
from audit.actors import SYSTEM
from skills import expressions
from skills.calls import companions, verdicts
from skills.calls.actions.filling import filled_fields
from skills.calls.cancelling import cancel_unsent
from skills.calls.models import Call, Review, locked_call
from skills.calls.outcomes import finish
from skills.calls.verdicts import Verdict
from skills.runs import requests
from skills.workflows.changes import writes_of
from skills.workflows.hiding import hide_derived
from skills.workflows.models import Flow, Move
from skills.workflows.moving import log


def succeed(flow: Flow, names: expressions.Names) -> None:
    skill = flow.call.definition
    assert skill.action.workflow
    output = {} if skill.action.workflow.output is None else skill.action.workflow.output
    hide_derived(flow.call, output, names)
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
        _finish(flow, verdicts.of_data(flow.call, data))


def fail(flow: Flow, code: str, cause: str) -> None:
    """Whoever reads "failed" must not take it that nothing happened."""
    writes = list(writes_of(flow.call))
    lists = {
        _("Undone: %s."): [it for it in writes if it.review == Review.UNDONE],
        _("These were done, and stay done: %s."): [
            it for it in writes if it.review != Review.UNDONE
        ],
    }
    said = [sentence % "; ".join(map(str, calls)) for sentence, calls in lists.items() if calls]
    _finish(flow, verdicts.failure(code, " ".join([cause, *(said or [_("Nothing was changed.")])])))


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
    for call in reversed(list(writes_of(flow.call))):
        key = f"{call.id}/undo"
        if key not in tried and call.review != Review.UNDONE and companions.can_be_undone(call):
            step = next((it.step for it in moves if it.call_id == call.id), "")
            undoing = companions.undo_for_workflow(call)
            log(Move.objects.create(flow=flow, key=key, step=step, call=undoing))
            return True
    return False


def _finish(flow: Flow, verdict: Verdict) -> None:
    call = locked_call(flow.call_id)
    call.hide(flow.call.mask)
    started = flow.moves.values_list("created_at", flat=True).first() or call.created_at
    call.duration_ms = min(round((timezone.now() - started).total_seconds() * 1000), 2**31 - 1)
    finish(call, verdict, actor=SYSTEM)
