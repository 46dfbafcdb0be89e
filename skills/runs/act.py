"""Carrying out a reply's calls: through the gate in order, and then side by side."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any, Self, TypeVar

from django.db import transaction

from countersign import jsontext
from countersign.errors import Refused
from countersign.leases import holding
from countersign.messages import gettext as _
from countersign.pools import aside, sharing
from skills.calls import concurrency, gate, sender
from skills.calls.facts import reading_before_storing, reading_facts
from skills.calls.models import Call, Entrance, State, locked_call
from skills.calls.proposals import Proposal
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.references import destination_of
from skills.catalog.search.unmet import note_met
from skills.catalog.snapshot import cached_snapshot
from skills.runs import own_tools
from skills.runs.conversations import conversation_in
from skills.runs.limits import is_one_repeat_too_many
from skills.runs.models import Step
from skills.runs.observe import observe
from skills.runs.own_tools import OwnTool, ToolContext
from skills.runs.questions import was_declined
from skills.runs.replies import ToolCall
from skills.runs.states import fenced, park
from skills.runs.transcript import Transcript, Turn

# For a whole worker, as each takes a thread. Past it, a run sends its own in turn.
AT_ONCE = 16

Sent = TypeVar("Sent")

_places = threading.Semaphore(AT_ONCE)


class Senders:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(AT_ONCE, "sender")
        self._sending: dict[Future[Call], Step] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with aside() if self._sending else nullcontext():
            self._pool.shutdown()
        self.finish_all()

    def start(self, step: Step, send: Callable[[], Call], *, in_this_thread: bool) -> None:
        if in_this_thread or not _places.acquire(blocking=False):
            step.call = send()
        else:
            self._sending[self._pool.submit(_alone, sharing(send))] = step

    def finish_those_before(self, arguments: Any, *, is_write: bool) -> None:
        """Two calls keep their order if either is a write and they may be about the same thing."""
        self._finish(
            [
                sent
                for sent, step in self._sending.items()
                if step.call and (is_write or step.call.is_write)
                if _may_overlap(arguments, step.call.arguments)
            ]
        )

    def finish_all(self) -> None:
        self._finish(list(self._sending))

    def _finish(self, sending: list[Future[Call]]) -> None:
        for sent in sending:
            step = self._sending.pop(sent)
            with aside():
                step.call = sent.result()


def _alone(send: Callable[[], Sent]) -> Sent:
    try:
        return send()
    finally:
        _places.release()


def _may_overlap(*arguments: Any) -> bool:
    one, other = ({*map(jsontext.as_key, jsontext.leaves(it))} for it in arguments)
    return not (one and other) or not one.isdisjoint(other)


class Reads(ExitStack):
    """A turn that only reads takes two transactions: its reply with its calls, then its outcomes.

    Any other turn is left to `act`. So is a read with a rate limit, as two turns that each took
    several such locks could deadlock.
    """

    def __init__(self, transcript: Transcript) -> None:
        super().__init__()
        self._transcript = transcript
        self._turn: Turn | None = None
        self._fetches: dict[Step, Callable[[], sender.Answer]] = {}
        self._others: dict[Step, gate.Admission] = {}

    def admit(self) -> None:
        """In the transaction that stores the model's reply."""
        transcript, run = self._transcript, self._transcript.run
        # Only an agent's own run has its calls queued, instead of waiting, at a full connection.
        if (
            not ((turn := transcript.open_turn) and turn.tool_calls and run.is_live)
            or run.parent_id
        ):
            return
        context = ToolContext(transcript, turn, transcript.skill_index)
        if all(_is_a_plain_read(context.skill_index.get(asked.name)) for asked in turn.tool_calls):
            self._turn = turn
            for asked in turn.tool_calls:
                self._admit(context, asked)

    def _admit(self, context: ToolContext, asked: ToolCall) -> None:
        proposal, facts = _proposal_and_facts(context, asked)
        admission = gate.admit(proposal)
        call, since = admission.call, admission.since
        if call.place:
            self.callback(call.place.release)
        step = _add_act(self._transcript, call, facts)
        if not admission.destination:
            return
        self.enter_context(holding(call, since=since))
        if call.is_write or call.is_workflow:  # it was published as one just now
            self._others[step] = admission
        else:
            self._fetches[step] = partial(sender.fetch, call, admission.destination, since=since)

    def send_and_observe(self) -> None:
        if not self._turn:
            return
        for step, admission in self._others.items():
            step.call = admission.send()
        answers = _side_by_side(list(self._fetches.values()))
        observe(self._transcript, self._turn, dict(zip(self._fetches, answers, strict=True)))


def _is_a_plain_read(skill: SkillDefinition | None) -> bool:
    if not skill or skill.risk != "low" or skill.action.workflow:
        return False
    row = cached_snapshot().skills.get(skill.name)
    return not (skill.rate_limit or skill.facts or (row and row.versions_with_totals))


def _side_by_side(sends: list[Callable[[], Sent]]) -> list[Sent]:
    if len(sends) < 2:
        return [send() for send in sends]
    with ThreadPoolExecutor(AT_ONCE, "sender") as pool:
        started = {
            send: pool.submit(_alone, sharing(send))
            for send in sends[:-1]
            if _places.acquire(blocking=False)
        }
        try:
            own = {send: send() for send in sends if send not in started}
        finally:
            with aside():
                pool.shutdown()
    return [started[send].result() if send in started else own[send] for send in sends]


def act(transcript: Transcript) -> None:
    with Senders() as senders:
        while (turn := transcript.open_turn) and (waiting := transcript.unsubmitted):
            asked, context = waiting[0], ToolContext(transcript, turn, transcript.skill_index)
            if tool := own_tools.named(asked.name, context.skill_index):
                _use(context, tool, asked)
            elif _must_follow_a_queued_call(context, asked, senders):
                return _wait_for_calls(transcript, turn, senders)
            else:
                proposal, facts = _proposal_and_facts(context, asked)
                _submit(proposal, transcript, facts, senders, is_last=len(waiting) == 1)
    return None


