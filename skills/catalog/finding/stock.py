"""Filling a shelf from the catalog."""

from accounts.models import Person
from skills.catalog.finding.shelves import Shelf
from skills.catalog.grants import granted_versions, in_any
from skills.catalog.models import Agent
from skills.catalog.resolving import Lot


def shelf_for(agent: Agent, person: Person | None, lot: Lot | None = None) -> Shelf:
    """Only what the gate would let this agent call for this person."""
    return Shelf(
        version.definition
        for version in granted_versions(agent, lot)
        if not version.skill.paused and in_any(person, version.definition.allowed_groups)
    )
