"""Which versions an agent may call, and for whom."""

from collections.abc import Iterable

from accounts.models import Person
from skills.catalog.models import Agent, Connection, Skill, Version
from skills.catalog.references import Destination, destination_of
from skills.catalog.resolving import Lot, resolve


def pin_of(agent: Agent, skill_name: str) -> str:
    return dict(agent.definition.named_skills).get(skill_name, "")


def may_call(agent: Agent, version: Version, destination: Destination) -> bool:
    skill = version.definition
    if pins := [pin for name, pin in agent.definition.named_skills if name == skill.name]:
        return any(version.fits(pin) for pin in pins)
    return agent.definition.grants_reads_in(skill.domain) and not destination.is_write


def in_any(person: Person | None, groups: Iterable[str]) -> bool:
    """Whether the person passes a limit to these groups. No groups is no limit."""
    return not groups or (person is not None and not person.group_names.isdisjoint(groups))


def granted_versions(agent: Agent, lot: Lot | None = None) -> list[Version]:
    """For each skill that the agent may call, the version that it would get."""
    connections = {connection.name: connection for connection in Connection.objects.all()}
    pins = dict(agent.definition.named_skills)
    skills = Skill.objects.select_related("live", "candidate").defer("data").exclude(live=None)
    if len(pins) == len(agent.definition.skills):
        skills = skills.filter(name__in=pins)
    granted = []
    for skill in skills:
        version = resolve(skill, pins.get(skill.name, ""), lot)
        if version and may_call(agent, version, destination_of(version.definition, connections)):
            version.skill = skill
            granted.append(version)
    return granted