def _must_follow_a_queued_call(context: ToolContext, asked: ToolCall, senders: Senders) -> bool:
    """A call whose connection was full is sent by a worker, and still keeps its order."""
    skill = context.skill_index.get(asked.name)
    is_write = skill is not None and _changes_things(skill)
    senders.finish_those_before(asked.arguments, is_write=is_write)
    return any(
        (is_write or call.is_write) and _may_overlap(asked.arguments, call.arguments)
        for call in context.transcript.awaited
        if call.waits_for_backend
    )


def _wait_for_calls(transcript: Transcript, turn: Turn, senders: Senders) -> None:
    senders.finish_all()
    with transaction.atomic():
        # With the calls locked, one that ends now either is seen here or finds the run parked.
        calls = {id: locked_call(id) for id in sorted({call.id for call in transcript.awaited})}
        for step in turn.acts:
            step.call = calls.get(step.call_id or "")
        if any(call.waits_for_backend for call in calls.values()):
            with fenced(transcript.run):
                park(transcript.run, list(calls.values()))


def _use(context: ToolContext, tool: OwnTool, asked: ToolCall) -> None:
    transcript = context.transcript
    facts: dict[str, Any] = {
        "tool": tool.name,
        "key": asked.key,
        "repeat": is_one_repeat_too_many(transcript, asked),
    }
    with fenced(transcript.run):
        try:
            if cause := _unusable(context):
                raise Refused("invalid_arguments", cause)
            if facts["repeat"]:
                raise Refused("held", _too_often())
            with transaction.atomic():
                done = tool.use(context, asked.arguments)
        except Refused as refusal:
            result = {
                "status": "failed",
                "code": refusal.code,
                "message": refusal.message,
                "data": {},
            }
        else:
            result = {"status": "success", "code": "ok", "message": done.message, "data": done.data}
            facts |= done.facts
        transcript.add(Step.Kind.ACT, result=result, **facts)


def _proposal_and_facts(context: ToolContext, asked: ToolCall) -> tuple[Proposal, dict[str, Any]]:
    """What to ask of the gate, and what its step will record."""
    transcript, skill = context.transcript, context.skill_index.get(asked.name)
    changes_things = skill is not None and _changes_things(skill)
    held, is_repeat = "", is_one_repeat_too_many(transcript, asked)
    if changes_things:
        if any(it.name in own_tools.ASKING for it in context.turn.tool_calls):
            held = _("You also asked the user something. Wait for the answer before you do this.")
        elif was_declined(transcript):
            held = _("The user said no, so nothing is changed until they ask again.")

    proposal = _proposal(context, asked, _too_often() if is_repeat else held)
    facts: dict[str, Any] = {
        "key": asked.key,
        "repeat": is_repeat,
        "loaded": [skill.name] if skill else [],
    }
    return proposal, facts


@concurrency.waiting_for_a_place
@reading_facts
def _submit(
    proposal: Proposal,
    transcript: Transcript,
    facts: dict[str, Any],
    senders: Senders,
    *,
    is_last: bool,
) -> None:
    run = transcript.run
    with reading_before_storing():
        admission = gate.admit(proposal)
        with fenced(run):
            step = _add_act(transcript, call := admission.call, facts)
            # Nobody else sees a new call before this commits, so none can end it unnoticed.
            is_new = call.run_id == run.id and len(transcript.turns[-1].tool_calls) == 1
            if is_new and call.state == State.WAITING:
                park(run, [call])
    if admission.destination:
        senders.start(step, admission.send, in_this_thread=is_last)
        run.marker = None  # that may have taken long


def _add_act(transcript: Transcript, call: Call, facts: dict[str, Any]) -> Step:
    step = transcript.add(Step.Kind.ACT, call=call, tool=call.skill_name, **facts)
    if facts["loaded"] and _was_taken_for_unmet(transcript):
        note_met(transcript.run.id)
    return step


def _changes_things(skill: SkillDefinition) -> bool:
    """A workflow may be low risk and still write, as each of its steps meets its own level."""
    return skill.risk != "low" or bool(skill.action.workflow and destination_of(skill).is_write)


def _was_taken_for_unmet(transcript: Transcript) -> bool:
    """A question in plain text may have been a refusal, until a skill turns out to fit."""
    kinds = {step.kind for step in transcript.steps}
    return Step.Kind.QUESTION in kinds and Step.Kind.ANSWER not in kinds


def _proposal(context: ToolContext, asked: ToolCall, held: str) -> Proposal:
    transcript, run = context.transcript, context.transcript.run
    mask, memory_mask = transcript.mask, transcript.memory_mask
    unsigned = Proposal(
        skill=asked.name,
        arguments=asked.arguments,
        unusable=_unusable(context),
        held=held,
        actor=run.actor,
        agent=None,
        entrance=Entrance.RUN,
        run_id=run.id,
        words=transcript.words,
        logged_words=transcript.logged_words(transcript.widened(mask | memory_mask)),
        note=memory_mask.hide_text(context.turn.plan.text)[:2000],
        conversation=partial(conversation_in, transcript),
        mask=mask,
        bucket=transcript.bucket,
    )
    return transcript.stage.sign(unsigned)


def _unusable(context: ToolContext) -> str:
    is_cut = context.turn.plan.facts["truncated"]
    return _("Your reply was cut off, so nothing in it ran.") if is_cut else ""


def _too_often() -> str:
    return _("This same call keeps giving the same result, so it was not made again.")
