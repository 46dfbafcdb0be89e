"""Which versions an agent may call, for whom, and issuing the keys that it calls with."""

from collections.abc import Collection
from copy import copy
from datetime import timedelta
from typing import Any

from accounts.keys import connected_clients, issue_key, revoke_key
from accounts.models import Key, Person, active_person
from accounts.roles import ASKING_ROLES
from accounts.scopes import UNLIMITED, Scope
from audit.actors import Actor
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions.setup import ANYONE, AgentDefinition
from skills.catalog.models import Agent, Skill, Version, VersionStatus
from skills.catalog.models.skills import read_definitions
from skills.catalog.pins import Bucket, resolve
from skills.catalog.references import Destination, destination_of
from skills.catalog.releases.safeguards import Effect, breaks_limits, concerns, loosenings
from skills.catalog.snapshot import cached_snapshot, current_snapshot

# A policy relies on the reply of the major version that it was written for, and what the live
# version calls sensitive is masked in any version's.
ABOUT_THE_REPLY = (
    "returns",
    "errors",
    "sensitive",
    "action.http.success_when",
    "action.mcp.success_when",
)


def agent_of(key: Key) -> Agent:
    return as_held_by(key, current_snapshot().rows[key.agent_id])


def as_held_by(key: Key | None, agent: Agent) -> Agent:
    """A connected client's agent acts for the client's person alone, whatever `acts_for` says."""
    if key and key.requester_id:
        agent = copy(agent)
        agent.only_for = key.requester_id
    return agent


def last_known_agent_of(key: Key) -> Agent:
    """The key's agent from a possibly stale snapshot. That is enough for a proposal, as the gate
    looks the agent up again."""
    return cached_snapshot().rows.get(key.agent_id) or agent_of(key)


def scope_of(key: Key | None) -> Scope:
    return key.scope if key else UNLIMITED


def pin_of(agent: Agent, skill_name: str) -> str:
    return dict(agent.definition.named_skills).get(skill_name, "")


def may_call(agent: Agent, version: Version, destination: Destination) -> bool:
    skill = version.definition
    if pins := [pin for name, pin in agent.definition.named_skills if name == skill.name]:
        return any(version.fits(pin) for pin in pins)
    return agent.definition.grants_reads_in(skill.domain) and not destination.is_write


def check_pin(agent: Agent, skill: Skill, version: Version, pin: str) -> None:
    """Refuse a version that a caller asks for if it is weaker than the one it would get anyway."""
    usual = resolve(skill, pin_of(agent, skill.name))
    # If the pin also covers the live version, the rollout chose the candidate, not the caller.
    was_drawn = version == skill.candidate and usual == skill.live and usual and usual.fits(pin)
    if not usual or version == usual or was_drawn or _is_pinned_by(agent, skill, version):
        return
    _check_was_not_rolled_back(version)
    # A grant of all reads applies only if the skill is still a read.
    is_granted = may_call(agent, usual, destination_of(usual.definition))
    if not is_granted or loosenings(usual.definition, version.definition):
        raise _weaker(version, usual)


def check_pin_of_step(
    agent: Agent | None, skill: Skill, version: Version, arguments: Any, *, is_a_fact: bool = False
) -> None:
    """Refuse a step's or a fact's pinned version if it would bypass the live one's safeguards."""
    live = skill.live
    if not live or version == live or (agent and _is_pinned_by(agent, skill, version)):
        return
    _check_was_not_rolled_back(version)
    found = concerns(live.definition, version.definition)
    effects = {it.effect for it in found if not (is_a_fact and it.key in ABOUT_THE_REPLY)}
    if Effect.WEAKER in effects or (
        Effect.WIDER in effects and breaks_limits(live.definition, version.definition, arguments)
    ):
        raise _weaker(version, live)


def overruling(agent: Agent | None, skill: Skill, version: Version) -> Version | None:
    """The version that has replaced this one for the agent, or None."""
    if version.id in (skill.live_id, skill.candidate_id):
        return None
    is_kept = agent and _is_pinned_by(agent, skill, version)
    usual = None if is_kept else resolve(skill, pin_of(agent, skill.name) if agent else "")
    return usual if usual != version else None


