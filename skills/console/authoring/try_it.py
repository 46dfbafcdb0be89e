"""The Try it page: a sentence or arguments go through the gate, against the saved draft."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, unquote

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.console import posted_number, require, viewer
from accounts.forms import FormAdmin
from accounts.models import Person
from accounts.submissions import once
from approvals.cards import Card, Outcome, PolicyFindings, Row
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import in_english, joined, retold
from skills.calls import conversations, gate
from skills.calls.actions import action_of
from skills.calls.cards import answer_rows, argument_rows, card_of, flattened, outcome_of
from skills.calls.companions import refresh_preview
from skills.calls.decisions import decide
from skills.calls.descriptions import shown, visible
from skills.calls.enforcement import context_as_last_read
from skills.calls.findings import condition_unmet, not_covered_by, policy_findings, why_uncovered
from skills.calls.forms import ArgumentsForm
from skills.calls.models import Call, Entrance, Mode, State
from skills.calls.origins import Conversation
from skills.calls.proposals import Proposal
from skills.calls.results import result_of
from skills.catalog.conditions.sentences import Sentences
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import check_may_author, keep_sample
from skills.catalog.models import LanguageModel, Skill
from skills.catalog.own_words import notice_of
from skills.catalog.references import DEFAULT_MODEL, destination_of
from skills.catalog.releases.standing import Given
from skills.console.files import files_named_in
from skills.console.workflows.diagram import boxes_of_call
from skills.llm.client import ModelError
from skills.runs.choices import Choice, choose

LONGEST_SENTENCE = 2000

Context = dict[str, Any]

MOST_ROWS = 100
CHECKS = {
    "permission": gettext_lazy("You may use it"),
    "switches": gettext_lazy("Its action is available"),
    "schema": gettext_lazy("The arguments fit the parameters"),
    "facts": gettext_lazy("Its facts can be read"),
    "rules": gettext_lazy("The rules hold"),
    "approvers": gettext_lazy("It is clear who approves"),
}


class SentenceForm(forms.Form):
    sentence = forms.CharField(
        label=gettext_lazy("What might someone say?"),
        max_length=LONGEST_SENTENCE,
        widget=forms.Textarea({"rows": 2, "data-sends": True}),
    )
    model = forms.ModelChoiceField(
        LanguageModel.objects.all(),
        label=gettext_lazy("Model"),
        to_field_name="name",
        empty_label=None,
    )


class SampleForm(forms.Form):
    user_input = forms.CharField(
        label=gettext_lazy("What the user says"),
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
    sentence, model = form.cleaned_data["sentence"], form.cleaned_data["model"]

    def ask() -> Context:
        choice = choose(skill, sentence, model, actor=person.actor)
        outcome = sentence_about(choice, skill.draft)
        said = {"label": str(outcome.label), "tone": outcome.tone, "detail": str(outcome.detail)}
        said |= {"said": choice.said, "model": model.name}
        tried: Context = {"choice": said | {"offered": len(choice.offered)}}
        if not choice.own:
            return tried
        unusable = str(gettext_lazy("The model's reply was cut off.")) if choice.truncated else ""
        given = choice.own.arguments
        more = {"words": sentence, "note": choice.said, "unusable": unusable}
        call = _submit(skill, person, given, conversations.said(sentence), **more)
        return tried | {"call": call.id, "arguments": given}

    try:
        tried = _tried_once(request, skill, ask)
    except ModelError as error:
        return context | {"problem": error.without_address}
    return context | tried | {"arguments_form": _arguments_form(skill, tried.get("arguments"))}


def _try_arguments(request: HttpRequest, skill: Skill) -> Context:
    form = _arguments_form(skill, {}, request.POST)
    if not form.is_valid():
        return {"arguments_form": form}
    words = request.POST.get("sentence", "")[:LONGEST_SENTENCE]

    def submit() -> Context:
        given = form.cleaned_data
        call = _submit(skill, viewer(request), given, conversations.typed(given), words=words)
        return {"call": call.id}

    return {"arguments_form": form, **_tried_once(request, skill, submit)}


def _tried_once(request: HttpRequest, skill: Skill, work: Callable[[], Context]) -> Context:
    """A reload shows the same try, unless the draft has changed. `work` gives a call by its id."""
    purpose = f"try:{skill.revision}"
    tried: Context = jsontext.loads(once(request, purpose, lambda: jsontext.dumps(work())))
    call = Call.objects.filter(pk=tried.pop("call", "")).first()
    return tried | (_call_context(call) if call else {})


def _keep(request: HttpRequest, skill: Skill) -> Context | None:
    """Keep a tried call as a sample. Returns None, or the page's context with the error."""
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
            changed = gettext_lazy(
                "The draft has changed since you tried it. Keep it again to be sure."
            )
            form.add_error(None, changed if refusal.code == "conflict" else retold(refusal.message))
        else:
            messages.success(request, gettext_lazy("Kept as a sample in the draft."))
            if sample.params is None:
                said = gettext_lazy(
                    "Only the sentence was kept: once masked, the arguments no longer fit."
                )
                messages.info(request, said)
            return None
    return _call_context(call) | {
        "sample_form": form,
        "arguments_form": _arguments_form(skill, given),
    }


@in_english()
def _submit(skill: Skill, person: Person, arguments: Any, had: Conversation, **more: Any) -> Call:
    proposal = Proposal(
        skill=skill.name,
        arguments=arguments,
        actor=person.actor,
        agent=None,
        requester=person,
        entrance=Entrance.TRY,
        mode=Mode.TRY,
        conversation=lambda: had,
        **more,
    )
    call = gate.submit(proposal)
    call.refresh_from_db(fields=["arguments"])  # as stored, so that a page can hold them
    if call.state != State.REFUSED and call.definition.risk == "high":
        refresh_preview(call)
    return call


