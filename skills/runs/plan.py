"""Asking the model what to do next. It gives calls, a question or an answer, or is corrected."""

import re
from functools import partial
from typing import Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.budgets import AgentPayer
from skills.catalog.models import TokenUse
from skills.catalog.search.unmet import note_unmet
from skills.llm.answers import ASK_FOR_JSON, CORRECTION, Unusable
from skills.llm.client import OverBudget, text_of
from skills.llm.payers import paid_by
from skills.runs.act import Reads
from skills.runs.changes import caveat, changes_in
from skills.runs.models import Run, Step
from skills.runs.providers import ModelTurn, ask_model
from skills.runs.questions import earlier_answer, is_a_question, is_an_echo
from skills.runs.replies import Flaw, calls_dropped, flaw_in, tidied
from skills.runs.stages import Brief, data_in
from skills.runs.states import await_reply, fenced, stop
from skills.runs.transcript import Transcript, of_kind

PLANNED = re.compile(r"(?:`|\b[Cc]all `?|调用 ?`?)([A-Za-z0-9_-]+)")
PROMISED = re.compile(r"\bI(?: will|'ll) now\b|(?:现在|接下来)，?我[将会来]")
# Told instead that "the user cannot call tools", a small model took that to be about itself.
CALL_IT = "You can call tools. If %s is needed, reply with only that tool call, and no other text."


def plan(transcript: Transcript) -> None:
    run = transcript.run
    wasted: list[int] = []
    # As the catalog has it now, since a budget may change while a run goes on.
    agent = run.catalog.rows[run.agent_id] if run.agent_id and run.is_live else None
    try:
        with paid_by(AgentPayer(agent, TokenUse.By.RUN, run.id)):
            reply = ask_model(transcript, wasted)
    except Refused as refusal:
        with fenced(run, tokens=sum(wasted)):
            # This turn leaves no step of its own to carry them.
            asked = transcript.steps[-1]
            asked.tokens += sum(wasted)
            asked.save(update_fields=["tokens"])
            is_over = isinstance(refusal, OverBudget)
            state = Run.State.NEEDS_ATTENTION if is_over else Run.State.FAILED
            stop(transcript, state, message=refusal.message)
        return
    tokens = reply.completion.tokens + sum(wasted)
    with Reads(transcript) as reads:
        with fenced(run, tokens=tokens):
            _store(transcript, reply, tokens)
            reads.admit()
        reads.send_and_observe()


def _store(transcript: Transcript, reply: ModelTurn, tokens: int) -> None:
    used = [it.id for it in transcript.tool_calls]
    message = tidied(reply.completion.message, used, lambda it: transcript.skill_index.get(it))
    add, text = partial(transcript.add, tokens=tokens, **_facts(reply)), text_of(message)
    if "tool_calls" in message:
        dropped = calls_dropped(reply.completion.message)
        facts: dict[str, Any] = {"dropped": dropped} if dropped else {}
        add(Step.Kind.PLAN, message, **facts)
    elif flaw := _flaw(transcript, reply, text):
        add(Step.Kind.PLAN, message)
        correction = {"role": "user", "content": flaw.for_the_model}
        transcript.add(Step.Kind.CORRECTION, correction, cause=flaw.for_people)
    elif is_a_question(text) and not (transcript.run.parent_id or _has_acted(transcript)):
        add(Step.Kind.QUESTION, message)
        _note_if_unmet(transcript)
        may_claim = re.search(r"[.!]\s|[。！]", text)
        said = caveat(transcript.since(Step.Kind.ANSWER)) if may_claim else ""
        await_reply(transcript, output=text, message=said)
    else:
        add(Step.Kind.ANSWER, message)
        _note_if_unmet(transcript)
        stop(transcript, Run.State.SUCCEEDED, output=text)


def _note_if_unmet(transcript: Transcript) -> None:
    run = transcript.run
    found = (
        it.facts.get("memory") or (it.call and it.call.has_definition) for it in transcript.steps
    )
    if run.agent and not (run.parent_id or any(found)):
        note_unmet(transcript.trail.mask.hide_text(run.input), run.agent, run.requester, run.id)


def _facts(reply: ModelTurn) -> dict[str, Any]:
    repairs = sorted(it.value for it in reply.completion.repairs)
    return {
        **({"repairs": repairs} if repairs else {}),
        "model": reply.model,
        "room": reply.prompt.room,
        "ms": reply.ms,
        "truncated": reply.completion.truncated,
        "offered": reply.prompt.offered,
        "memories": reply.prompt.memories,
    }


def _has_acted(transcript: Transcript) -> bool:
    return any(it.may_stand for it in changes_in(transcript.since(Step.Kind.ANSWER)))


def _flaw(transcript: Transcript, reply: ModelTurn, text: str) -> Flaw | None:
    if flaw := flaw_in(reply.completion, reply.prompt.callable):
        return flaw
    if transcript.run.brief:
        return _breach(text, Brief(**transcript.run.brief))
    if advice := earlier_answer(transcript, text):
        return Flaw(advice, _("The model kept asking what it had been told."))
    if is_an_echo(transcript, text):
        advice = f"That is the user's own question. {CALL_IT % 'a tool'}"
        return Flaw(advice, _("The model only repeated the user's question."))
    return _only_announced(transcript.since(Step.Kind.USER), text, reply.prompt.offered)


def _breach(text: str, brief: Brief) -> Flaw | None:
    try:
        data_in(text, brief)
    except Unusable as why:
        # Told only that it was wrong, a small model calls its tool again.
        shape = f" {ASK_FOR_JSON % jsontext.dumps(brief.returns)}" if brief.returns else ""
        advice = CORRECTION % why + shape
        return Flaw(advice, _("The model's answer broke the step's contract: %s.") % why)
    return None


def _only_announced(recent: list[Step], text: str, offered: list[str]) -> Flaw | None:
    """Small models often tell their plan and stop, and again after each call.

    They are told once in a row, as a user may ask about the tools.
    """
    called = {step.call.skill_name for step in recent if step.call}
    planned = [it for it in PLANNED.findall(text) if it in {*offered} - called]
    last_act = max((step.number for step in of_kind(Step.Kind.ACT, recent)), default=0)
    was_told = any(step.number > last_act for step in of_kind(Step.Kind.CORRECTION, recent))
    if was_told or not (planned or PROMISED.search(text)):
        return None
    start = "That has not run yet." if called else "Nothing has run yet."
    advice = f"{start} {CALL_IT % (planned[0] if planned else 'a tool')}"
    return Flaw(advice, _("The model described its calls instead of making them."))
