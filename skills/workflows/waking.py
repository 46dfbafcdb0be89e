"""Waking a workflow when something that it waits for has changed, and finding those not woken."""

from django.db.models import Q

from approvals.models import Approval
from audit.waking import wake
from skills.calls.models import UNSETTLED, Call
from skills.runs.models import Run
from skills.runs.models.runs import ENDED
from skills.workflows.models import Flow, Move

BATCH = 500


def wake_flow(call_id: str) -> None:
    wake("skills.workflows.tasks.advance_flow", call_id)


def wake_for_call(call: Call) -> None:
    if call.parent_id:
        waiting = Move.objects.filter(call=call, state=Move.State.OPEN)
        for flow_id in waiting.values_list("flow", flat=True):
            wake_flow(flow_id)


def wake_for_run(run: Run) -> None:
    if run.parent_id:
        wake_flow(run.parent_id)


def sweep() -> None:
    has_ended = (
        (Q(call__isnull=False) & ~Q(call__state__in=UNSETTLED))
        | Q(run__state__in=ENDED)
        | (Q(approval__isnull=False) & ~Q(approval__state=Approval.State.PENDING))
    )
    moves = Move.objects.filter(has_ended, state=Move.State.OPEN).values_list("flow", flat=True)
    due = Flow.objects.filter(is_due=True).values_list("pk", flat=True)
    for flow_id in {*moves[:BATCH], *due[:BATCH]}:
        wake_flow(flow_id)
