"""The page of what to build next."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.console import page, render_page
from accounts.models import Role
from skills.console.oversight.periods import Period
from skills.evals.wishes import MOST_REQUESTS, wishes_since

SHOWN = 50


@page(Role.ADMIN)
def wishes(request: HttpRequest) -> HttpResponse:
    period = Period.asked_for(request, usual=30)
    found = wishes_since(period.start)
    return render_page(
        request,
        "evals/wishes.html",
        title=_("What to build next"),
        period=period,
        wishes=found[:SHOWN],
        more=len(found[SHOWN:]),
        is_capped=sum(len(it.requests) for it in found) == MOST_REQUESTS,
        most=MOST_REQUESTS,
    )
