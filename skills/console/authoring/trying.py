"""The Try it page: a sentence or arguments go through the gate, against the saved draft."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from accounts.console import posted_number, require, viewer
from accounts.editing import FormAdmin
from accounts.models import Person
from audit import jsontext
from audit.errors import Refused
from audit.language.retelling import retold
from audit.language.speaking import in_english
from skills.calls import gate
from skills.calls.companions import refresh_preview
from skills.calls.describing import shown
from skills.calls.forms import ArgumentsForm
from skills.calls.models import Call, Entrance, Mode, State
from skills.calls.proposals import Proposal
from skills.catalog.client import ModelError
from skills.catalog.definitions.problems import Invalid
from skills.catalog.drafting import check_may_author
from skills.catalog.models import LanguageModel, Skill
from skills.catalog.references import DEFAULT_MODEL
from skills.catalog.sampling import keep_sample
from skills.console.authoring.trying_report import report_of, sentence_about
from skills.console.files import files_named_in
from skills.console.workflows.diagram import boxes_of_call
from skills.runs.choosing import choose

LONGEST_SENTENCE = 2000

Context = dict[str, Any]


class SentenceForm(forms.Form):
    sentence = forms.CharField(
        label=_("What might someone say?"),
        max_length=LONGEST_SENTENCE,
        widget=forms.Textarea({"rows": 2, "data-sends": True}),
    )
    model = forms.ModelChoiceField(
        LanguageModel.objects.all(), label=_("Model"), to_field_name="name", empty_label=None
    )


class SampleForm(forms.Form):
    user_input = forms.CharField(
        label=_("What the user says"),
        max_length=LONGEST_SENTENCE,
        widget=forms.Textarea({"rows": 2}),
    )


def try_page(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    skill, template = get_object_or_404(Skill, pk=id), "authoring/try.html"
    try:
        check_may_author(viewer(request), skill.draft)
    except Invalid as invalid:
        barred = invalid.problems[0].message
        return admin.render(request, template, skill, barred=barred, status=403)
    context = _blank(skill, request.POST.get("sentence", ""))
    match request.POST.get("do"):
        case "sentence":
            context |= _try_sentence(request, skill)
        case "arguments":
            context |= _try_arguments(request, skill)
        case "keep":
            if not (unkept := _keep(request, skill)):
                return redirect(admin.url("try", id))
            context |= unkept
    return admin.render(request, template, skill, **context)


def _blank(skill: Skill, sentence: str) -> Context:
    models = sorted(LanguageModel.objects.all(), key=lambda it: it.name != DEFAULT_MODEL)
    first = models[0].name if models else None
    return {
        "models": models,
        "sentence_form": SentenceForm(initial={"sentence": sentence, "model": first}),
        "arguments_form": _arguments_form(skill, {}),
    }


def _try_sentence(request: HttpRequest, skill: Skill) -> Context:
    person, form = viewer(request), SentenceForm(request.POST)
    context: Context = {"sentence_form": form}
    if not form.is_valid():
        return context
    sentence = form.cleaned_data["sentence"]
    try:
        choice = choose(skill, sentence, form.cleaned_data["model"], actor=person.actor)
    except ModelError as error:
        return context | {"problem": error.without_address}
    context |= {"choice": choice, "chosen": sentence_about(choice, skill.draft)}
    if not choice.own:
        return context
    unusable = str(_("The model's reply was cut off.")) if choice.truncated else ""
    arguments = choice.own.arguments
    call = _submit(skill, person, arguments, words=sentence, note=choice.said, unusable=unusable)
    return context | _about(call) | {"arguments_form": _arguments_form(skill, arguments)}


def _try_arguments(request: HttpRequest, skill: Skill) -> Context:
    form = _arguments_form(skill, {}, request.POST)
    if not form.is_valid():
        return {"arguments_form": form}
    words = request.POST.get("sentence", "")[:LONGEST_SENTENCE]
    call = _submit(skill, viewer(request), form.cleaned_data, words=words)
    return {"arguments_form": form, **_about(call)}


def _keep(request: HttpRequest, skill: Skill) -> Context | None:
    """None once the sample is kept. Otherwise the same result again, with the reason."""
    person, form = viewer(request), SampleForm(request.POST)
    tried = Call.objects.filter(skill=skill, requester=person, entrance=Entrance.TRY)
    call_id = request.POST.get("call", "")
    call = get_object_or_404(tried.exclude(state=State.REFUSED), pk=jsontext.storable(call_id))
    given = {name: it for name, it in call.arguments.items() if name not in call.defaulted}
    if form.is_valid():
        try:
            sample = keep_sample(
                skill,
                form.cleaned_data["user_input"],
                given,
                call.mask,
                actor=person.actor,
                revision=posted_number(request, "revision"),
            )
        except Refused as refusal:
            changed = _("The draft has changed since you tried it. Keep it again to be sure.")
            form.add_error(None, changed if refusal.code == "conflict" else retold(refusal.message))
        else:
            messages.success(request, _("Kept as a sample in the draft."))
            if sample.params is None:
                said = _("Only the sentence was kept: once masked, the arguments no longer fit.")
                messages.info(request, said)
            return None
    return _about(call) | {"sample_form": form, "arguments_form": _arguments_form(skill, given)}


@in_english()
def _submit(skill: Skill, person: Person, arguments: Any, **more: Any) -> Call:
    proposal = Proposal(
        skill=skill.name,
        arguments=arguments,
        actor=person.actor,
        agent=None,
        requester=person,
        entrance=Entrance.TRY,
        mode=Mode.TRY,
        **more,
    )
    call = gate.submit(proposal)
    call.refresh_from_db(fields=["arguments"])  # as stored, so that a page can hold them
    if call.state != State.REFUSED and call.definition.risk == "high":
        refresh_preview(call)
    return call


def _about(call: Call) -> Context:
    sample_form = SampleForm(initial={"user_input": call.mask.hide_text(call.words)})
    assert call.requester
    return {
        "call": call,
        "report": report_of(call),
        "boxes": boxes_of_call(call, call.requester) if call.is_workflow else [],
        "files": files_named_in([call.data], call.requester),
        "sample_form": sample_form,
    }


def _arguments_form(skill: Skill, arguments: Any, data: QueryDict | None = None) -> ArgumentsForm:
    """Filled in with what is usable of a model's arguments, which may be anything."""
    inputs, given = skill.draft.inputs, arguments if isinstance(arguments, dict) else {}
    given = jsontext.loads(jsontext.dumps(given))
    form = ArgumentsForm(skill.draft, {it: given[it] for it in inputs if it in given}, data)
    for name, schema in inputs.items():
        hints = [form.fields[name].help_text]
        if "default" in schema:
            hints.append(_("If left empty: %s") % shown(schema["default"]))
        elif name not in skill.draft.parameters.get("required", []):
            hints.append(_("Optional."))
        form.fields[name].help_text = " ".join(map(str, hints)).strip()
    return form
