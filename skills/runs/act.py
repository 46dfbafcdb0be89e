"""Carrying out a reply's calls: through the gate in order, and then side by side."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from django.db import connection, transaction
from django.utils.translation import gettext as _

from countersign import jsontext
from countersign.errors import Refused
from skills.calls import concurrency, gate
from skills.calls.models import Call, Entrance, locked_call
from skills.calls.proposals import Proposal
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.references import destination_of
from skills.catalog.search.unmet import note_met
from skills.runs import own_tools
from skills.runs.limits import is_one_repeat_too_many
from skills.runs.models import Step
from skills.runs.own_tools import OwnTool, Scene
from skills.runs.questions import was_declined
from skills.runs.replies import ToolCall
from skills.runs.states import fenced, park
from skills.runs.transcript import Transcript, Turn

# For a whole worker, as each takes a database connection. Past it, a run sends its own in turn.
AT_ONCE = 16

_places = threading.Semaphore(AT_ONCE)


class Senders:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(AT_ONCE, "sender")
        self._sending: dict[Future[Call], Step] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()
        self.finish_all()

    def start(self, step: Step, send: Callable[[], Call], *, in_this_thread: bool) -> None:
        if in_this_thread or not _places.acquire(blocking=False):
            step.call = send()
        else:
            self._sending[self._pool.submit(_alone, send)] = step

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
            step.call = sent.result()


def _alone(send: Callable[[], Call]) -> Call:
    try:
        return send()
    finally:
        _places.release()
        connection.close()


def _may_overlap(*arguments: Any) -> bool:
    one, other = ({*map(jsontext.as_key, jsontext.leaves(it))} for it in arguments)
    return not (one and other) or not one.isdisjoint(other)


def act(transcript: Transcript) -> None:
    with Senders() as senders:
        while (turn := transcript.open_turn) and (waiting := transcript.unsubmitted):
            asked, scene = waiting[0], Scene(transcript, turn, transcript.shelf)
            if tool := own_tools.named(asked.name, scene.shelf):
                _use(scene, tool, asked)
            elif _must_follow_a_queued_call(scene, asked, senders):
                return _wait_for_calls(transcript, turn, senders)
            else:
                _propose(scene, asked, senders, is_last=len(waiting) == 1)
    return None


def _must_follow_a_queued_call(scene: Scene, asked: ToolCall, senders: Senders) -> bool:
    """A call whose connection was full is sent by a worker, and still keeps its order."""
    skill = scene.shelf.get(asked.name)
    is_write = skill is not None and _changes_things(skill)
    senders.finish_those_before(asked.arguments, is_write=is_write)
    return any(
        (is_write or call.is_write) and _may_overlap(asked.arguments, call.arguments)
        for call in scene.transcript.awaited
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


def _use(scene: Scene, tool: OwnTool, asked: ToolCall) -> None:
    transcript = scene.transcript
    facts: dict[str, Any] = {
        "tool": tool.name,
        "key": asked.key,
        "repeat": is_one_repeat_too_many(transcript, asked),
    }
    with fenced(transcript.run):
        try:
            if cause := _unusable(scene):
                raise Refused("invalid_arguments", cause)
            if facts["repeat"]:
                raise Refused("held", _too_often())
            with transaction.atomic():
                done = tool.use(scene, asked.arguments)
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


def _propose(scene: Scene, asked: ToolCall, senders: Senders, *, is_last: bool) -> None:
    transcript, skill = scene.transcript, scene.shelf.get(asked.name)
    changes_things = skill is not None and _changes_things(skill)
    held, is_repeat = "", is_one_repeat_too_many(transcript, asked)
    if changes_things:
        if any(it.name in own_tools.ASKING for it in scene.turn.tool_calls):
            held = _("You also asked the user something. Wait for the answer before you do this.")
        elif was_declined(transcript):
            held = _("The user said no, so nothing is changed until they ask again.")

    proposal = _proposal(scene, asked, _too_often() if is_repeat else held)
    facts: dict[str, Any] = {
        "key": asked.key,
        "repeat": is_repeat,
        "loaded": [skill.name] if skill else [],
    }
    _submit(proposal, transcript, facts, senders, is_last=is_last)


@concurrency.waiting_for_a_place
def _submit(
    proposal: Proposal,
    transcript: Transcript,
    facts: dict[str, Any],
    senders: Senders,
    *,
    is_last: bool,
) -> None:
    with transaction.atomic():
        admission = gate.admit(proposal)
        call = admission.call
        with fenced(transcript.run):
            step = transcript.add(Step.Kind.ACT, call=call, tool=call.skill_name, **facts)
            if facts["loaded"] and _was_taken_for_unmet(transcript):
                note_met(transcript.run.id)
    if admission.destination:
        senders.start(step, admission.send, in_this_thread=is_last)


def _changes_things(skill: SkillDefinition) -> bool:
    """A workflow may be low risk and still write, as each of its steps meets its own level."""
    return skill.risk != "low" or bool(skill.action.workflow and destination_of(skill).is_write)


def _was_taken_for_unmet(transcript: Transcript) -> bool:
    """A question in plain text may have been a refusal, until a skill turns out to fit."""
    kinds = {step.kind for step in transcript.steps}
    return Step.Kind.QUESTION in kinds and Step.Kind.ANSWER not in kinds


def _proposal(scene: Scene, asked: ToolCall, held: str) -> Proposal:
    transcript, run = scene.transcript, scene.transcript.run
    unsigned = Proposal(
        skill=asked.name,
        arguments=asked.arguments,
        unusable=_unusable(scene),
        held=held,
        actor=run.actor,
        agent=None,
        entrance=Entrance.RUN,
        run_id=run.id,
        words=transcript.words,
        logged_words=transcript.logged_words(transcript.conversation_mask),
        note=transcript.memory_mask.hide_text(scene.turn.plan.text)[:2000],
        mask=transcript.mask,
        lot=transcript.lot,
    )
    return transcript.stage.sign(unsigned)


def _unusable(scene: Scene) -> str:
    is_cut = scene.turn.plan.facts["truncated"]
    return _("Your reply was cut off, so nothing in it ran.") if is_cut else ""


def _too_often() -> str:
    return _("This same call keeps giving the same result, so it was not made again.")
