"""What a run works with: a model, instructions, limits and skills. Usually they are its agent's."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from countersign import jsontext
from countersign.messages import gettext as _
from skills.calls.models import Call, Entrance, Mode
from skills.calls.proposals import Proposal
from skills.catalog.definitions.contracts import Contract, Schema
from skills.catalog.definitions.setup import AgentDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.grants import scope_of
from skills.catalog.pins import Bucket
from skills.catalog.references import DEFAULT_MODEL
from skills.catalog.search import SkillIndex, index_at
from skills.catalog.search.cards import Card
from skills.catalog.workflows.members import Members
from skills.llm.answers import ASK_FOR_JSON, Unusable, json_in
from skills.runs.models import Run

ONE_STEP = (
    "You carry out one step of a workflow. Reach the goal with your tools. There is no user to "
    "ask, so do not end with a question or a summary. When you are done:"
)


class Stage(Protocol):
    @property
    def terms(self) -> AgentDefinition: ...

    def skill_index(self, bucket: Bucket) -> SkillIndex: ...

    def sign(self, proposal: Proposal) -> Proposal:
        """The proposal, saying who it comes from."""


class AgentStage:
    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def terms(self) -> AgentDefinition:
        assert self._run.agent
        return self._run.agent.definition

    def skill_index(self, bucket: Bucket) -> SkillIndex:
        run = self._run
        assert run.agent
        return index_at(run.catalog.marker, run.agent, run.requester, bucket, scope_of(run.key))

    def sign(self, proposal: Proposal) -> Proposal:
        run = self._run  # the gate notices if its agent, key or person has changed since
        return replace(proposal, agent=run.agent, key=run.key, requester=run.requester)


@dataclass(frozen=True)
class Brief:
    skills: list[str]  # each perhaps with its pin
    returns: Schema | None
    model: str | None


class StepStage:
    """A workflow's agent step. It has no user to ask, and only the skills that the step lists."""

    def __init__(self, run: Run) -> None:
        assert run.parent
        self._workflow, self._brief = run.parent, Brief(**run.brief)
        self._pins = dict(map(name_and_pin, self._brief.skills))
        own = run.agent.definition if run.agent else AgentDefinition(name="step")
        ending = (
            ASK_FOR_JSON % jsontext.dumps(it) if (it := self._brief.returns) else "Reply in text."
        )
        self.terms = own.model_copy(
            update={
                "model": self._brief.model or own.model or DEFAULT_MODEL,
                "instructions": f"{ONE_STEP} {ending}",
            }
        )

    def skill_index(self, bucket: Bucket) -> SkillIndex:
        skills = map(Members().get, self._brief.skills)
        return SkillIndex((Card(skill) for skill in skills if skill), is_whole=True)

    def sign(self, proposal: Proposal) -> Proposal:
        workflow = Call.objects.select_related("agent", "requester", "key").get(
            pk=self._workflow.pk
        )
        is_listed = proposal.skill in self._pins
        return replace(
            proposal,
            agent=workflow.agent,
            key=workflow.key,
            requester=workflow.requester,
            mode=Mode(workflow.mode),
            entrance=Entrance.STEP,
            parent=workflow,
            pin=self._pins.get(proposal.skill, ""),
            bucket=None,
            # The goal is the author's wording, and must not pass for the requester's on a card.
            words=workflow.words,
            logged_words=workflow.logged_words,
            barred="" if is_listed else _("This step may not use that skill."),
        )


def stage_of(run: Run) -> Stage:
    return StepStage(run) if run.parent_id else AgentStage(run)


def data_in(answer: str, brief: Brief) -> Any:
    """An agent step's result. Raises Unusable if the answer breaks its contract."""
    if not brief.returns:
        return {"text": answer}
    if problems := Contract(brief.returns, "the answer").problems(data := json_in(answer)):
        raise Unusable(_("; ").join(problems[:5]))
    return data
