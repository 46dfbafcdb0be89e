"""What a run works with: a model, instructions, limits and skills. Usually they are its agent's."""

from dataclasses import replace
from typing import Protocol

from skills.calls.proposals import Proposal
from skills.catalog.definitions.setup import AgentDefinition
from skills.catalog.finding import Shelf, shelf_for
from skills.catalog.resolving import Lot
from skills.runs.models import Run


class Stage(Protocol):
    @property
    def terms(self) -> AgentDefinition: ...

    def shelf(self, lot: Lot) -> Shelf: ...

    def sign(self, proposal: Proposal) -> Proposal:
        """The proposal, saying who it comes from."""


class AgentStage:
    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def terms(self) -> AgentDefinition:
        assert self._run.agent
        return self._run.agent.definition

    def shelf(self, lot: Lot) -> Shelf:
        assert self._run.agent
        return shelf_for(self._run.agent, self._run.requester, lot)

    def sign(self, proposal: Proposal) -> Proposal:
        # A pause or a revoked key must stop the very next call, so nothing here may be stale.
        run = Run.objects.select_related("agent", "requester", "key").get(pk=self._run.pk)
        return replace(proposal, agent=run.agent, key=run.key, requester=run.requester)