def _call_context(call: Call) -> Context:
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
    """The arguments form, filled with the usable part of a model's arguments, which may be junk."""
    inputs, given = skill.draft.inputs, arguments if isinstance(arguments, dict) else {}
    given = jsontext.loads(jsontext.dumps(given))
    form = ArgumentsForm(skill.draft, {it: given[it] for it in inputs if it in given}, data)
    for name, schema in inputs.items():
        hints = [form.fields[name].help_text]
        if "default" in schema:
            hints.append(gettext_lazy("If left empty: %s") % shown(schema["default"]))
        elif name not in skill.draft.parameters.get("required", []):
            hints.append(gettext_lazy("Optional."))
        form.fields[name].help_text = " ".join(map(str, hints)).strip()
    return form


@dataclass(frozen=True, kw_only=True)
class Report:
    outcome: Outcome
    checks: list[tuple[str, bool | None]]  # None for one that was not reached
    arguments: list[Row]
    request: list[Row] = field(default_factory=list)
    result: list[Row] = field(default_factory=list)
    card: Card | None = None
    quorum: int = 1
    policy: PolicyFindings | None
    cover: list[Outcome] = field(default_factory=list)  # by each standing approval
    raw: str


def sentence_about(choice: Choice, draft: SkillDefinition) -> Outcome:
    names = [
        choice.offered[name].label if name in choice.offered else _("%s (no such skill)") % name
        for name in choice.others
    ]
    others = visible(", ".join(names))
    if choice.own:
        detail = _("It also called %s, which was not run.") % others if others else ""
        return Outcome(_("The model chose this skill: %s.") % draft.label, "good", detail)
    # A model with a notice, such as the demo's script, may be the cause itself.
    advice = notice_of(choice.model.definition) or _(
        "If this skill was meant, sharpen when to use it, or add a sample."
    )
    if others:
        label = _("The model chose another skill: %s.") % others
        return Outcome(label, "warn", joined(_("Nothing was run."), advice))
    return Outcome(_("The model chose no skill."), "warn", choice.flaw or advice)


def report_of(call: Call) -> Report:
    result = result_of(call).as_data()
    report = Report(
        outcome=outcome_of(call),
        checks=_checks(call),
        arguments=argument_rows(call),
        policy=policy_findings(call, None),
        raw=_pretty({"result": result}),
    )
    if call.state == State.REFUSED:
        return report
    skill, request = call.definition, _request(call)
    needs_approval = skill.risk == "high"
    return replace(
        report,
        request=_request_rows(call, request),
        result=answer_rows(call, MOST_ROWS),
        card=card_of(call) if needs_approval else None,
        quorum=decide(call, context_as_last_read(call)).quorum if needs_approval else 1,
        cover=[*_cover(call)] if skill.standing else [],
        raw=_pretty({"request": request, "result": result}),
    )


def _cover(call: Call) -> Iterator[Outcome]:
    """Whether a standing approval would cover the call, taking new terms as given by reviewers."""
    context, skill = context_as_last_read(call), call.definition
    given = context.grounds.given
    grounds = replace(context.grounds, given={**dict.fromkeys(skill.standing, Given("")), **given})
    decision = decide(call, replace(context, grounds=grounds))
    if name := decision.cover.name:
        said = _("The standing approval %s would cover this call, so nobody would be asked.")
        detail = "" if name in given else _("Reviewers must give it first, as it is published.")
        yield Outcome(said % name, "good", detail)
    elif not decision.refusal:
        words, passed_over = Sentences(skill), decision.cover.passed_over
        for name, terms in skill.standing.items():
            why = passed_over.get(name)
            detail = why_uncovered(why) if why else condition_unmet(terms.when, words)
            yield Outcome(not_covered_by(name, ""), "plain", detail)


def _checks(call: Call) -> list[tuple[str, bool | None]]:
    passed = {entry["check"]: entry["passed"] for entry in call.checks}
    applies = {"approvers": call.definition.risk == "high", "facts": bool(call.definition.facts)}
    names = [name for name in CHECKS if applies.get(name, True)]
    return [(str(CHECKS[name]), passed.get(name)) for name in names]


def _request(call: Call) -> dict[str, Any]:
    """The request with the connection's name in place of its address, which authors may not see."""
    destination = destination_of(call.definition)
    request = action_of(call).request(call, destination)
    if "url" not in request:
        return request
    path = request.pop("url").removeprefix(destination.address)
    return {"connection": destination.name, "path": path, **request}


def _request_rows(call: Call, request: dict[str, Any]) -> list[Row]:
    if "path" not in request:
        return list(flattened(request, {}, call.definition.sensitive))
    path, _mark, query = request["path"].partition("?")
    in_query = parse_qsl(query, keep_blank_values=True)
    return [
        Row(_("Connection"), request["connection"]),
        Row(_("Request"), visible(f"{request['method']} {unquote(path)}")),
        *(Row(_("Query") + f" · {visible(name)}", visible(value)) for name, value in in_query),
        *(Row(_("Header") + f" · {name}", it) for name, it in request.get("headers", {}).items()),
        *flattened(request["body"] or {}, _schema_of_names(request["body"]), (), _("Body")),
    ]


def _schema_of_names(value: Any) -> dict[str, Any]:
    """A schema that labels each field with its exact name, which is what the backend reads."""
    if isinstance(value, list):
        return {"items": _schema_of_names(value[0])} if value else {}
    fields = value.items() if isinstance(value, dict) else ()
    return {
        "properties": {name: {"title": name, **_schema_of_names(item)} for name, item in fields}
    }


def _pretty(data: dict[str, Any]) -> str:
    return jsontext.dumps(data, indent=2)
