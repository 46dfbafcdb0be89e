"""The agents and skills that a change to one skill would reach."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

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
    mentioning = Version.objects.filter(data__contains=f'"skill":"{skill.name}"')
    for other in Skill.objects.filter(live__in=mentioning).select_related("live"):
        assert other.live
        for role, companion in other.live.definition.companions.items():
            if companion.skill == skill.name:
                found.append(Dependent(other.name, _("a skill, as its %s") % role, is_agent=False))
    return found


def pinned_by(version: Version) -> list[str]:
    """The agents whose pin leads to this version."""
    skill = version.skill
    pins = {it.name: dict(it.definition.named_skills).get(skill.name) for it in Agent.objects.all()}
    return [name for name, pin in pins.items() if pin and resolve(skill, pin) == version]
