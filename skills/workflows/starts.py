"""A person starting or stopping a workflow themselves, with no model in between."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from accounts.models import Person
from accounts.roles import ASKING_ROLES
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english
from skills.calls import conversations, gate
from skills.calls.access import logging_refusals, may_undo
from skills.calls.cancellations import cancel_unsent
from skills.calls.models import UNDER_WAY, Call, Entrance
from skills.calls.proposals import Proposal
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.grants import in_any
from skills.catalog.models import Agent
from skills.catalog.search import indexes_for


@dataclass(frozen=True)
class Offer:
    skill: SkillDefinition
    agent: Agent  # whose grant it is


def offers_for(person: Person) -> dict[str, Offer]:
    """The workflows of the agents that the person could ask, or that name one of their groups."""
    offers: dict[str, Offer] = {}
    agents = list(_agents(person)) if person.has_role(*ASKING_ROLES) else []
    for agent, skill_index in zip(agents, indexes_for(agents, person), strict=True):
        for skill in filter(None, map(skill_index.get, skill_index.names)):
            if skill.action.workflow:
                offers.setdefault(skill.name, Offer(skill, agent))
    return dict(sorted(offers.items()))


@in_english()
def start(offer: Offer, arguments: dict[str, Any], *, person: Person, once: str = "") -> Call:
    proposal = Proposal(
        skill=offer.skill.name,
        arguments=arguments,
        actor=person.actor,
        agent=offer.agent,
        entrance=Entrance.FORM,
        requester=person,
        conversation=lambda: conversations.typed(arguments),
        idempotency_key=once and f"{person.id} {once}",
    )
    return gate.submit(proposal)


def may_stop(call: Call, person: Person) -> bool:
    return call.is_workflow and call.state in UNDER_WAY and may_undo(person, call)


@in_english()
def stop(call: Call, *, person: Person) -> None:
    """A step that is on its way still ends, and nothing is undone."""
    with logging_refusals(call, "stop", actor=person.actor), transaction.atomic():
        if not may_undo(person, call):
            raise Refused("forbidden", _("Only its requester or one of its reviewers can do this."))
        if not may_stop(call, person):
            raise Refused("conflict", _("Only a workflow that is under way can be stopped."))
        cancel_unsent(Call.objects.filter(pk=call.id), actor=person.actor)


def _agents(person: Person) -> Iterator[Agent]:
    for agent in Agent.objects.filter(paused=False):
        terms = agent.definition
        if (terms.model or terms.allowed_groups) and in_any(person, terms.allowed_groups):
            yield agent
