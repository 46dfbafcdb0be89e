"""The agents and skills that a change to one skill would reach."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from urllib.parse import unquote

from django.db.models import Q

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import HttpAction
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.models import Agent, Skill, Version
from skills.catalog.models.skills import with_live_versions
from skills.catalog.pins import resolve
from skills.catalog.references import destination_of
from skills.catalog.releases.safeguards import concerns

ANY_DEPTH = "/"  # stands for a segment whose argument may hold slashes
FORMAT_SUFFIX = re.compile(r"\.(json|xml|csv|txt|html?|ya?ml)$")


@dataclass(frozen=True)
class Dependent:
    name: str
    how: str
    pin: str = ""
    is_agent: bool = True


def dependents_of(skill: Skill, *, of_the_draft: bool = True) -> list[Dependent]:
    """Whatever calls the skill now, or would once its draft is published."""
    definitions = [skill.live.definition] if skill.live else []
    definitions += [skill.draft] if of_the_draft else []
    domains = {it.domain for it in definitions if not destination_of(it).is_write}
    found = []
    for agent in Agent.objects.all():
        named = dict(agent.definition.named_skills)
        if pin := named.get(skill.name):
            found.append(Dependent(agent.name, _("an agent, pinned to %s") % pin, pin))
        elif skill.name in named:
            found.append(Dependent(agent.name, _("an agent")))
        elif any(map(agent.definition.grants_reads_in, domains)):
            found.append(Dependent(agent.name, _("an agent that may use any such read")))
    for other in (it.definition for it in _users_of(skill)):
        for role in _roles_in(other, skill):
            found.append(Dependent(other.name, _("a skill, as its %s") % role, is_agent=False))
        for pin in _pins_in(other, skill):
            is_a_step = f"{skill.name}@{pin}" in other.step_skills
            how = _("a workflow, pinned to %s") if is_a_step else _("a policy, pinned to %s")
            how %= pin
            found.append(Dependent(other.name, how, pin, is_agent=False))
    return list(dict.fromkeys(found))


def relying_on(skill: Skill, majors: Collection[int]) -> list[SkillDefinition]:
    """The skills that would call a new version of these majors, and the workflows around them."""
    found: dict[str, SkillDefinition] = {}
    waiting = [(skill, {str(major) for major in majors})]
    while waiting:
        used, pins = waiting.pop(0)
        for version in _users_of(used):
            other = version.definition
            is_reached = _roles_in(other, used) or pins.intersection(_pins_in(other, used))
            if is_reached and version.id not in found and version.skill_id != skill.id:
                found[version.id] = other
                # Go on to indirect users only through workflows, which pass a result on.
                waiting += [(version.skill, {str(version.major)})] if other.step_skills else []
    return list(found.values())


def pinned_by(version: Version, seen: Collection[str] = ()) -> list[str]:
    """The agents and workflows whose pin leads to this version."""
    skill = version.skill
    pins = [
        (agent.name, pin)
        for agent in Agent.objects.all()
        for name, pin in agent.definition.named_skills
        if name == skill.name
    ]
    workflows = (it.definition for it in _users_of(skill, (*seen, version.id)))
    pins += [(it.name, pin) for it in workflows for pin in _pins_in(it, skill)]
    return list(dict.fromkeys(name for name, pin in pins if pin and resolve(skill, pin) == version))


def guarded_twins(skill: SkillDefinition, live: SkillDefinition | None) -> list[SkillDefinition]:
    """The other reads whose approval or groups this skill would bypass, by making the same request.
    Those that `live` already bypasses are left out."""
    remote = skill.action.remote
    if not remote or destination_of(skill).is_write:
        return []
    guarded = Skill.objects.exclude(name=skill.name).filter(
        Q(live__data__contains='"risk":"high"') | Q(live__data__contains='"allowed_groups":'),
        live__data__contains=f'"connection":"{remote.connection}"',
    )
    others = (it.live.definition for it in with_live_versions(guarded) if it.live)
    return [it for it in others if _bypasses(skill, it) and not (live and _bypasses(live, it))]


def _bypasses(skill: SkillDefinition, other: SkillDefinition) -> bool:
    if skill.action.target != other.action.target or not _may_send_same_request(skill, other):
        return False
    return any(it.key in ("risk", "allowed_groups") for it in concerns(other, skill))


def _may_send_same_request(skill: SkillDefinition, other: SkillDefinition) -> bool:
    mine, theirs = skill.action.http, other.action.http
    if skill.action.mcp and other.action.mcp:
        return skill.action.mcp.tool == other.action.mcp.tool
    if not (mine and theirs and mine.method == theirs.method):
        return False
    for own, its in zip_longest(_route(mine), _route(theirs), fillvalue=""):
        if own and its and ANY_DEPTH in (own, its):
            return True
        if own != its and not (own and its and "{" in own + its):
            return False
    return True


def _route(action: HttpAction) -> Iterator[str]:
    """The path's segments, without what many servers drop before they route it."""
    deep = [f"{{{name}}}" for name in action.allow_separators]
    for segment in re.split(r"[/\\]", unquote(action.path.partition("?")[0])):
        if any(placeholder in segment for placeholder in deep):
            yield ANY_DEPTH
        elif plain := FORMAT_SUFFIX.sub("", segment.partition(";")[0].strip().lower()):
            yield plain


def _users_of(skill: Skill, seen: Collection[str] = ()) -> list[Version]:
    """The versions that call the skill, and are live, on trial or pinned."""
    mentions = Version.objects.filter(data__regex=f'"{skill.name}(@[0-9]+)?"').exclude(pk__in=seen)
    return [
        it
        for it in mentions.select_related("skill").defer("skill__data")
        if _roles_in(it.definition, skill) or _pins_in(it.definition, skill)
        if it.id in (it.skill.live_id, it.skill.candidate_id) or pinned_by(it, seen)
    ]


def _roles_in(other: SkillDefinition, skill: Skill) -> list[str]:
    return [role for role, companion in other.companions.items() if companion.skill == skill.name]


def _pins_in(other: SkillDefinition, skill: Skill) -> list[str]:
    return [pin for name, pin in map(name_and_pin, other.pinned_skills) if name == skill.name]
