"""The pages about the library as a whole: overlaps, shared runs, and what to build next."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.console import page, posted_number, render_page, reporting_refusals, require, viewer
from accounts.lists import page_of
from accounts.roles import Role
from countersign.errors import Refused
from skills.catalog.models import Skill
from skills.console.oversight.periods import Period
from skills.evals import overlaps, shares
from skills.evals.models import OverlapReport
from skills.evals.wishes import MOST_REQUESTS, wishes_since
from skills.runs.requests import visible_to

PAIRS_PER_PAGE = 20

SHOWN = 50


@page(Role.AUTHOR, Role.ADMIN, Role.AUDITOR)
def report(request: HttpRequest) -> HttpResponse:
    is_open = request.GET.get("show") != "settled"
    may_refresh = viewer(request).has_role(Role.AUTHOR, Role.ADMIN)
    if request.method == "POST":
        require(may_refresh)
        overlaps.refresh()
        return redirect("overlaps")
    if not OverlapReport.objects.exists():
        overlaps.refresh()
    return render_page(
        request,
        "evals/overlaps.html",
        title=_("Overlaps"),
        report=OverlapReport.objects.first(),
        is_open=is_open,
        shown=page_of(request, overlaps.reported(is_open=is_open), PAIRS_PER_PAGE),
        may_refresh=may_refresh,
        may_edit=viewer(request).has_role(Role.AUTHOR),
    )


@page(Role.AUTHOR)
@require_POST
def settle(request: HttpRequest, first: str, second: str) -> HttpResponse:
    pair = [get_object_or_404(Skill, pk=it) for it in (first, second)]
    with reporting_refusals(request):
        messages.success(request, _handle_button(request, *pair))
    if (origin := request.POST.get("on")) in (first, second):
        return redirect(reverse("admin:catalog_skill_publish", args=[origin]))
    return redirect("overlaps")


def _handle_button(request: HttpRequest, first: Skill, second: Skill) -> str:
    author, pressed = viewer(request), request.POST.get("do")
    if pressed == "exclude":
        drafted = overlaps.draft_exclusions(first.name, second.name, author=author)
        if len(drafted) == 1:
            other = second if drafted == [first] else first
            said = _("The draft of %(own)s now points to %(other)s. Ask %(team)s to do the same.")
            return said % {"own": drafted[0], "other": other, "team": other.team}
        said = _("The drafts of %(first)s and %(second)s now point to each other. Publish both.")
        return said % {"first": first, "second": second}
    if pressed in ("dismiss", "reopen"):
        overlaps.set_dismissed(first.name, second.name, pressed == "dismiss", author=author)
        return _("Dismissed for good.") if pressed == "dismiss" else _("Reopened.")
    if pressed in ("retire_first", "retire_second"):
        retired, heir = (first, second) if pressed == "retire_first" else (second, first)
        cases = overlaps.merge(retired.name, into=heir.name, author=author)
        said = _("%(retired)s is retired. Its requests added to the cases of %(heir)s: %(cases)d.")
        return said % {"retired": retired, "heir": heir, "cases": cases}
    raise Refused("invalid", _("This page is incomplete. Open it again."))


@page()
def share(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    run = get_object_or_404(visible_to(person), pk=id)
    require(shares.may_share(run, person))
    if request.method == "POST":
        with reporting_refusals(request):
            if "stop" in request.POST:
                shares.unshare(run, person=person)
                messages.success(request, _("It is no longer shared."))
            else:
                shares.share(run, person=person, step=posted_number(request, "step"))
                messages.success(request, _("Shared. Authors can now make test cases of it."))
            return redirect(run)
    return render_page(
        request,
        "evals/share.html",
        title=_("Share with authors"),
        run=run,
        last_step=run.steps.count(),
        shares=shares.shares_of(run) if shares.is_at_rest(run) else [],
        is_shared=run.shares.exists(),
    )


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
