"""One approval: its card, the decision, and an edit."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.console import page, posted, render_page, viewer
from accounts.models import Person
from approvals.eligibility import is_short_of_voters, objection, visible_to, voters_of, waiting_for
from approvals.handlers import handler_of
from approvals.history import history_of
from approvals.models import Approval, Vote
from approvals.pages.forms import DecisionForm, EditReasonForm, Filters
from approvals.pages.queue import lines
from approvals.unseen import mark_seen
from approvals.votes import Ballot, decide, view
from countersign.errors import Refused
from countersign.messages import retold


@page()
def card(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    mark_seen(person, approval=id)
    approval = get_object_or_404(visible_to(person), pk=id)
    form, problem = DecisionForm(posted(request)), ""
    if form.is_valid():
        try:
            return _decide(request, approval, **form.cleaned_data)
        except Refused as refusal:
            problem = retold(refusal.message)
            approval = Approval.objects.get(pk=id)
    following = _next_after(approval, request)
    return render_page(
        request,
        "approvals/card.html",
        title=_("Approval"),
        status=409 if problem else 200,
        approval=approval,
        card=view(approval, person=person),
        line=lines([approval], person)[0],
        history=history_of(approval),
        objection=objection(person, approval),
        is_short_of_voters=_is_short_even_with(person, approval),
        can_edit=handler_of(approval).can_edit,
        form=form,
        problem=problem,
        filters=Filters(request.GET),
        following=following,
        left=Filters(request.GET).narrow(waiting_for(person)).count(),
    )


@page()
def edit(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    approval = get_object_or_404(visible_to(person), pk=id)
    is_open = approval.is_pending and not objection(person, approval)
    if not (handler_of(approval).can_edit and (is_open or request.method == "POST")):
        return redirect(approval)
    form = handler_of(approval).edit_form(approval, posted(request))
    reason = EditReasonForm(posted(request))
    is_stale = not is_open or request.POST.get("digest", approval.digest) != approval.digest
    if form.is_valid() and reason.is_valid():
        comment = reason.cleaned_data["comment"]
        try:
            return _decide(request, approval, Vote.Decision.APPROVE, comment, form.cleaned_data)
        except Refused as refusal:
            approval = Approval.objects.get(pk=id)
            if _is_made_already(approval, form.cleaned_data, request.POST.get("digest")):
                messages.info(
                    request, _("It has these values already: %s") % retold(approval.summary)
                )
                return redirect(approval)
            is_stale |= refusal.code in ("closed", "stale_digest")
            form.add_error(None, retold(refusal.message))
    return render_page(
        request,
        "approvals/edit.html",
        title=_("Edit before approving"),
        status=409 if is_stale else 200,
        approval=approval,
        card=view(approval, person=person),
        line=lines([approval], person)[0],
        is_stale=is_stale,
        form=form,
        reason=reason,
        # A form that comes back with errors keeps the digest that it was opened with.
        digest=request.POST.get("digest", approval.digest),
        filters=Filters(request.GET),
    )


def _is_short_even_with(person: Person, approval: Approval) -> bool:
    """Someone who is away, and has opened the card, is here to vote after all."""
    if not is_short_of_voters(approval):
        return False
    voters = voters_of(approval)
    return voters.available + any(it.person_id == person.id for it in voters.away) < approval.quorum


def _is_made_already(approval: Approval, typed: dict[str, Any], digest: str | None) -> bool:
    """Whether this edit has already been applied, as after a double click."""
    now = handler_of(approval).details(approval)["arguments"]
    return digest != approval.digest and all(now.get(name) == it for name, it in typed.items())


def _decide(
    request: HttpRequest,
    approval: Approval,
    decision: str,
    comment: str = "",
    arguments: Any = None,
) -> HttpResponse:
    """Cast the vote, say what it did, and open the next item."""
    person, filters = viewer(request), Filters(request.GET)
    ballot = Ballot(decision, request.POST.get("digest", ""), "card", comment, arguments)
    approval = decide(approval.id, ballot, person=person)
    if approval.state == Approval.State.APPROVED:
        said = _("Approved: %s")
    elif approval.state == Approval.State.REJECTED:
        said = _("Rejected: %s")
    elif approval.votes.filter(person=person, dropped=False).exists():
        said = _("Your vote is in, and it needs another: %s")
    elif is_short_of_voters(approval):
        said = _("Edited, but now too few other people may approve it: %s")
    else:
        said = _("Edited, and now it needs a new approval: %s")
    messages.success(request, said % retold(approval.summary))
    following = _next_after(approval, request)
    return redirect(
        (following.get_absolute_url() if following else reverse("approvals")) + filters.query_string
    )


def _next_after(approval: Approval, request: HttpRequest) -> Approval | None:
    """The next approval that waits for the viewer, wrapping round to any that they skipped."""
    mine = Filters(request.GET).narrow(waiting_for(viewer(request))).exclude(pk=approval.pk)
    mine = mine.order_by("created_at")
    return mine.filter(created_at__gt=approval.created_at).first() or mine.first()
