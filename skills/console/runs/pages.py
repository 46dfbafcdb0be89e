"""Asking an agent, and watching its run."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, reporting_refusals, viewer
from accounts.models import Person
from accounts.roles import ASKING_ROLES
from accounts.submissions import submission_id
from approvals.models import Vote
from approvals.unseen import mark_seen
from approvals.votes import Ballot, decide
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import in_english, retold
from skills.calls.cards import outcome_of
from skills.calls.descriptions import visible
from skills.calls.models import Call, State, workflows_around
from skills.catalog.models import Agent, LanguageModel
from skills.catalog.own_words import notice_of, title_of
from skills.console.files import attaching, files_named_in
from skills.console.lists import FILTERS, change_lines, filtered, page_of
from skills.console.runs.outcomes import outcome_of_run, with_outcomes
from skills.console.waits import waits_of
from skills.evals.shares import may_share
from skills.runs import requests
from skills.runs.changes import changes_in, message_of
from skills.runs.context import task_of
from skills.runs.models import Memory, Run, Step
from skills.runs.observe import Decision
from skills.runs.states import PARKED
from skills.runs.transcript import Transcript, Turn

LONGEST_RAW = 3000
OWN_TOOLS = {
    "ask_user": _("Asked a question"),
    "request_confirmation": _("Asked for a confirmation"),
    "task_state": _("Went over its notes on the task"),
    "read_profile": _("Read the profile"),
    "remember": _("Saved a memory"),
    "read_result": _("Read more of a long result"),
    "find_skills": _("Searched its skills"),
    "load_skills": _("Loaded skills"),
}
OWN_TOOL_TITLES = {
    "ask_user": _("Ask a question"),
    "request_confirmation": _("Ask for a confirmation"),
    "task_state": _("Go over its notes"),
    "read_profile": _("Read the profile"),
    "remember": _("Save a memory"),
    "read_result": _("Read more of a result"),
    "find_skills": _("Search its skills"),
    "load_skills": _("Load skills"),
}
REASONS = {
    "ok": "",
    "question": "",
    "empty": _("nothing was found"),
    "part_done": _("only part of it was done"),
    "invalid_arguments": _("the arguments did not fit"),
    "rule_violated": _("a business rule was not met"),
    "fact_unavailable": _("a fact could not be read"),
    "forbidden": _("it is not allowed"),
    "unknown_skill": _("there is no such skill"),
    "asked_before": _("it had asked that already"),
    "rejected": _("a person said no"),
    "expired": _("nobody decided in time"),
    "held": _("the call was held back"),
    "upstream_error": _("the backend failed"),
    "cancelled": _("it was cancelled"),
    "not_done": _("a reviewer found that it was not done"),
    "paused": _("the skill is paused"),
    "rate_limited": _("there were too many calls"),
    "busy": _("the backend is busy"),
    "business_failure": _("it did not succeed"),  # also for the errors that a skill declares
}


def lines_of(transcript: Transcript, viewer: Person) -> Iterator[dict[str, Any]]:
    turns = {turn.plan.number: turn for turn in transcript.turns}
    folded = {number for turn in turns.values() for number in _steps_of_a_bare_question(turn)}
    asked = iter(transcript.tool_calls)
    # A card waits until the whole turn is known.
    awaited = transcript.awaited if transcript.run.state in PARKED else []
    waits = {call.id: waits_of(call, viewer, with_cards=True) for call in awaited}
    for step in transcript.steps:
        line: dict[str, Any] = {"step": step, "text": step.text}
        if turn := turns.get(step.number):
            line["names"] = [*_names_in(turn)]
        elif step.kind == Step.Kind.ACT:
            line |= _act(step, next(asked).arguments)
            line["waits"] = waits.pop(step.call_id or "", [])
        elif step.kind == Step.Kind.OBSERVE:
            act = transcript.steps[step.facts["act"] - 1]
            result = act.result
            line |= {"text": _observed(act), "result": result, "raw": _raw(result.data)}
        elif step.kind == Step.Kind.REFLECT:
            reason = step.facts["reason"]
            line |= {
                "text": Decision(step.facts["decision"]).label,
                "why": REASONS.get(reason, REASONS["business_failure"]),
            }
        if step.number not in folded:
            yield line


def _names_in(turn: Turn) -> Iterator[str]:
    """What the model asked for: by title once it has been acted on, and until then by name."""
    yield from map(_name_of, turn.acts)
    yield from (visible(it.name)[:64] for it in turn.tool_calls[len(turn.acts) :])


def _name_of(act: Step) -> str:
    if not (call := act.call):
        return str(OWN_TOOL_TITLES.get(act.facts["tool"], visible(act.facts["tool"])[:64]))
    return title_of(call.definition) if call.has_definition else visible(call.skill_name)[:64]


def _observed(act: Step) -> str:
    if act.call:
        ended = outcome_of(act.call).label
    else:
        ended = str(State.SUCCEEDED.label if act.result.status == "success" else State.FAILED.label)
    return _("%(name)s: %(outcome)s") % {"name": _name_of(act), "outcome": ended}


def _steps_of_a_bare_question(turn: Turn) -> range:
    """The four step numbers to hide for a turn that only asks a question, which is shown itself."""
    only_asks = len(turn.tool_calls) == 1 and any("question" in it.facts for it in turn.acts)
    start = turn.plan.number
    return range(start, start + 4) if only_asks and not turn.plan.text else range(0)


def _act(step: Step, arguments: Any) -> dict[str, Any]:
    if not (call := step.call):
        name, worked = step.facts["tool"], step.result.status == "success"
        return {
            "text": OWN_TOOLS[name] if worked else _("Tried “%s” in vain") % _name_of(step),
            "raw": _raw(arguments),
        }
    return {"call": call, "outcome": outcome_of(call)}


def _raw(value: Any) -> str:
    text = jsontext.dumps(value, indent=2)[: 2 * LONGEST_RAW]
    return Truncator(visible(text)).chars(LONGEST_RAW) if value else ""


class MessageForm(forms.Form):
    input = forms.CharField(
        label=_("Your message"),
        max_length=requests.LONGEST_INPUT,
        widget=forms.Textarea({"rows": 3, "data-sends": True}),
    )
    step = forms.IntegerField(required=False)


@page(*ASKING_ROLES)
def ask(request: HttpRequest) -> HttpResponse:
    person, form = viewer(request), MessageForm(posted(request))
    agents = requests.agents_for(person)
    name = request.GET.get("agent") or next((it.name for it in agents), "")
    if form.is_valid():
        text, once = form.cleaned_data["input"], submission_id(request)
        try:
            with attaching(request, text) as message, in_english():
                run = requests.start(name, message, actor=person.actor, idempotency_key=once)
            return redirect(run)
        except Refused as refusal:
            form.add_error("input", retold(refusal.message))
    agent = next((it for it in agents if it.name == name), agents[0] if agents else None)
    return render_page(
        request,
        "runs/ask.html",
        title=_("Ask an agent"),
        agents=agents,
        agent=agent,
        notice=agent and _notice(agent),
        form=form,
    )


@page()
def run(request: HttpRequest, id: str) -> HttpResponse:
    person, form = viewer(request), MessageForm(posted(request))
    run = get_object_or_404(requests.visible_to(person), pk=id)
    mark_seen(person, about__in=run.steps.values("call"))
    if form.is_valid():
        try:
            typed = form.cleaned_data
            with attaching(request, typed["input"]) as message, in_english():
                requests.reply(run, message, actor=person.actor, step=typed["step"])
            return _back_to(run, person)
        except Refused as refusal:
            form.add_error("input", retold(refusal.message))
    transcript, is_mine = Transcript(run), requests.may_steer(run, person.actor)
    lines = [] if run.is_erased else list(lines_of(transcript, person))
    is_working = run.state in (Run.State.QUEUED, Run.State.RUNNING, Run.State.WAITING_WORKFLOW)
    changes = changes_in(transcript.steps)
    is_waiting = not run.has_ended and any(not call.is_settled for call in transcript.awaited)
    is_waiting |= any(not it.call.is_settled for it in changes)  # a cancelled run's may go on
    # Do not auto-refresh a page with a card: each view is logged, and its buttons must not move.
    has_card = any(wait.card for line in lines for wait in line.get("waits", ()))
    own = Memory.objects.filter(person=person).in_bulk(transcript.memories_used)
    if transcript.question:
        form.fields["input"].label = _("Your answer")
    return render_page(
        request,
        "runs/run.html",
        title=pgettext_lazy("noun", "Run"),
        run=run,
        outcome=outcome_of_run(run, [it.call for it in transcript.steps if it.call]),
        notice=run.agent and _notice(run.agent),
        lines=lines,
        message=message_of(transcript),
        changes=change_lines(changes, person),
        last_step=len(transcript.steps),
        task=task_of(transcript),
        memories=[own.get(id) for id in transcript.memories_used],
        question=transcript.question,
        is_working=is_working,
        is_live=(is_working or is_waiting) and not (form.errors or has_card),
        may_reply=is_mine and (form.errors or requests.may_reply(transcript)),
        may_resume=is_mine and requests.may_resume(transcript),
        may_cancel=is_mine and not run.has_ended,
        may_share=may_share(run, person) and not is_working,
        files=files_named_in(
            (it.call.data if it.call else it.text for it in transcript.steps), person
        ),
        form=form,
    )


@page()
@require_POST
def steer(request: HttpRequest, id: str, how: str) -> HttpResponse:
    person = viewer(request)
    run = get_object_or_404(requests.visible_to(person), pk=id)
    with reporting_refusals(request), in_english():
        (requests.cancel if how == "cancel" else requests.resume)(run, actor=person.actor)
    return _back_to(run, person)


@page()
@require_POST
def confirm(request: HttpRequest, id: str, approval_id: str) -> HttpResponse:
    person = viewer(request)
    call = Call.objects.filter(approval=approval_id).first()
    call = call or get_object_or_404(Call, flow__moves__approval=approval_id)
    runs = requests.visible_to(person).filter(steps__call__in=[call, *workflows_around(call)])
    run = get_object_or_404(runs.distinct(), pk=id)
    agrees = request.POST.get("decision") == Vote.Decision.APPROVE
    decision = Vote.Decision.APPROVE if agrees else Vote.Decision.REJECT
    with reporting_refusals(request):
        decide(approval_id, Ballot(decision, request.POST.get("digest", ""), "run"), person=person)
    return _back_to(run, person)


@page(*ASKING_ROLES)
def stuck(request: HttpRequest) -> HttpResponse:
    shown = page_of(request, requests.stuck_for(viewer(request)).order_by("created_at"))
    return render_page(
        request,
        "runs/stuck.html",
        title=_("Needs attention"),
        shown=shown,
        runs=with_outcomes(shown),
    )


@page(filters=FILTERS)
def runs(request: HttpRequest) -> HttpResponse:
    shown = page_of(
        request,
        filtered(
            request, requests.visible_to(viewer(request)).filter(parent=None), text_field="input"
        ),
    )
    return render_page(
        request,
        "runs/list.html",
        title=_("Runs"),
        shown=shown,
        runs=with_outcomes(shown),
        states=Run.State.choices,
    )


def _back_to(run: Run, person: Person) -> HttpResponse:
    """Redirect to the run's last step, or to the stuck runs if the person can no longer see it. An
    administrator sees a run with no requester only while it is stuck."""
    is_visible = requests.visible_to(person).filter(pk=run.pk).exists()
    return redirect(f"{run.get_absolute_url()}#end" if is_visible else "stuck_runs")


def _notice(agent: Agent) -> str:
    model = LanguageModel.named(agent.definition.model)
    return notice_of(model.definition) if model else ""
