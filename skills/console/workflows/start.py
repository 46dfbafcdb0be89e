"""Starting a workflow from a form, and stopping one."""

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.console import page, render_page, reporting_refusals, viewer
from accounts.roles import ASKING_ROLES
from accounts.submissions import submission_id
from countersign.errors import Refused
from countersign.messages import retold
from skills.calls import access
from skills.calls.forms import ArgumentsForm
from skills.calls.models import State
from skills.catalog.definitions.contracts import is_file
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.own_words import of_skill
from skills.console.workflows.diagram import boxes_of
from skills.files import storage
from skills.workflows import starts


@page(*ASKING_ROLES)
def workflows(request: HttpRequest) -> HttpResponse:
    offers = starts.offers_for(viewer(request)).values()
    return render_page(request, "workflows/list.html", title=_("Start a workflow"), offers=offers)


@page(*ASKING_ROLES)
def start(request: HttpRequest, name: str) -> HttpResponse:
    person = viewer(request)
    if not (offer := starts.offers_for(person).get(name)):
        raise Http404
    form = _form(request, offer.skill)
    if form.is_valid():
        call = starts.start(offer, form.cleaned_data, person=person, once=submission_id(request))
        if call.state != State.REFUSED:
            return redirect(call)
        form.add_error(None, retold(call.message))
    assert offer.skill.action.workflow
    return render_page(
        request,
        "workflows/start.html",
        title=_("Start a workflow"),
        skill=offer.skill,
        form=form,
        fields=[(form[name], is_file(schema)) for name, schema in offer.skill.inputs.items()],
        boxes=boxes_of(offer.skill.action.workflow.steps, workflow=offer.skill),
    )


@page()
@require_POST
def stop(request: HttpRequest, id: str) -> HttpResponse:
    call = get_object_or_404(access.visible_to(viewer(request)), pk=id)
    with reporting_refusals(request):
        starts.stop(call, person=viewer(request))
    return redirect(call)


def _form(request: HttpRequest, skill: SkillDefinition) -> ArgumentsForm:
    """The arguments form. An upload is stored at once, so an error elsewhere does not lose it."""
    defaults = {name: it["default"] for name, it in skill.inputs.items() if "default" in it}
    posted, problems = request.POST.copy(), {}
    uploads = [name for name, schema in skill.inputs.items() if is_file(schema)]
    for name in uploads:
        try:
            if sent := request.FILES.get(f"upload-{name}"):
                posted[f"argument-{name}"] = storage.upload(sent, actor=viewer(request).actor).id
        except Refused as refusal:
            problems[name] = retold(refusal.message)
    form = ArgumentsForm(skill, defaults, posted if request.method == "POST" else None)
    for name, field in form.fields.items():
        field.help_text = field.help_text or of_skill(
            skill.inputs[name].get("description", ""), skill
        )
        if name in uploads:
            field.widget = forms.HiddenInput()
    for name, problem in problems.items():
        form.errors.pop(name, None)
        form.add_error(name, problem)
    return form
