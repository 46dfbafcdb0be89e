"""A backtest's progress, and the standing approval that a skill's page suggests."""

from typing import Any

from django.contrib import messages
from django.core.signing import BadSignature
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from accounts.console import page, reporting_refusals, require, viewer
from accounts.forms import FormAdmin
from accounts.models import Person
from accounts.roles import Role
from countersign.errors import Refused
from countersign.jsontext import as_key
from skills.calls.backtests.classes import with_standing
from skills.calls.backtests.reports import progress_of, report_of
from skills.calls.backtests.suggestions import Suggestion, look_for, put_in_the_draft
from skills.calls.models import Backtest
from skills.catalog.conditions.sentences import Sentences
from skills.catalog.models import Skill
from skills.console.authoring.editor.form import SkillForm
from skills.console.authoring.editor.pages import form_page
from skills.console.authoring.editor.starts import Start


@page(Role.AUTHOR, Role.REVIEWER, Role.AUDITOR)
def progress(request: HttpRequest, id: str) -> HttpResponse:
    """What a page polls in place of itself, as every look at a card is logged."""
    backtest = Backtest.objects.defer("data", "result").filter(pk=id).first()
    under_way = progress_of(backtest) if backtest and backtest.is_open else None
    context = {"progress": under_way, "is_quiet": "quiet" in request.GET}
    return render(request, "backtests/under_way.html", context)


def suggestion_panel(skill: Skill, person: Person) -> dict[str, Any]:
    if not isinstance(found := look_for(skill), Suggestion):
        return {"search": found and progress_of(found)}
    definition = with_standing(skill.in_force, found.terms)
    return {
        "suggestion": found,
        "suggested_terms": Sentences(definition).standing(found.terms),
        "suggestion_report": report_of(found.backtest.result, definition, person),
    }


def take_suggestion(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    """Its button posts the editor's form, so that whatever was typed there is saved first."""
    require(admin.has_change_permission(request))
    skill = get_object_or_404(Skill, pk=id)
    try:
        start = Start.unseal(request.POST.get("start", ""))
    except BadSignature:
        return form_page(admin, request, id)  # which says so
    form = SkillForm(request.POST, skill, start)
    # An untouched form is not saved, so it cannot conflict with what others have saved meanwhile.
    if not (_is_untouched(form, start) or form.submit(viewer(request).actor)):
        return admin.render(request, "authoring/skill.html", skill, form=form)
    with reporting_refusals(request):
        put_in_the_draft(skill.name, request.POST["suggestion"], author=viewer(request))
        added = _("The standing approval is in the draft. It applies once reviewers have given it.")
        messages.success(request, added)
    return redirect(admin.url("change", id))


def _is_untouched(form: SkillForm, start: Start) -> bool:
    try:
        return form.is_valid() and as_key(form.definition().as_data()) == as_key(start.data)
    except Refused:
        return False
