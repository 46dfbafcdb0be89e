"""Standing approvals: their list, each one's page, revoking, and their spot checks."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import formats, timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, reporting_refusals, viewer
from accounts.lists import page_of
from accounts.models import Person
from accounts.roles import Role
from approvals.cards import Tone
from approvals.votes import LONGEST_COMMENT
from audit.masking import MASK
from countersign.errors import Refused
from countersign.jsontext import Number
from countersign.messages import in_english, retold
from skills.calls import access
from skills.calls.cards import answer_rows, card_of, outcome_of
from skills.calls.descriptions import shown
from skills.calls.models import Call, SpotCheck
from skills.calls.standing import spot_checks
from skills.calls.standing.status import READERS, State, Status, may_see, status_of, visible_to
from skills.catalog.conditions.sentences import Sentences, window
from skills.catalog.models import StandingApproval
from skills.catalog.releases.standing import may_revoke, revoke_as
from skills.console.lists import with_outcomes

LATEST = 10
TONES: dict[State, Tone] = {
    State.IN_FORCE: "good",
    State.ENDED: "plain",
    State.NOT_LIVE: "plain",
    State.REVOKED: "bad",
}
NEXT_STEPS = {
    State.USED_UP: gettext_lazy(
        "People are asked until earlier calls leave its window. An author can raise the cap, "
        "which takes a review."
    ),
    State.NOT_COUNTED: gettext_lazy("People are asked until those calls leave its window."),
    State.GIVER_NOT_ELIGIBLE: gettext_lazy(
        "People are asked meanwhile. Reviewers give it anew by approving the skill's next "
        "publish request."
    ),
    State.ENDED: gettext_lazy(
        "People are asked meanwhile. To renew it, an author publishes a later last day, "
        "which takes a review."
    ),
    State.NOT_LIVE: gettext_lazy("It covers nothing until a version that has it goes live."),
    State.REVOKED: gettext_lazy(
        "People are asked meanwhile. To revive it, an author publishes changed terms, "
        "which takes a review."
    ),
}


@dataclass(frozen=True)
class Line:
    """A standing approval in a list."""

    status: Status

    @property
    def tone(self) -> Tone:
        return "warn" if self.status.warnings else TONES.get(self.status.state, "warn")

    @property
    def said(self) -> list[str]:
        status = self.status
        reason = [] if status.state == State.IN_FORCE else [status.reason]
        return [*reason, *status.warnings.values()]


@dataclass(frozen=True)
class Gauge:
    label: str
    used: Number | None  # None if it is sensitive
    cap: Number

    @property
    def figures(self) -> dict[str, str]:
        return {"used": MASK if self.used is None else shown(self.used), "cap": shown(self.cap)}

    @property
    def width(self) -> str:
        return f"{min(Decimal(self.used or 0) / Decimal(self.cap), 1):.1%}"


class RevocationForm(forms.Form):
    reason = forms.CharField(
        label=gettext_lazy("Why? You may leave this empty."),
        required=False,
        max_length=LONGEST_COMMENT,
        widget=forms.Textarea({"rows": 2}),
    )


class SpotCheckForm(forms.Form):
    verdict = forms.ChoiceField(choices=SpotCheck.Verdict.choices)
    comment = forms.CharField(
        label=gettext_lazy("What did you find?"),
        required=False,
        max_length=LONGEST_COMMENT,
        widget=forms.Textarea({"rows": 2}),
    )
    revoke = forms.BooleanField(required=False)

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        if typed.get("verdict") == SpotCheck.Verdict.WRONG and typed.get("comment") == "":
            self.add_error("comment", _("Say what is wrong with it."))
        return typed


@page(Role.REVIEWER, *READERS)
def listing(request: HttpRequest) -> HttpResponse:
    statuses = sorted(visible_to(viewer(request)), key=lambda it: it.has_lapsed)
    return render_page(
        request, "standing/list.html", title=_("Standing approvals"), lines=[*map(Line, statuses)]
    )


@page(Role.REVIEWER, *READERS)
def detail(request: HttpRequest, id: str) -> HttpResponse:
    return _detail(request, _visible(request, id), RevocationForm())


@page(Role.REVIEWER, Role.ADMIN)
@require_POST
def revoke(request: HttpRequest, id: str) -> HttpResponse:
    row, form = _visible(request, id), RevocationForm(request.POST)
    if not form.is_valid():
        return _detail(request, row, form)
    _revoke(request, row, form.cleaned_data["reason"])
    return redirect("standing", row.id)


@page(Role.REVIEWER)
def waiting_checks(request: HttpRequest) -> HttpResponse:
    shown = page_of(request, _in_order(spot_checks.waiting_for(viewer(request))))
    return render_page(request, "standing/spot_checks.html", title=_("Spot checks"), shown=shown)


@page()
def spot_check(request: HttpRequest, id: str) -> HttpResponse:
    person, form, problem = viewer(request), SpotCheckForm(posted(request)), ""
    call = get_object_or_404(access.visible_to(person), pk=id)
    check = get_object_or_404(_checks_seen_by(person), call=call)
    if form.is_valid():
        try:
            return _mark(request, check, **form.cleaned_data)
        except Refused as refusal:
            problem = retold(refusal.message)
            check.refresh_from_db()
    status = status_of(check.standing)
    return render_page(
        request,
        "standing/spot_check.html",
        title=_("Spot check"),
        status=409 if problem else 200,
        check=check,
        call=call,
        card=None if call.is_erased else card_of(call, person),
        outcome=outcome_of(call),
        answer=answer_rows(call) if call.data else [],
        may_mark=spot_checks.waiting_for(person).filter(pk=id).exists(),
        may_revoke=may_revoke(person, status.row.skill) and not status.given.is_revoked,
        form=form,
        problem=problem,
    )


def _mark(
    request: HttpRequest, check: SpotCheck, verdict: str, comment: str, revoke: bool
) -> HttpResponse:
    """Revoke first, so that it happens even if a colleague has just checked the call."""
    person, call = viewer(request), check.call
    if revoke:
        _revoke(request, check.standing, spot_checks.reason_to_revoke(check))
    spot_checks.mark(call, verdict, comment=comment, person=person)
    said = _("Marked as wrong: %s") if verdict == check.Verdict.WRONG else _("Marked as fine: %s")
    messages.success(request, said % retold(str(call)))
    if verdict == check.Verdict.WRONG:
        return redirect(call)  # where it can be undone
    following = _in_order(spot_checks.waiting_for(person)).first()
    return redirect(following or "spot_checks")


def _revoke(request: HttpRequest, row: StandingApproval, reason: str) -> None:
    with reporting_refusals(request):
        with in_english():
            revoke_as(viewer(request), row, reason=reason)
        messages.success(request, _("The standing approval %s is revoked.") % row.name)


def _visible(request: HttpRequest, id: str) -> StandingApproval:
    row = get_object_or_404(StandingApproval.objects.select_related("skill__live"), pk=id)
    if not may_see(viewer(request), row.skill):
        raise Http404
    return row


def _detail(request: HttpRequest, row: StandingApproval, form: RevocationForm) -> HttpResponse:
    person, status = viewer(request), status_of(row)
    terms, words = status.terms, Sentences(status.version.definition)
    gauges = [Gauge(_("Calls"), status.use.calls, terms.calls)]
    if terms.sum:
        gauges.append(Gauge(words.value_label(terms.sum.of), status.amount, terms.sum.at_most))
    covered = access.visible_to(person).filter(standing=row).order_by("-created_at")
    checks = _checks_seen_by(person).filter(standing=row).select_related("call__version", "person")
    verdicts = {"waiting": "", **{it: it for it in SpotCheck.Verdict.values}}
    return render_page(
        request,
        "standing/detail.html",
        title=_("Standing approval"),
        line=Line(status),
        skill=status.version.definition,
        sentence=words.standing(terms),
        window=window(terms.per),
        gauges=gauges,
        next_step=_next_step(status),
        may_revoke=may_revoke(person, row.skill) and not status.given.is_revoked,
        form=form,
        sees_calls=person.has_role(Role.AUDITOR, Role.REVIEWER),
        calls=with_outcomes(covered[:LATEST]),
        checks=checks.order_by("-created_at")[:LATEST],
        tally=SpotCheck.objects.filter(standing=row).aggregate(
            **{name: Count("pk", filter=Q(verdict=it)) for name, it in verdicts.items()}
        ),
    )


def _next_step(status: Status) -> str:
    if status.state == State.SUSPENDED:
        until = formats.date_format(timezone.localtime(status.suspended_until), "Y-m-d H:i T")
        return _("People are asked until %s, and then it applies again by itself.") % until
    if status.state == State.IN_FORCE and status.warnings:
        return _(
            "Once it runs out, people are asked again. An author can publish wider terms, "
            "which takes a review."
        )
    return str(NEXT_STEPS.get(status.state, ""))


def _checks_seen_by(person: Person) -> QuerySet[SpotCheck]:
    """A requester is not shown which of their calls are looked at."""
    is_auditor = person.has_role(Role.AUDITOR)
    return SpotCheck.objects.all() if is_auditor else spot_checks.markable_by(person)


def check_of(call: Call, person: Person) -> SpotCheck | None:
    return _checks_seen_by(person).filter(call=call).first() if call.standing_id else None


def _in_order(checks: QuerySet[SpotCheck]) -> QuerySet[SpotCheck]:
    related = ("standing", "call__version", "call__requester", "call__agent")
    return checks.select_related(*related).order_by("created_at")
