"""Asking an agent, and watching its run."""

import secrets
from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.console import page, render_page, viewer
from approvals.cards import Outcome, Tone
from audit.errors import Refused
from skills.calls.cards import outcome_of
from skills.catalog.client import text_of
from skills.catalog.models import Agent, LanguageModel
from skills.console.lists import filtered, page_of
from skills.runs import requests
from skills.runs.models import Run, Step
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


@page(*requests.ASKING_ROLES)
def ask(request: HttpRequest) -> HttpResponse:
    person, form = viewer(request), MessageForm(request.POST or None)
    agents = requests.agents_for(person)
    name = request.GET.get("agent") or next((it.name for it in agents), "")
    if form.is_valid():
        text, once = form.cleaned_data["input"], form.cleaned_data["once"]
        try:
            return redirect(requests.start(name, text, actor=person.actor, idempotency_key=once))
        except Refused as refusal:
            form.add_error("input", refusal.message)
    agent = next((it for it in agents if it.name == name), agents[0] if agents else None)
    return render_page(
        request,
        "console/ask.html",
        title=_("Ask an agent"),
        agents=agents,
        agent=agent,
        notice=agent and _notice(agent),
        form=form,
        once=secrets.token_hex(16),
    )


@page()
def run(request: HttpRequest, id: str) -> HttpResponse:
    person, form = viewer(request), MessageForm(request.POST or None)
    run = get_object_or_404(requests.visible_to(person), pk=id)
    if form.is_valid():
        try:
            return redirect(requests.reply(run, form.cleaned_data["input"], actor=person.actor))
        except Refused as refusal:
            form.add_error("input", refusal.message)
    transcript, is_mine = Transcript(run), run.requester == person
    is_working = run.state in (Run.State.QUEUED, Run.State.RUNNING)
    return render_page(
        request,
        "console/run.html",
        title=_("Run"),
        run=run,
        outcome=_outcome(run),
        notice=_notice(run.agent),
        steps=[_shown(step) for step in transcript.steps],
        is_working=is_working,
        is_live=not form.errors and (is_working or (transcript.is_mid_turn and not run.has_ended)),
        may_reply=is_mine and (form.errors or requests.may_reply(transcript)),
        may_cancel=is_mine and not run.has_ended,
        form=form,
    )


@page()
@require_POST
def cancel(request: HttpRequest, id: str) -> HttpResponse:
    run = get_object_or_404(requests.visible_to(viewer(request)), pk=id)
    try:
        requests.cancel(run, actor=viewer(request).actor)
    except Refused as refusal:
        messages.error(request, refusal.message)
    return redirect(run)


@page()
def runs(request: HttpRequest) -> HttpResponse:
    shown = page_of(
        request, filtered(request, requests.visible_to(viewer(request)), text_field="input")
    )
    return render_page(
        request,
        "console/runs.html",
        title=_("Runs"),
        shown=shown,
        runs=with_outcomes(shown),
        states=Run.State.choices,
    )


def with_outcomes(runs: Iterable[Run]) -> list[tuple[Run, Outcome]]:
    return [(run, _outcome(run)) for run in runs]


def _outcome(run: Run) -> Outcome:
    return Outcome(run.get_state_display(), TONES.get(run.state, "wait"))


def _shown(step: Step) -> dict[str, Any]:
    if step.call:
        return {"call": step.call, "outcome": outcome_of(step.call)}
    return {"kind": step.kind, "text": text_of(step.message)}


def _notice(agent: Agent) -> str:
    model = LanguageModel.objects.filter(name=agent.definition.model).first()
    return str(model.definition.notice) if model else ""
