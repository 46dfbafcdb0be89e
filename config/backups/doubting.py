"""What was open in a backup may have been sent since, so none of it is sent without a person."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.lifecycle import close, locked
from approvals.models import Approval
from audit.actors import Actor
from skills.calls.models import Call, Entrance, State, locked_call
from skills.calls.restoring import ask_afresh, make_unknown
from skills.runs.restoring import mark_open_runs


@dataclass(frozen=True)
class Doubted:
    unknown: int = 0
    approvals: int = 0
    runs: int = 0


def doubt_open_work(*, actor: Actor) -> Doubted:
    writes = Call.objects.filter(is_write=True)
    waiting, unknown = (writes.filter(state=it) for it in (State.WAITING, State.UNKNOWN))
    unknown_before = unknown.count()
    writes.exclude(state__in=[State.REFUSED, State.FAILED, State.TRIED]).update(was_restored=True)
    for approval_id in waiting.values_list("approval_id", flat=True):
        ask_afresh(str(approval_id), actor=actor)
    # This takes in workflows that write, which stops them without undoing anything.
    in_hand = [it.id for it in writes.filter(state__in=[State.QUEUED, State.RUNNING])]
    for call_id in in_hand:
        make_unknown(locked_call(call_id), actor=actor)
    pending = Approval.objects.filter(state=Approval.State.PENDING)
    _withdraw(pending.filter(call__parent__in=in_hand, call__entrance=Entrance.STEP), actor)
    _withdraw(pending.filter(move__flow__in=in_hand), actor)
    return Doubted(unknown.count() - unknown_before, waiting.count(), mark_open_runs())


def _withdraw(approvals: QuerySet[Approval], actor: Actor) -> None:
    reason = _("Its workflow was restored from a backup, and may have gone further before.")
    for approval_id in approvals.values_list("pk", flat=True):
        close(locked(approval_id), Approval.State.CANCELLED, actor=actor, reason=reason)
