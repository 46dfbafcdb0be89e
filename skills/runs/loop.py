"""The agent loop: ask the model, put its calls through the gate, give it the results.

Each step is stored before the next begins, so any worker can carry on from where another died.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import transaction
from django.utils.translation import gettext as _

from audit.errors import Refused
from skills.calls import gate
from skills.calls.leases import holding
from skills.calls.models import Call, Entrance, State, locked_call
from skills.calls.proposals import Proposal
from skills.catalog.client import complete, text_of
from skills.catalog.models import Agent, LanguageModel
from skills.runs.models import Run, Step, locked_run
from skills.runs.prompts import result_for_model, system_message, tools_for
from skills.runs.replies import ToolCall, flaw_in, tidied
from skills.runs.states import park, stop
from skills.runs.transcript import Transcript

MOST_TURNS = 20  # of the model, for each message of the user
MOST_WASTED_TURNS = 3


class LeaseLost(Exception):
    """The run was cancelled, or handed to another worker."""


def advance(run_id: str) -> None:
    """Take the run forward until it ends or must wait. A second delivery finds nothing to do."""
    started = time.monotonic()
    with transaction.atomic():
        run = locked_run(run_id)
        if run.state != Run.State.QUEUED:
            return
        run.state = Run.State.RUNNING
        run.take_lease()
        run.save(update_fields=["state", "lease", "lease_until"])
    with holding(run, since=started), suppress(LeaseLost):
        transcript = Transcript(run)
        while run.state == Run.State.RUNNING:
            if transcript.unsubmitted:
                _submit(transcript, transcript.unsubmitted[0])
            elif transcript.unanswered:
                _collect_results(transcript)
            else:
                _ask_model(transcript)


def model_of(agent: Agent) -> LanguageModel:
    if not (name := agent.definition.model):
        raise Refused("no_model", _("The agent %s has no model, so it cannot run here.") % agent)
    model: LanguageModel | None = LanguageModel.objects.filter(name=name).first()
    if not model:
        message = _(
            "There is no model named %s. Add it in the console, or start Countersign with "
            "OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL."
        )
        raise Refused("no_model", message % name)
    return model


@contextmanager
def _fenced(run: Run) -> Iterator[None]:
    """A transaction that only the run's present holder can enter."""
    with transaction.atomic():
        held = Run.objects.filter(pk=run.pk, state=Run.State.RUNNING, lease=run.lease)
        if not held.update(takeovers=0):
            raise LeaseLost
        run.takeovers = 0
        yield


def _submit(transcript: Transcript, tool_call: ToolCall) -> None:
    run, reply = transcript.run, transcript.of_kind(Step.Kind.MODEL)[-1]

    def store_step(call: Call) -> None:
        with _fenced(run):
            message = {"role": "tool", "tool_call_id": tool_call.id}
            transcript.add(Step.Kind.CALL, message, call=call)

    # A pause or a revoked key must stop the very next call, so nothing here may be stale.
    fresh = Run.objects.select_related("agent", "requester", "key").get(pk=run.pk)
    proposal = Proposal(
        skill=tool_call.name,
        arguments=tool_call.arguments,
        unusable=_("Your reply was cut off, so nothing in it ran.") if reply.truncated else "",
        actor=fresh.agent.actor,
        agent=fresh.agent,
        entrance=Entrance.RUN,
        key=fresh.key,
        requester=fresh.requester,
        run_id=run.id,
        words=transcript.words,
        note=text_of(reply.message)[:2000],
        mask=transcript.mask,
        lot=transcript.lot,
    )
    gate.submit(proposal, alongside=store_step)


@transaction.atomic
def _collect_results(transcript: Transcript) -> None:
    steps = transcript.unanswered
    # With the calls locked, one that ends now either is seen here or finds the run parked.
    calls = {id: locked_call(id) for id in sorted({str(step.call_id) for step in steps})}
    with _fenced(transcript.run):
        if not all(call.is_settled for call in calls.values()):
            park(transcript.run, list(calls.values()))
            return
        for step in steps:
            step.call = calls[str(step.call_id)]
            step.message |= {"content": result_for_model(step.call)}
            step.save(update_fields=["message"])


def _ask_model(transcript: Transcript) -> None:
    run = transcript.run
    if limit := _limit_reached(transcript):
        with _fenced(run):
            stop(transcript, Run.State.NEEDS_ATTENTION, message=limit)
        return
    try:
        tools = tools_for(run, transcript.lot)
        messages = [system_message(run.agent.definition.instructions), *transcript.messages]
        completion = complete(model_of(run.agent), messages, tools)
    except Refused as refusal:
        with _fenced(run):
            stop(transcript, Run.State.FAILED, message=refusal.message)
        return
    message = tidied(completion.message, [it.id for it in transcript.tool_calls])
    with _fenced(run):
        transcript.add(
            Step.Kind.MODEL, message, truncated=completion.truncated, tokens=completion.tokens
        )
        run.tokens += completion.tokens
        run.save(update_fields=["tokens"])
        if "tool_calls" in message:
            return
        if not (flaw := flaw_in(completion, [tool["function"]["name"] for tool in tools])):
            stop(
                transcript,
                Run.State.SUCCEEDED,
                output=text_of(message),
                message=_caveat(transcript),
            )
            return
        transcript.add(Step.Kind.CORRECTION, {"role": "user", "content": flaw.for_the_model})
        if transcript.wasted_turns >= MOST_WASTED_TURNS:
            stop(transcript, Run.State.NEEDS_ATTENTION, message=flaw.for_people)


def _caveat(transcript: Transcript) -> str:
    """A model may claim what it never did, so an answer that rests on no change says so."""
    calls = [step.call for turn in transcript.turns for step in turn if step.call]
    if not calls:
        return _("No skill was called for this answer: nothing was looked up or changed.")
    if not any(call.is_write and call.state == State.SUCCEEDED for call in calls):
        return _("Nothing was changed for this answer.")
    return ""


def _limit_reached(transcript: Transcript) -> str | None:
    if transcript.wasted_turns >= MOST_WASTED_TURNS:
        return _("The model made %d invalid calls in a row.") % MOST_WASTED_TURNS
    if len(transcript.turns) >= MOST_TURNS:
        return _("The model took %d turns without finishing.") % MOST_TURNS
    return None