def _is_pinned_by(agent: Agent, skill: Skill, version: Version) -> bool:
    """Whether one of the agent's pinned grants resolves to this version."""
    pins = (pin for name, pin in agent.definition.named_skills if name == skill.name and pin)
    return any(resolve(skill, pin) == version for pin in pins)


def _check_was_not_rolled_back(version: Version) -> None:
    if version.state == VersionStatus.State.ROLLED_BACK:
        raise Refused("forbidden", _("%s was rolled back, so it cannot be asked for.") % version)


def _weaker(asked: Version, usual: Version) -> Refused:
    message = _("%(asked)s has weaker safeguards than %(usual)s, so it cannot be asked for.")
    return Refused("forbidden", message % {"asked": asked, "usual": usual.number})


def in_any(person: Person | None, groups: Collection[str]) -> bool:
    """Like `Person.is_within`, but also for a call with no requester."""
    return person.is_within(groups) if person else not groups


def may_act_for(agent: Agent, person: Person) -> bool:
    """Whether the agent's keys may name the person. With no `acts_for`, they name nobody."""
    if agent.only_for:
        return person.id == agent.only_for and may_connect(agent.definition, person)
    groups = agent.definition.acts_for
    return ANYONE in groups or not person.group_names.isdisjoint(groups)


def may_connect(agent: AgentDefinition, person: Person) -> bool:
    """Whether the person may use the agent from an MCP client of their own."""
    return agent.oauth and person.has_role(*ASKING_ROLES) and person.is_within(agent.allowed_groups)


def revoke_lapsed_clients(changed: Agent | Person, actor: Actor) -> None:
    """Revoke the clients that a change has shut out, so that undoing it revives none."""
    theirs = {"agent_id" if isinstance(changed, Agent) else "requester": changed.pk}
    clients = list(connected_clients().filter(**theirs).prefetch_related("requester__groups"))
    agents = Agent.objects.in_bulk({it.agent_id for it in clients})
    for it in clients:
        if it.requester and not may_connect(agents[it.agent_id].definition, it.requester):
            reason = _("This person may no longer connect a client to this agent.")
            revoke_key(it, actor=actor, reason=reason)


def may_not_act_for(agent: Agent) -> Refused:
    """The refusal of an `on_behalf_of`. Its text depends only on the agent, so that a key cannot
    use it to learn which usernames exist."""
    if agent.only_for:
        message = _("A connected client acts only for its own person, while they may use %s.")
    elif not agent.definition.acts_for:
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
    agent: Agent, bucket: Bucket | None = None, scope: Scope = UNLIMITED
) -> list[Version]:
    """For each skill that the agent may call within the scope, the version it would get."""
    snapshot, pins = current_snapshot(), dict(agent.definition.named_skills)
    skills = list(snapshot.skills.values())
    if len(pins) == len(agent.definition.skills):
        skills = [it for it in skills if it.name in pins]
    read_definitions(it.live for it in skills if it.live)
    granted = []
    for skill in skills:
        if not (version := resolve(skill, pins.get(skill.name, ""), bucket)):
            continue
        destination = destination_of(version.definition, snapshot)
        is_covered = scope.covers(skill.name, is_write=destination.is_write)
        if is_covered and may_call(agent, version, destination):
            granted.append(version)
    return granted


def issue_key_to(
    holder: Agent | Person, *, actor: Actor, label: str, scope: Scope, lifetime: timedelta | None
) -> str:
    if isinstance(holder, Agent):
        _check_scope(holder, scope)
    return issue_key(holder.actor, actor=actor, label=label, scope=scope, lifetime=lifetime)


def _check_scope(agent: Agent, scope: Scope) -> None:
    """Refuse a new key's scope if it names a skill that the key could not call."""
    if not scope.skills:
        return
    usable = {it.skill.name for it in granted_versions(agent, scope=scope)}
    if others := sorted(scope.skills - usable):
        message = (
            _("These are not among the reads of %(agent)s: %(skills)s.")
            if scope.reads_only
            else _("These are not among the published skills of %(agent)s: %(skills)s.")
        )
        words = {"agent": agent.name, "skills": ", ".join(others)}
        raise Refused("invalid_request", message % words)
