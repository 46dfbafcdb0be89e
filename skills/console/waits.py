"""Whom a call waits for, and until when: its own approval, or those inside its workflow."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from accounts.models import Person
from approvals.cards import Card
from approvals.eligibility import objection, valid_votes, visible_to
from approvals.models import Approval
from approvals.votes import view
from skills.calls.models import UNDER_WAY, Call, Entrance, State


@dataclass(frozen=True)
class Wait:
    approval: Approval
    card: Card | None  # if the viewer is the one who must confirm
    is_inside: bool  # it is a step's, and not the call's own
    is_visible: bool
    may_decide: bool

    @property
    def whom(self) -> str:
        if self.approval.by_requester:
            names = ", ".join(map(str, self.approval.requesters.all()))
            return _("Waiting for %s to confirm.") % names
        if groups := self.approval.groups:
            return _("Waiting for a reviewer in %s.") % " / ".join(groups)
        return _("Waiting for any reviewer.")

    @property
    def votes(self) -> int:
        return len(valid_votes(self.approval))


def waits_of(call: Call, viewer: Person, *, with_cards: bool = False) -> list[Wait]:
    """Showing a card is logged, so ask for cards only in order to show them."""
    waits = []
    for approval in _awaited_by(call):
        may_decide = approval.is_pending and not objection(viewer, approval)
        confirms = with_cards and may_decide and approval.by_requester
        wait = Wait(
            approval,
            card=view(approval, person=viewer) if confirms else None,
            is_inside=approval.id != call.approval_id,
            is_visible=visible_to(viewer).filter(pk=approval.pk).exists(),
            may_decide=may_decide,
        )
        waits.append(wait)
    return waits


def _awaited_by(call: Call) -> Iterator[Approval]:
    if call.state == State.WAITING and call.approval:
        yield call.approval
    elif call.state == State.RUNNING and call.is_workflow:
        pending = Approval.objects.filter(state=Approval.State.PENDING)
        yield from pending.filter(move__flow=call.id).order_by("created_at")
        steps = call.children.filter(entrance=Entrance.STEP, state__in=UNDER_WAY)
        for step in steps.select_related("approval").order_by("created_at"):
            yield from _awaited_by(step)
