"""The approvals that were decided, and what became of each."""

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.console import page, render_page, viewer
from accounts.lists import page_of
from approvals.eligibility import visible_to
from approvals.models import Approval
from approvals.pages.forms import Filters
from approvals.pages.queue import lines, topics_of
from skills.calls.changes import changes_inside, load_changes
from skills.calls.endings import LIVE_ENDINGS, Ending, ended
from skills.calls.models import Call, Entrance, State
from skills.calls.settlers import load_settlers

# A call that the gate refused was never put to anyone.
OUTCOMES = [(it.value, it.label) for it in LIVE_ENDINGS if it != Ending.REFUSED]
PART_DONE = "part_done"  # no ending of its own: a workflow may have stopped for any reason
OUTCOMES.append((PART_DONE, gettext_lazy("Part done")))
AT_ONCE = 200  # workflows in memory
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
        outcome, approvals = self.chosen.get("outcome"), super().narrow(approvals)
        if outcome == PART_DONE:
            return _part_done(approvals)
        return approvals.filter(_ended(Ending(outcome))) if outcome else approvals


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


def _part_done(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """Whether a change still stands is not stored, so each workflow that failed is asked."""
    approved = approvals.filter(state=Approval.State.APPROVED).order_by()
    writes = Call.objects.filter(parent=OuterRef("pk"), entrance=Entrance.STEP, is_write=True)
    failed = Call.objects.filter(Exists(writes), state=State.FAILED, flow__isnull=False)
    failed = failed.filter(Q(approval__in=approved) | Q(flow__moves__approval__in=approved))
    ids, found = list({*failed.values_list("pk", flat=True)}), []
    for at in range(0, len(ids), AT_ONCE):
        some = Call.objects.filter(pk__in=ids[at : at + AT_ONCE]).prefetch_related("version")
        load_changes(calls := list(some))
        found += [call.id for call in calls if any(it.may_stand for it in changes_inside(call))]
    return approvals.filter(
        Q(call__in=found) | Q(move__flow__in=found), state=Approval.State.APPROVED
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
