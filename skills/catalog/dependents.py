"""The agents and skills that a change to one skill would reach."""

from dataclasses import dataclass

from django.db.models import Q
from django.utils.translation import gettext as _

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.models import Agent, Skill, Version
from skills.catalog.references import destination_of
from skills.catalog.resolving import resolve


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
    for other in _mentioning(skill):
        for role, companion in other.companions.items():
            if companion.skill == skill.name:
                found.append(Dependent(other.name, _("a skill, as its %s") % role, is_agent=False))
        for pin in _pins_in(other, skill):
            how = _("a workflow, pinned to %s") % pin
            found.append(Dependent(other.name, how, pin, is_agent=False))
    return list(dict.fromkeys(found))


def _mentioning(skill: Skill) -> list[SkillDefinition]:
    versions = Version.objects.filter(data__regex=f'"{skill.name}(@[0-9]+)?"')
    others = Skill.objects.filter(Q(live__in=versions) | Q(candidate__in=versions))
    in_use = (it for other in others.select_related("live") for it in (other.live, other.candidate))
    return [version.definition for version in in_use if version]


def _pins_in(workflow: SkillDefinition, skill: Skill) -> list[str]:
    return [pin for name, pin in map(name_and_pin, workflow.step_skills) if name == skill.name]


def pinned_by(version: Version) -> list[str]:
    """The agents and workflows whose pin leads to this version."""
    skill = version.skill
    pins = [
        (it.name, dict(it.definition.named_skills).get(skill.name)) for it in Agent.objects.all()
    ]
    pins += [(it.name, pin) for it in _mentioning(skill) for pin in _pins_in(it, skill)]
    return list(dict.fromkeys(name for name, pin in pins if pin and resolve(skill, pin) == version))
