"""The approvals that were decided, and what became of each."""

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.console import page, render_page, viewer
from accounts.lists import page_of
from approvals.eligibility import visible_to
from approvals.models import Approval
from approvals.pages.forms import Filters
from approvals.pages.queue import lines, topics_of
from skills.calls.changes import load_changes
from skills.calls.endings import LIVE_ENDINGS, Ending, ended
from skills.calls.models import Call, State
from skills.calls.settlers import load_settlers

# A call that the gate refused was never put to anyone.
OUTCOMES = [(it.value, it.label) for it in LIVE_ENDINGS if it != Ending.REFUSED]
# How an approval ended, where no call says more.
STATES = {
    Ending.SUCCEEDED: Approval.State.APPROVED,
    Ending.REJECTED: Approval.State.REJECTED,
    Ending.EXPIRED: Approval.State.EXPIRED,
    Ending.WITHDRAWN: Approval.State.CANCELLED,
}


class DecidedFilters(Filters):
    outcome = forms.ChoiceField(required=False, choices=OUTCOMES)

    def narrow(self, approvals: QuerySet[Approval]) -> QuerySet[Approval]:
        outcome = self.chosen.get("outcome")
        return super().narrow(approvals.filter(_ended(Ending(outcome))) if outcome else approvals)


@page(filters=(*DecidedFilters.base_fields, "page"))
def decided(request: HttpRequest) -> HttpResponse:
    person, filters = viewer(request), DecidedFilters(request.GET)
    closed = visible_to(person).exclude(state=Approval.State.PENDING)
    shown = page_of(request, filters.narrow(closed.order_by("-closed_at")))
    listed = lines(shown, person)
    calls = [it.approval.call for it in listed if it.approval.kind == "call"]
    calls += [it.approval.move.flow.call for it in listed if it.approval.kind == "confirmation"]
    load_changes(calls)
    load_settlers(calls)
    return render_page(
        request,
        "console/decided.html",
        title=_("Approvals"),
        search=filters,
        topics=topics_of(closed),
        outcomes=OUTCOMES,
        shown=shown,
        lines=listed,
    )


def _ended(ending: Ending) -> Q:
    """An approval ends as its call did, and a confirmation as its workflow did, if that failed."""
    own = Call.objects.filter(approval=OuterRef("pk"))
    failed = Call.objects.filter(flow__moves__approval=OuterRef("pk"), state=State.FAILED)
    confirmed = Q(kind="confirmation", state=Approval.State.APPROVED)
    found = Q(Exists(own.filter(ended(ending))))
    found |= confirmed & Q(Exists(failed.filter(ended(ending))))
    if ending in STATES:
        found |= Q(state=STATES[ending]) & ~Q(kind="call") & ~(confirmed & Q(Exists(failed)))
    return found
