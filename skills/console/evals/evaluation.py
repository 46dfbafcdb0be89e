"""The evaluation page, and the panel on the publish page that says whether a draft may go."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from accounts.console import reporting_refusals, require, viewer
from accounts.forms import FormAdmin
from accounts.models import Role
from countersign.errors import Refused
from skills.catalog.models import LanguageModel, Skill
from skills.console.evals.reports import lines_of, parts_of
from skills.evals import evaluations
from skills.evals.evaluations import evaluations_by_version
from skills.evals.models import Evaluation, Side
from skills.evals.models.evaluations import OPEN
from skills.evals.readiness import override, readiness_of

EARLIER_SHOWN = VERSIONS_CHARTED = 12


class ButtonForm(forms.Form):
    do = forms.ChoiceField(choices=[(it, it) for it in ("start", "cancel", "override")])
    model = forms.CharField(required=False)
    repeats = forms.IntegerField(required=False)
    reason = forms.CharField(required=False, max_length=2000)
    revision = forms.IntegerField(required=False)


def evaluation_panel(skill: Skill) -> dict[str, Any]:
    """What `evals/standing.html` shows."""
    under_way = skill.evaluations.filter(state__in=OPEN).annotate(
        all=Count("trials"), done=Count("trials__outcome")
    )
    last = skill.evaluations.exclude(state=Evaluation.State.CANCELLED).first()
    return {
        "readiness": readiness_of(skill),
        "under_way": under_way.first(),
        "failure": last.message if last and last.revision == skill.revision else "",
        "is_tested": evaluations.is_tested(skill),
        "models": evaluations.models_for(skill),
        "repeats": range(1, evaluations.MOST_REPEATS + 1),
    }


def evaluation_page(
    admin: FormAdmin, request: HttpRequest, id: str, evaluation_id: str = ""
) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=id)
    finished = skill.evaluations.filter(state=Evaluation.State.FINISHED)
    shown = get_object_or_404(finished, pk=evaluation_id) if evaluation_id else finished.first()
    panel = evaluation_panel(skill)
    # While one is under way the page is fetched every second, and its results are about to go.
    is_replaced = panel["under_way"] and not evaluation_id
    return admin.render(
        request,
        "evals/evaluation.html",
        skill,
        **panel,
        **(_results(shown) if shown and not is_replaced else {}),
        by_version=list(evaluations_by_version(skill).items())[-VERSIONS_CHARTED:],
        earlier=finished.defer("data")[:EARLIER_SHOWN],
    )


def press(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    skill, person, form = get_object_or_404(Skill, pk=id), viewer(request), ButtonForm(request.POST)
    require(person.has_role(Role.ADMIN if request.POST.get("do") == "override" else Role.AUTHOR))
    with reporting_refusals(request):
        if not form.is_valid():
            raise Refused("invalid", _("This page is incomplete. Open it again."))
        typed = form.cleaned_data
        if typed["do"] == "start":
            repeats = typed["repeats"] or 1
            evaluations.start(skill.name, actor=person.actor, model=typed["model"], repeats=repeats)
        elif typed["do"] == "override":
            override(skill.name, typed["reason"], revision=typed["revision"], admin=person)
            messages.success(request, _("An author can now publish this draft."))
        else:
            for evaluation in skill.evaluations.filter(state__in=OPEN):
                evaluations.cancel(evaluation, actor=person.actor)
    return redirect(
        admin.url("publish" if request.POST.get("on") == "publish" else "evaluation", id)
    )


def _results(evaluation: Evaluation) -> dict[str, Any]:
    trials = list(evaluation.trials.all())
    neighbours = [it for it in trials if it.side == Side.NEIGHBOUR]
    model = LanguageModel.named(evaluation.model)
    return {
        "evaluation": evaluation,
        "notice": model and model.definition.notice,
        "parts": parts_of(evaluation),
        "lines": lines_of(evaluation, trials),
        "neighbours": list(dict.fromkeys(it.owner for it in neighbours)),
        "neighbour_cases": len(neighbours),
        "stolen": [it for it in neighbours if it.is_stolen],
    }
