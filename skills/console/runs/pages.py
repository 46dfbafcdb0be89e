"""Asking an agent, and watching its run."""

import secrets
from collections.abc import Iterable

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, reporting_refusals, viewer
from accounts.models import Person
from approvals.cards import Outcome, Tone
from approvals.models import Vote
from approvals.votes import Ballot, decide
from countersign.errors import Refused
from countersign.messages import in_english, retold
from skills.catalog.models import Agent, LanguageModel
from skills.console.files import attaching, files_named_in
from skills.console.lists import FILTERS, change_lines, filtered, page_of
from skills.console.runs.conversation import lines_of
from skills.evals.shares import may_share
from skills.runs import requests
from skills.runs.changes import changes_in, message_of
from skills.runs.models import Memory, Run
from skills.runs.task import task_of
from skills.runs.transcript import Transcript

TONES: dict[str, Tone] = {
    Run.State.SUCCEEDED: "good",
    Run.State.FAILED: "bad",
    Run.State.NEEDS_ATTENTION: "warn",
    Run.State.CANCELLED: "plain",
}


class MessageForm(forms.Form):
    input = forms.CharField(
        label=_("Your message"),
        max_length=requests.LONGEST_INPUT,
        widget=forms.Textarea({"rows": 3, "data-sends": True}),
    )
    once = forms.SlugField(required=False, max_length=64)  # makes a double click one run
    step = forms.IntegerField(required=False)


@page(*requests.ASKING_ROLES)
def ask(request: HttpRequest) -> HttpResponse:
    person, form = viewer(request), MessageForm(posted(request))
    agents = requests.agents_for(person)
    name = request.GET.get("agent") or next((it.name for it in agents), "")
    if form.is_valid():
        text, once = form.cleaned_data["input"], form.cleaned_data["once"]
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
        once=secrets.token_hex(16),
    )


@page()
def run(request: HttpRequest, id: str) -> HttpResponse:
    person, form = viewer(request), MessageForm(posted(request))
    run = get_object_or_404(requests.visible_to(person), pk=id)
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
    # Each look at a card is logged, and nothing should move under a finger that is confirming.
    has_card = any(line.get("card") for line in lines)
    own = Memory.objects.filter(person=person).in_bulk(transcript.memories_used)
    if transcript.question:
        form.fields["input"].label = _("Your answer")
    return render_page(
        request,
        "runs/run.html",
        title=pgettext_lazy("noun", "Run"),
        run=run,
        outcome=_outcome(run),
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
    runs = requests.visible_to(person).filter(steps__call__approval=approval_id).distinct()
    run = get_object_or_404(runs, pk=id)
    agrees = request.POST.get("decision") == Vote.Decision.APPROVE
    decision = Vote.Decision.APPROVE if agrees else Vote.Decision.REJECT
    with reporting_refusals(request):
        decide(approval_id, Ballot(decision, request.POST.get("digest", ""), "run"), person=person)
    return _back_to(run, person)


@page(*requests.ASKING_ROLES)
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


def with_outcomes(runs: Iterable[Run]) -> list[tuple[Run, Outcome]]:
    return [(run, _outcome(run)) for run in runs]


def _outcome(run: Run) -> Outcome:
    return Outcome(run.get_state_display(), TONES.get(run.state, "wait"))


def _back_to(run: Run, person: Person) -> HttpResponse:
    """To its end. An administrator sees a run that is for nobody only while it is stuck."""
    is_visible = requests.visible_to(person).filter(pk=run.pk).exists()
    return redirect(f"{run.get_absolute_url()}#end" if is_visible else "stuck_runs")


def _notice(agent: Agent) -> str:
    model = LanguageModel.named(agent.definition.model)
    return str(model.definition.notice) if model else ""
