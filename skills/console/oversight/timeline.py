"""The whole story of one call, run or approval."""

from typing import Any

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.console import page, render_page
from accounts.models import Role
from audit.errors import Refused
from audit.models import Event
from audit.proof.errors import Altered
from audit.proof.tree import receipts
from audit.search import Query, search
from skills.calls.models import Call
from skills.console.audit.highlighting import Highlighter
from skills.console.audit.story import chapters_of
from skills.console.oversight.findings import finding_of
from skills.runs.models import Run

PAGE = 200
MOST_FINDINGS = 50


@page(Role.AUDITOR)
def timeline(request: HttpRequest, id: str) -> HttpResponse:
    try:
        found = search(
            Query(subject=id), limit=PAGE, after=request.GET.get("after"), oldest_first=True
        )
    except Refused:
        raise Http404 from None
    if not found.events:
        raise Http404
    run = Run.objects.filter(pk=id).first()
    about = Q(pk__in=run.steps.values("call")) if run else Q(pk=id) | Q(approval=id)
    calls = Call.objects.filter(about).select_related("agent", "requester", "version")
    return render_page(
        request,
        "oversight/timeline.html",
        title=_("Timeline"),
        id=id,
        run=run,
        findings=[finding_of(call) for call in calls.order_by("created_at")[:MOST_FINDINGS]],
        found=found,
        chapters=chapters_of(found.events, Highlighter([]), in_full=True),
        **_soundness(found.events),
    )


def _soundness(events: list[Event]) -> dict[str, Any]:
    """Whether these very events are the ones that were sealed."""
    try:
        sealed = receipts(events)
    except Altered as error:
        return {"problem": error.message}
    if altered := [receipt.event.id for receipt in sealed if not receipt.holds]:
        return {"problem": _("These events are not as they were sealed: %s.") % ", ".join(altered)}
    erased = sum(receipt.event.is_erased for receipt in sealed)
    return {"sealed": len(sealed) - erased, "erased": erased, "unsealed": len(events) - len(sealed)}
