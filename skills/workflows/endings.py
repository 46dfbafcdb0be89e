"""Bringing a workflow to its end: its output, or stopping and undoing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any

from django.utils import timezone

from approvals.lifecycle import close, locked
from approvals.models import Approval
from audit.actors import SYSTEM
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills import expressions
from skills.calls import companions, verdicts
from skills.calls.cancellations import cancel_unsent
from skills.calls.changes import ChangeState, changes_inside, state_of
from skills.calls.models import Call, Entrance, State, locked_call, workflows_around
from skills.calls.outcomes import finish
from skills.calls.restores import make_unknown
from skills.calls.sent import usage_notes_of
from skills.calls.verdicts import Verdict
from skills.runs import requests
from skills.workflows.edits import Scope
from skills.workflows.models import Flow, Move
from skills.workflows.moves import hide_derived, log
from skills.workflows.wakeups import end_wait


def succeed(flow: Flow, scope: Scope) -> None:
    """Every step has ended. Once one has written, a flaw in the output is no failure."""
    data, flaw = _output_of(flow.call, scope)
    if flaw and not any(it.may_stand for it in changes_inside(flow.call)):
        fail(flow, "invalid_output", flaw)
        return
    message = flaw and joined(_("Its steps were carried out, but its output is incomplete."), flaw)
    notes = "" if flaw else usage_notes_of(flow.call, data)
    verdict = Verdict(State.SUCCEEDED, "ok", message, data, usage_notes=notes)
    _finish(flow, _noting_pages(flow, verdict))


def failed_undos(moves: Iterable[Move]) -> str:
    failed = (it for it in moves if it.is_undoing and it.state == Move.State.FAILED)
    said = _("Undoing “%(change)s” failed: %(why)s")
    return joined(
        *(said % {"change": it.call.parent, "why": it.message} for it in failed if it.call)
    )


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
    elif move.is_a_wait:
        end_wait(move.pk)


def undo_next(flow: Flow, moves: dict[str, Move]) -> bool:
    """Start undoing the latest change that has not had its turn, if there is one.

    It goes on from the one before. Then it looks at all again, as a late answer may have added one.
    """
    last = next(reversed(moves.values()), None)
    undone = last.call.parent if last and last.is_undoing and last.call else None
    around = [undone, *workflows_around(undone)] if undone else []
    reached = {it.parent_id: it.finished_at for it in around if it.parent_id and it.finished_at}
    for call in chain(_undoable_units(flow.call, reached), _undoable_units(flow.call, {})):
        key = f"{call.id}/undo"
        if (
            key not in moves
            and companions.has_an_undo(call)
            and state_of(call) != ChangeState.UNDONE
        ):
            step = flow.moves.filter(call=call).values_list("step", flat=True).first() or ""
            undoing = companions.undo_for_workflow(call)
            log(Move.objects.create(flow=flow, key=key, step=step, call=undoing))
            return True
    return False


def _output_of(workflow: Call, scope: Scope) -> tuple[Any, str]:
    """As much of it as can be worked out, and what is wrong with the rest."""
    skill = workflow.definition
    assert skill.action.workflow
    output = {} if skill.action.workflow.output is None else skill.action.workflow.output
    hide_derived(workflow, output, scope, "data")
    data: Any = {}
    flaws = []
    with expressions.together(scope.names):
        for name, template in output.items() if isinstance(output, dict) else [(None, output)]:
            try:
                if name is None:
                    data = expressions.fill(template, scope.names_for(template))
                else:
                    data |= scope.fields({name: template})
            except expressions.ExpressionError as error:
                flaws.append(_("Its output could not be made, because %s.") % error)
            except Refused as refusal:
                flaws.append(refusal.message)
    if not flaws and (problems := skill.output.problems(data)):
        return {}, _("Its output is not what it declares: %s.") % _("; ").join(problems[:5])
    return data, joined(*dict.fromkeys(flaws))


def _noting_pages(flow: Flow, verdict: Verdict) -> Verdict:
    """A step that is repeated may have gone on to the last page, so its last round counts."""
    latest = dict(flow.moves.filter(call__isnull=False).values_list("step", "call__has_more"))
    if not (steps := [step for step, has_more in latest.items() if has_more]):
        return verdict
    note = _("The backend has more than these steps read, so this may be incomplete: %s.")
    notes = joined(verdict.usage_notes, note % ", ".join(steps))
    return replace(verdict, usage_notes=notes, has_more=True)


def _undoable_units(workflow: Call, reached: dict[str, datetime]) -> Iterator[Call]:
    """Its finished writes, from the one that ended last. A workflow with an undo is one.

    If a person has undone some of its steps, its own undo would take those back twice.
    `reached` says where to begin in each workflow whose steps are being undone.
    """
    made = workflow.children.filter(entrance=Entrance.STEP, is_write=True, version__isnull=False)
    if workflow.id in reached:
        made = made.filter(finished_at__lte=reached[workflow.id])
    for id in made.order_by("-finished_at").values_list("pk", flat=True):
        call = workflow.children.select_related("version").get(pk=id)
        is_done = call.state == State.SUCCEEDED
        may_be_one = is_done and call.definition.undo and call.id not in reached
        if call.is_workflow and not (may_be_one and state_of(call) == ChangeState.DONE):
            yield from _undoable_units(call, reached)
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
    flow.call = call
