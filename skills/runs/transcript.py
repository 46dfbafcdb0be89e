"""A run's steps, and the questions that the loop asks of them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from audit.log import Trail
from audit.masking import Mask, texts_in
from countersign.sql import Select, execute, insert
from skills.calls.models import Call, with_catalog
from skills.calls.sensitive import unplaced
from skills.catalog.pins import Bucket
from skills.catalog.search import SkillIndex
from skills.catalog.snapshot import MARKER
from skills.llm.client import Message
from skills.runs.models import Run, Step
from skills.runs.replies import ToolCall, tool_calls_of
from skills.runs.stages import Stage, stage_of

LONGEST_WORDS = 4000
Kind = Step.Kind


@dataclass
class Turn:
    """A reply of the model that is neither a question nor an answer, and what came of it."""

    plan: Step
    acts: list[Step] = field(default_factory=list)
    observations: list[Step] = field(default_factory=list)

    @cached_property
    def tool_calls(self) -> list[ToolCall]:
        return tool_calls_of(self.plan.message or {})


def of_kind(kind: Step.Kind, steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.kind == kind]


class Transcript:
    def __init__(self, run: Run, stage: Stage | None = None) -> None:
        self.run, self.stage = run, stage or stage_of(run)
        self.steps: list[Step] = []
        self.turns: list[Turn] = []
        for step in [] if run._state.adding else _steps_of(run.id):
            self._take_in(step)

    def _take_in(self, step: Step) -> None:
        self.steps.append(step)
        if step.kind == Kind.PLAN:
            self.turns.append(Turn(step))
        elif step.kind == Kind.ACT:
            self.turns[-1].acts.append(step)
        elif step.kind == Kind.OBSERVE:
            self.turns[-1].observations.append(step)

    def add(
        self,
        kind: Step.Kind,
        message: Message | None = None,
        /,
        *,
        call: Call | None = None,
        tokens: int = 0,
        **facts: Any,
    ) -> Step:
        """Store a step. The caller holds the run's lock."""
        step = Step(
            run=self.run,
            number=len(self.steps) + 1,
            kind=kind,
            message=message,
            facts=facts,
            call=call,
            tokens=tokens,
        )
        insert(step)
        self._take_in(step)
        return step

    def since(self, *kinds: Step.Kind) -> list[Step]:
        """The steps after the last one of these kinds."""
        start = max((step.number for step in self.steps if step.kind in kinds), default=0)
        return self.steps[start:]

    def turns_among(self, last_steps: list[Step]) -> list[Turn]:
        start = len(self.steps) - len(last_steps)
        return [turn for turn in self.turns if turn.plan.number > start]

    @property
    def open_turn(self) -> Turn | None:
        """The turn whose results the model has not been given yet."""
        is_open = self.steps and self.steps[-1].kind in (Kind.PLAN, Kind.ACT)
        return self.turns[-1] if is_open else None

    @property
    def unsubmitted(self) -> list[ToolCall]:
        return turn.tool_calls[len(turn.acts) :] if (turn := self.open_turn) else []

    @property
    def awaited(self) -> list[Call]:
        return [act.call for act in turn.acts if act.call] if (turn := self.open_turn) else []

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [it for turn in self.turns for it in turn.tool_calls]

    @property
    def question(self) -> Step | None:
        return self.steps[-1] if self.run.state == Run.State.WAITING_INPUT else None

    @property
    def request(self) -> list[str]:
        """What the user has said since the last answer: a request, and their replies about it."""
        return [step.text for step in of_kind(Kind.USER, self.since(Kind.ANSWER))]

    @property
    def said(self) -> str:
        return "\n".join(step.text for step in of_kind(Kind.USER, self.steps))

    @property
    def words(self) -> str:
        """What the user has said, or the end of it."""
        return _end_of(self.said)

    def logged_words(self, mask: Mask) -> str:
        return _end_of(mask.hide_text(self.said))

    @property
    def memories_used(self) -> list[str]:
        return list(dict.fromkeys(id for it in self.steps for id in it.facts.get("memories", [])))

    @property
    def bucket(self) -> Bucket:
        """During a rollout, the whole run sees and calls one version of a skill."""
        return Bucket(self.run.id, {it.call.version_id for it in self.steps if it.call})

    @property
    def skill_index(self) -> SkillIndex:
        return self.stage.skill_index(self.bucket)

    @property
    def mask(self) -> Mask:
        """Every sensitive value that the run has met, those in calls still to come included."""
        known = {value for step in self.steps if step.call for value in step.call.hidden}
        known |= set(self.run.parent.hidden if self.run.parent else ())
        coming = self.unsubmitted
        skills = [it.name for it in coming if it.name.isprintable()]
        names = self.run.catalog.sensitive_in(skills) if skills else frozenset()
        learned = Mask(names).learning([it.arguments for it in coming])
        return Mask(values=learned.values | known)

    @property
    def boolean_mask(self) -> Mask:
        """The names of the sensitive booleans that it has met, for where it quotes them as JSON."""
        calls = filter(None, [self.run.parent, *(step.call for step in self.steps)])
        masks = (it.mask.following([it.arguments, it.data]) for it in calls if it.mask.names)
        return Mask(frozenset().union(*(it.names for it in masks)))

    @property
    def conversation_mask(self) -> Mask:
        """Also what may be sensitive, unless a call has taken it as an ordinary argument."""
        return self.widened(self.mask | self.memory_mask)

    def widened(self, known: Mask) -> Mask:
        """The conversation's mask, for whoever has `mask` and `memory_mask` already."""
        calls = [step.call for step in self.steps if step.call]
        taken = [
            it.arguments if it.logged_arguments is None else it.logged_arguments for it in calls
        ]
        taken += [it.arguments for it in self.unsubmitted]
        strays = frozenset().union(*(it.strays.values for it in calls))
        doubtful = Mask(values=strays.difference(texts_in(taken))) if strays else Mask()
        return known | self.boolean_mask | doubtful | unplaced(self.said, taken)

    @property
    def memory_mask(self) -> Mask:
        """For the conversation only. In arguments, it would let anyone hide their own order."""
        stored = _texts_remembered(self.run.requester_id)
        asked = [it.arguments for it in self.tool_calls if it.name == "remember"]
        # Only the user's own words can become one, and a model must not blank out its own.
        coming = {it for it in Mask(frozenset(["text"])).learning(asked).values if it in self.said}
        return Mask(values=frozenset(coming.union(stored)))

    @property
    def trail(self) -> Trail:
        run = self.run
        return Trail(
            {
                "run": run.id,
                "parent": run.parent_id,
                "agent": run.agent_id,
                "requester": run.requester_id,
            },
            {"agent": run.actor.name, "requester": run.requester and run.requester.username},
            self.conversation_mask,
        )


def _steps_of(run_id: str) -> list[Step]:
    steps = _with_calls(run_id)
    for step in steps:
        if step.call:
            with_catalog(step.call, vars(step)["marker"])
    return steps


_with_calls = Select(Step, "WHERE it.run_id = $1 ORDER BY number", related=["call"], marker=MARKER)


def _texts_remembered(person_id: str | None) -> list[str]:
    rows = (
        execute("SELECT text FROM runs_memory WHERE person_id = $1", person_id) if person_id else []
    )
    return [text for (text,) in rows]


def _end_of(text: str) -> str:
    return text if len(text) <= LONGEST_WORDS else f"…{text[-LONGEST_WORDS:]}"
