"""Approved calls that went wrong. They stay on Today until their approvers have seen them."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from accounts.console import page, viewer
from accounts.models import Person
from approvals import unseen
from approvals.cards import Outcome
from approvals.models import Approval, UnseenOutcome, Vote
from countersign import jsontext
from skills.calls import access
from skills.calls.changes import changes_inside
from skills.calls.endings import Ending, ending_of
from skills.calls.models import Call, State, workflows_around
from skills.catalog.own_words import title_of
from skills.console.lists import with_outcomes

MOST_SHOWN = 20


@dataclass(frozen=True)
class Line:
    entry: UnseenOutcome
    summary: str
    outcome: Outcome


def note_outcome(call: Call) -> None:
    """Listens for outcomes. Each new one is news, even to those who saw the one before."""
    if call.not_done_after:  # it is or was unknown, the only outcome that is ever replaced
        unseen.withdraw(call.id)
    if call.state not in (State.FAILED, State.UNKNOWN) or not call.is_live:
        return
    # A workflow stands still while a step is unknown, so those who approved it hear of that step.
    calls = [call, *workflows_around(call)] if call.state == State.UNKNOWN else [call]
    own = [it.approval_id for it in calls if it.approval_id]
    workflows = [it.id for it in calls if it.is_workflow]
    if not (own or workflows) or _was_called_off(call):
        return
    confirmations = Approval.objects.filter(move__flow__in=workflows).values_list("pk", flat=True)
    votes = Vote.objects.filter(
        approval__in=[*own, *confirmations], approval__state=Approval.State.APPROVED
    )
    unseen.tell_approvers(votes, about=call.id, but=call.closed_by)


def _was_called_off(call: Call) -> bool:
    """Whether somebody chose to stop it, and nothing of it stands."""
    is_chosen = ending_of(call) in (Ending.REJECTED, Ending.WITHDRAWN)
    return is_chosen and not any(it.may_stand for it in changes_inside(call))


def lines_for(person: Person) -> list[Line]:
    """The oldest first. Of a call that the person may not open, only what they approved shows."""
    entries = unseen.unseen_by(person).select_related("approval").order_by("created_at")
    if not (shown := list(entries[:MOST_SHOWN])):
        return []
    about = Q(pk__in=[it.about for it in shown])
    visible = set(access.visible_to(person).filter(about).values_list("pk", flat=True))
    calls = with_outcomes(Call.objects.filter(about).select_related("version"))
    by_id = {call.id: (call, outcome) for call, outcome in calls}
    lines = []
    for entry in shown:
        call, outcome = by_id[entry.about]
        if call.id in visible:
            lines.append(Line(entry, call.summary or title_of(call.definition), outcome))
        else:
            bare = Outcome(outcome.label, outcome.tone, url=entry.approval.get_absolute_url())
            lines.append(Line(entry, entry.approval.summary, bare))
    return lines


@page()
@require_POST
def dismiss(request: HttpRequest) -> HttpResponse:
    """By their own ids, so that an outcome which came after the page was drawn is kept."""
    ids: Sequence[str] = jsontext.storable(request.POST.get("seen", "")).split()
    unseen.mark_seen(viewer(request), pk__in=ids[:MOST_SHOWN])
    return redirect("admin:index")
