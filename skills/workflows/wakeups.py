"""Waking a workflow when something that it waits for has changed, and finding those not woken."""

from django.db.models import Case, Count, F, Q, QuerySet, Value, When
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from approvals.models import Approval
from countersign.sql import execute
from countersign.sweeps import each_unlocked
from countersign.workers import wake
from skills.calls.models import UNSETTLED, Call, State
from skills.runs.models import ENDED, Run
from skills.workflows.models import Flow, Move

WAITING_ON = "SELECT flow_id FROM workflows_move WHERE call_id = $1 AND state = 'open'"
# What `engine.waiting_of` says of one move, as a query. The graver comes first.
WAITING_FOR = {
    "outcome_unknown": Q(call__state=State.UNKNOWN)
    | Q(call__state=State.RUNNING, call__code="outcome_unknown")
    | Q(run__state=Run.State.NEEDS_ATTENTION),
    "awaiting_approval": Q(call__state=State.WAITING)
    | Q(call__state=State.RUNNING, call__code="awaiting_approval")
    | Q(run__state=Run.State.WAITING_APPROVAL)
    | Q(approval__isnull=False),
}


def wake_flow(call_id: str) -> None:
    wake("skills.workflows.tasks.advance_flow", call_id)


def wake_for_call(call: Call) -> None:
    if call.parent_id:
        for (flow_id,) in execute(WAITING_ON, call.id):
            wake_flow(flow_id)


def wake_for_run(run: Run) -> None:
    if run.parent_id:
        wake_flow(run.parent_id)


def end_due_waits() -> None:
    each_unlocked(Move.objects.filter(due_at__lte=timezone.now()).order_by("due_at"), end_wait)


def end_wait(move_id: int | str) -> None:
    wait = Move.objects.filter(pk=move_id)
    if wait.exclude(due_at=None).update(due_at=None):
        wake_flow(wait.values_list("flow", flat=True).get())


def sweep() -> None:
    for flow_id in overlooked():
        wake_flow(flow_id)


def overlooked() -> set[str]:
    """The workflows that have not yet taken in some change, as when its message was lost."""
    due = Flow.objects.filter(is_due=True).values_list("pk", flat=True)
    return {*due, *_with_an_ended_move(), *_naming_the_wrong_wait()}


def _with_an_ended_move() -> QuerySet[Move, str]:
    has_ended = (
        (Q(call__isnull=False) & ~Q(call__state__in=UNSETTLED))
        | Q(run__state__in=ENDED)
        | Q(key__endswith="/wait", due_at=None)
        | (Q(approval__isnull=False) & ~Q(approval__state=Approval.State.PENDING))
    )
    return Move.objects.filter(has_ended, state=Move.State.OPEN).values_list("flow", flat=True)


def _naming_the_wrong_wait() -> QuerySet[Move, str]:
    """One may say that it awaits approval, while its step's outcome has become unknown."""
    waits = [
        When(GreaterThan(Count("pk", filter=moves), 0), then=Value(code))
        for code, moves in WAITING_FOR.items()
    ]
    flows = Move.objects.filter(state=Move.State.OPEN).order_by().values("flow", "flow__call__code")
    stale = flows.annotate(code_now=Case(*waits, default=Value("")))
    return stale.exclude(code_now=F("flow__call__code")).values_list("flow", flat=True)
