"""The page on which a run is looked over, masked, and shared with authors."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from accounts.console import page, posted_number, render_page, reporting_refusals, require, viewer
from skills.evals import sharing
from skills.runs.requests import visible_to


@page()
def share(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    run = get_object_or_404(visible_to(person), pk=id)
    require(sharing.may_share(run, person))
    if request.method == "POST":
        with reporting_refusals(request):
            if "stop" in request.POST:
                sharing.unshare(run, person=person)
                messages.success(request, _("It is no longer shared."))
            else:
                sharing.share(run, person=person, step=posted_number(request, "step"))
                messages.success(request, _("Shared. Authors can now make test cases of it."))
            return redirect(run)
    return render_page(
        request,
        "evals/share.html",
        title=_("Share with authors"),
        run=run,
        last_step=run.steps.count(),
        shares=sharing.shares_of(run) if sharing.is_at_rest(run) else [],
        is_shared=run.shares.exists(),
    )
