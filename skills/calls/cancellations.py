"""Stopping calls that have not been sent."""

from django.db import transaction
from django.db.models import Q, QuerySet

from approvals.lifecycle import close, locked
from approvals.models import Approval
from audit.actors import SYSTEM, Actor
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english, joined
from skills.calls.access import logging_refusals
from skills.calls.actions.workflow import engine
from skills.calls.models import Call, State, locked_call, stored_call
from skills.calls.outcomes import finish
from skills.calls.verdicts import failure


def lock_unsent(calls: QuerySet[Call]) -> list[tuple[Approval | None, Call]]:
    """Hold the calls that wait for an approval or a worker, in the order that deciding does."""
    unsent = calls.filter(Q(state=State.WAITING) | Q(state=State.QUEUED, lease=0)).order_by("pk")
    ids = list(unsent.values_list("approval_id", "pk"))
    approvals = [locked(approval_id) if approval_id else None for approval_id, _call_id in ids]
    held = zip(approvals, [locked_call(call_id) for _id, call_id in ids], strict=True)
    # One that a standing approval covered may have gone to people in the meantime.
    return [
        (it or (locked(call.approval_id) if call.approval_id else None), call) for it, call in held
    ]


def cancel_unsent(calls: QuerySet[Call], *, actor: Actor, reason: str = "") -> None:
    """A call that is on its way is left to end as it really does. A workflow takes no new step."""
    for approval, call in lock_unsent(calls):
        if approval and approval.is_pending:
            close(approval, Approval.State.CANCELLED, actor=actor, reason=reason)
        elif call.state == State.QUEUED and call.lease == 0:
            message = _("It was cancelled, so nothing was sent.")
            if call.postponements:
                message = _("It was cancelled while it waited for its backend. Nothing was done.")
            finish(call, failure("cancelled", joined(message, reason)), actor=actor)
    for call in calls.filter(state=State.RUNNING):
        if call.is_workflow:
            engine().stop(call, actor=actor)


@in_english()
@transaction.atomic
def cancel_stranded(call_id: str) -> None:
    """For a call whose key has ended. Its agent is asking afresh, and needs no result of it."""
    cancel_unsent(call := Call.objects.filter(pk=call_id), actor=SYSTEM)
    call.filter(state=State.FAILED).update(uncollected="")


@in_english()
def cancel_own(call: Call, *, actor: Actor) -> Call:
    """For the agent that made the call. Returns it as it then stands."""
    with logging_refusals(call, "cancel", actor=actor), transaction.atomic():
        if not call.is_from_outside:
            raise Refused("conflict", _("Only a call made over REST or MCP can be cancelled so."))
        cancel_unsent(Call.objects.filter(pk=call.id), actor=actor)
    return stored_call(call.id)
