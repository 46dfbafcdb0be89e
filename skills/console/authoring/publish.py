"""The publish page: what changes, its number, who depends on it, and who must agree."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from accounts.console import posted, reporting_refusals, require, viewer
from accounts.forms import EditForm, FormAdmin
from accounts.models import Person
from approvals.eligibility import is_short_of_voters
from approvals.models import Approval, Vote
from audit.actors import Actor
from countersign.messages import retold
from countersign.typed_numbers import PERCENT, WholeNumberField
from skills.calls.backtests.reports import report_on_draft
from skills.catalog.admin.forms import TextBox
from skills.catalog.drafts import pending_request
from skills.catalog.models import Skill, Version
from skills.catalog.releases import publish_requests
from skills.catalog.releases.changes import diff, in_words, safeguards_kept
from skills.catalog.releases.dependents import dependents_of
from skills.catalog.releases.numbers import Level, next_release
from skills.catalog.releases.publication import Plan, has_changes, publish_problems
from skills.catalog.releases.reviews import review_of_draft
from skills.console.authoring.history import Save, saves
from skills.console.evals.evaluation import evaluation_panel
from skills.evals.overlaps import overlaps_of_draft

LEVELS = {Level.PATCH: _("patch"), Level.MINOR: _("minor"), Level.MAJOR: _("major")}


class PublishForm(EditForm[Skill]):
    revision = forms.IntegerField()  # the draft that the publisher looked at
    note = TextBox(
        label=_("Change note"),
        required=True,
        max_length=2000,
        help_text=_("What changed and why. It goes into the skill's changelog."),
    )
    level = forms.TypedChoiceField(
        label=_("Version number"),
        coerce=int,
        required=False,
        help_text=_("You may raise it, for a change in behaviour that the contract cannot show."),
    )
    percent = WholeNumberField(
        units=PERCENT,
        label=_("Share of calls, in percent"),
        min_value=1,
        max_value=100,
        initial=100,
        required=False,
        help_text=_("Under 100, it runs on trial beside the live version until you promote it."),
    )

    result: Version | Approval

    def prepare(self) -> None:
        assert self.row
        if (least := next_release(self.row).level) is not None:
            numbers = {it: next_release(self.row, it).number for it in Level if it >= least}
            self.offer("level", [(it.value, f"{n} ({LEVELS[it]})") for it, n in numbers.items()])
        else:
            del self.fields["level"], self.fields["percent"]

    @property
    def missed(self) -> list[Save]:
        """After a refusal, the saves since the draft that the publisher looked at."""
        assert self.row
        looked_at = self.cleaned_data.get("revision") if self.errors else None
        return saves(self.row, after=looked_at, up_to=self.row.revision) if looked_at else []

    def save(self, actor: Actor) -> Skill:
        assert self.row
        typed = self.cleaned_data
        plan = Plan(typed["note"], Level(typed.get("level") or 0), typed.get("percent") or 100)
        author = Person.objects.get(pk=actor.id)
        self.result = publish_requests.publish(
            self.row.name, plan, author=author, revision=typed["revision"]
        )
        return self.row


def publish_page(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    skill = get_object_or_404(Skill, pk=id)
    form = PublishForm(posted(request), skill)
    if form.is_bound and form.submit(viewer(request).actor):
        if isinstance(form.result, Approval):
            return redirect(admin.url("publish", id))
        messages.success(request, _("Published %s.") % form.result)
        for note in form.result.notes:
            messages.warning(request, retold(note))
        return redirect(admin.url("versions", id))
    live, panel = skill.published, evaluation_panel(skill)
    return admin.render(
        request,
        "authoring/publish.html",
        skill,
        form=form,
        release=next_release(skill),
        problems=list(publish_problems(skill.draft)),
        words=in_words(live, skill.draft),
        kept=safeguards_kept(live, skill.draft),
        diff=diff(skill.live.data if skill.live else None, skill.data),
        backtest=report_on_draft(skill, viewer(request)),
        dependents=dependents_of(skill),
        review=review_of_draft(skill),
        waiting=(waiting := pending_request(skill)),
        is_short_of_voters=waiting and is_short_of_voters(waiting),
        rejection=_last_rejection(skill),
        overlaps=overlaps_of_draft(skill) if has_changes(skill) and not panel["under_way"] else [],
        **panel,
    )


def withdraw_request(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    with reporting_refusals(request):
        publish_requests.withdraw(get_object_or_404(Skill, pk=id).name, author=viewer(request))
    return redirect(admin.url("versions" if "from_versions" in request.POST else "publish", id))


def _last_rejection(skill: Skill) -> Vote | None:
    """The vote that turned down the latest request, while the same version is still live."""
    requests = skill.publications.filter(base=skill.live, target=None)
    last = requests.order_by("-approval__created_at").first()
    return last.approval.votes.filter(decision=Vote.Decision.REJECT).first() if last else None
