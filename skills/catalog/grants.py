"""Which versions an agent may call, and for whom."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from accounts.models import Person
from audit.errors import Refused
from skills.catalog.models import Agent, Connection, Skill, Version
from skills.catalog.references import Destination, destination_of
from skills.catalog.resolving import Lot, resolve
from skills.catalog.safeguards import weaker_checks


def pin_of(agent: Agent, skill_name: str) -> str:
    return dict(agent.definition.named_skills).get(skill_name, "")


def may_call(agent: Agent, version: Version, destination: Destination) -> bool:
    skill = version.definition
    if pins := [pin for name, pin in agent.definition.named_skills if name == skill.name]:
        return any(version.fits(pin) for pin in pins)
    return agent.definition.grants_reads_in(skill.domain) and not destination.is_write


def check_pin(agent: Agent, skill: Skill, version: Version) -> None:
    """A caller's choice of version must be no way around what was tightened since."""
    usual = resolve(skill, pin_of(agent, skill.name))
    if not usual or version in (usual, skill.candidate):
        return
    if any(weaker_checks(usual.definition, version.definition)):
        message = _("%(asked)s has weaker safeguards than %(usual)s, so it cannot be asked for.")
        raise Refused("forbidden", message % {"asked": version, "usual": usual.number})


def in_any(person: Person | None, groups: Iterable[str]) -> bool:
    """Whether the person passes a limit to these groups. No groups is no limit."""
    return not groups or (person is not None and not person.group_names.isdisjoint(groups))


def acted_for(agent: Agent, username: str) -> Person | None:
    """The person whom an agent's key names in on_behalf_of."""
    if not username:
        return None
    named = Person.objects.filter(username=username, is_active=True).first()
    if not named or not in_any(named, agent.definition.acts_for):
        message = _("on_behalf_of names no active person that this agent may act for.")
        raise Refused("forbidden", message)
    return named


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
