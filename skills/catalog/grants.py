"""Which versions an agent may call, and for whom."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from accounts.models import Key, Person
from accounts.models.people import active_person
from accounts.scopes import UNLIMITED, Scope
from audit.errors import Refused
from skills.catalog.definitions.setup import ANYONE
from skills.catalog.models import Agent, Connection, Skill, Version
from skills.catalog.references import Destination, destination_of
from skills.catalog.resolving import Lot, resolve
from skills.catalog.safeguards import weaker_checks


def agent_of(key: Key) -> Agent:
    return Agent.with_id(key.agent_id)


def scope_of(key: Key | None) -> Scope:
    return key.scope if key else UNLIMITED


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


def in_any(person: Person | None, groups: Collection[str]) -> bool:
    """As `Person.is_within`, for a call that may be for nobody."""
    return person.is_within(groups) if person else not groups


def may_act_for(agent: Agent, person: Person) -> bool:
    """Whether the agent's keys may name the person. With no `acts_for`, they name nobody."""
    groups = agent.definition.acts_for
    return ANYONE in groups or not person.group_names.isdisjoint(groups)


def may_not_act_for(agent: Agent) -> Refused:
    """It depends on the agent alone, so that a key cannot learn from it which usernames exist."""
    if not agent.definition.acts_for:
        message = _(
            "The agent %s may name nobody in on_behalf_of. An administrator can set its acts_for"
            ' to some groups, or to "*" for anyone.'
        )
    else:
        message = _(
            "on_behalf_of names no active person that the agent %s may act for. Check the"
            " username, or ask an administrator to add their group to its acts_for."
        )
    return Refused("forbidden", message % agent.name)


def acted_for(agent: Agent, username: str) -> Person | None:
    """The person whom an agent's key names in on_behalf_of."""
    if not username:
        return None
    named = active_person(username)
    if not (named and may_act_for(agent, named)):
        raise may_not_act_for(agent)
    return named


def granted_versions(
    agent: Agent, lot: Lot | None = None, scope: Scope = UNLIMITED
) -> list[Version]:
    """For each skill that the agent may call within the scope, the version it would get."""
    connections = {connection.name: connection for connection in Connection.objects.all()}
    pins = dict(agent.definition.named_skills)
    skills = Skill.objects.select_related("live", "candidate").defer("data").exclude(live=None)
    if len(pins) == len(agent.definition.skills):
        skills = skills.filter(name__in=pins)
    granted = []
    for skill in skills:
        if not (version := resolve(skill, pins.get(skill.name, ""), lot)):
            continue
        destination = destination_of(version.definition, connections)
        is_covered = scope.covers(skill.name, is_write=destination.is_write)
        if is_covered and may_call(agent, version, destination):
            version.skill = skill
            granted.append(version)
    return granted
