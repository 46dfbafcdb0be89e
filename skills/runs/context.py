"""A run's context: the latest of its conversation that fits, and the task that it is working on."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from django.utils.text import Truncator

from countersign import jsontext
from skills.calls.cards import outcome_of_change
from skills.llm.client import Message
from skills.llm.tokens import count_in_messages, start_of
from skills.runs.changes import changes_in
from skills.runs.models import Memory, Step
from skills.runs.questions import answered
from skills.runs.replies import portable, replayable, tool_calls_of
from skills.runs.transcript import Transcript, Turn

LONGEST_RESULT, SHORTEST_PAGE = 4000, 100  # tokens
MOST_CHANGES = 50

LONGEST_GOAL, LONGEST_LINE, MOST_LINES = 500, 200, 12


def page_size(room: int, turn: Turn) -> int:
    """All of a turn's results together get a third of the room."""
    return max(min(room // (3 * max(len(turn.tool_calls), 2)), LONGEST_RESULT), SHORTEST_PAGE)


def page_of(text: str, offset: int, tokens: int) -> dict[str, Any]:
    part = start_of(text[offset:], tokens)
    end = offset + len(part)
    return {"text": part, "characters": len(text), "next_offset": end if end < len(text) else None}


class History:
    """The conversation in parts that stay whole, such as a reply's calls with their results."""

    def __init__(self, transcript: Transcript, model: str, room: int, known: list[Memory]) -> None:
        self.has_cut = False
        self._model, self._room, self._known = model, room, known
        turns = {turn.plan.number: turn for turn in transcript.turns}
        self._parts: list[list[Message]] = []
        self._users: list[int] = []  # which parts are the user's
        for step in transcript.steps:
            if step.kind == Step.Kind.USER:
                self._users.append(len(self._parts))
            if step.kind == Step.Kind.CORRECTION:
                self._parts[-1].append(step.message)
            elif step.message:
                turn, message = turns.get(step.number), self._replayed(step)
                self._parts.append([message, *(self._results(turn, message) if turn else [])])

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def latest(self, *, tokens: int) -> list[Message]:
        """Always the user's last message and the last turn, and it starts with the user."""
        last, asked = len(self._parts) - 1, self._users[-1]
        kept = {asked, last}
        tokens -= sum(map(self._cost, kept))
        for at in reversed(range(last)):
            if at not in kept and (tokens := tokens - self._cost(at)) < 0:
                break
            kept.add(at)
        first = min(kept.intersection(self._users))
        return [message for at in sorted(kept) if at >= first for message in self._parts[at]]

    def _cost(self, at: int) -> int:
        return count_in_messages(self._parts[at])

    def _replayed(self, step: Step) -> Message:
        if step.kind == Step.Kind.USER:
            return dict(step.message)
        is_own = step.facts.get("model") == self._model
        return replayable(step.message if is_own else portable(step.message))

    def _results(self, turn: Turn, replayed: Message) -> Iterator[Message]:
        calls = tool_calls_of(replayed)  # for another model, they have other ids
        for asked, act, seen in zip(calls, turn.acts, turn.observations, strict=True):
            result = act.result.as_data()
            if act.call:
                del result["approval_url"], result["repeated"]  # of use only to outside agents
                result["data"] = self._within(result["data"], page_size(self._room, turn))
                if changes := result.get("changes"):
                    result["changes"] = changes[-MOST_CHANGES:]  # its message counts them all
            else:
                result = self._own(act)
            if advice := seen.facts["advice"]:
                result["next"] = advice
            yield {"role": "tool", "tool_call_id": asked.id, "content": jsontext.dumps(result)}

    def _within(self, data: Any, tokens: int) -> Any:
        page = page_of(jsontext.dumps(data), 0, tokens)
        if page["next_offset"] is None:
            return data
        self.has_cut = True
        return {"cut": "This is only the start. read_result gives more.", **page}

    def _own(self, act: Step) -> dict[str, Any]:
        result = dict(act.facts["result"])
        # The step holds only their ids, so that a deleted memory is gone from here too.
        if "memories" in act.facts:
            read = [memory for memory in self._known if memory.id in act.facts["memories"]]
            result["data"] = {**result["data"], "memories": {it.topic: it.text for it in read}}
        return result


@dataclass(frozen=True)
class Task:
    # As the model noted them. Until it notes a goal, that is the user's first message.
    goal: str
    constraints: list[str]
    progress: list[str]
    facts: list[str]
    # As Countersign saw them, so no model can forget or invent one.
    request: str  # a later message of the user's that is now being worked on
    changes: list[str]
    answers: list[str]

    def as_data(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def task_of(transcript: Transcript) -> Task:
    run, steps = transcript.run, transcript.steps
    request = next(iter(transcript.request), "")
    changes = [f"{it.summary}: {outcome_of_change(it).label}" for it in changes_in(steps)]
    answers = [
        f"{asked} → {Truncator(said).chars(LONGEST_LINE)}" for asked, said in answered(steps)
    ]
    return Task(
        goal=run.task.get("goal") or Truncator(run.input).chars(LONGEST_GOAL),
        constraints=run.task.get("constraints", []),
        progress=run.task.get("progress", []),
        facts=run.task.get("facts", []),
        request="" if request == steps[0].text else Truncator(request).chars(LONGEST_GOAL),
        changes=changes[-MOST_LINES:],
        answers=answers[-MOST_LINES:],
    )
