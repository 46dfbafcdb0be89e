"""The grants that an agent's page offers, and warnings about those that have little effect."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.grants import granted_versions
from skills.catalog.models import Agent, Skill, Version
from skills.catalog.models.skills import read_definitions, with_live_versions
from skills.catalog.own_words import of_skill
from skills.catalog.pins import resolve
from skills.catalog.snapshot import current_snapshot

WITH_RISK = {
    "low": gettext_lazy("%(skill)s (low risk)"),
    "medium": gettext_lazy("%(skill)s (medium risk)"),
    "high": gettext_lazy("%(skill)s (high risk)"),
}


def grant_choices(held: list[str]) -> dict[str, dict[str, str]]:
    skills = current_snapshot().skills.values()
    read_definitions(it.live for it in skills if it.live)
    named = {skill.name: _describe(skill) for skill in skills}
    earlier = Version.objects.filter(skill__live__major__gt=1).values_list("skill__name", "major")
    pins = {f"{name}@{major}" for name, major in earlier} | {it for it in held if _is_pin(it)}
    for pin in pins:
        name, number = name_and_pin(pin)
        named[pin] = _("%(name)s, kept at version %(number)s") % {"name": name, "number": number}
    domains = {skill.live.definition.domain for skill in skills if skill.live}
    domains |= {grant.removeprefix("domain:") for grant in held if grant.startswith("domain:")}
    in_domain = _("Every read in %(name)s (domain:%(name)s)")
    reads = {f"domain:{name}": in_domain % {"name": name} for name in sorted(domains) if name}
    return {
        _("Reads, including future ones"): {"*": _("Every read (*)"), **reads},
        _("One by one"): dict(sorted(named.items())),
    }


def grant_warnings(agent: Agent) -> Iterator[str]:
    yield from _about_named_skills(agent)
    broad = [it for it in agent.definition.skills if it == "*" or it.startswith("domain:")]
    if not broad:
        return
    granted = {version.definition.name for version in granted_versions(agent)}
    named = dict(agent.definition.named_skills)
    live = [it.live.definition for it in with_live_versions(Skill.objects.all()) if it.live]
    for grant in broad:
        covered = {skill.name for skill in live if grant in ("*", f"domain:{skill.domain}")}
        if writes := sorted(covered - granted - named.keys()):
            message = _("%(grant)s grants only reads. To grant %(writes)s, tick each by name.")
            yield message % {"grant": grant, "writes": ", ".join(writes)}
        elif not covered:
            yield _("%s gives nothing: it covers no published skill.") % grant


def with_its_risk(skill: SkillDefinition) -> str:
    named = " · ".join(filter(None, [skill.name, of_skill(skill.title, skill)]))
    return WITH_RISK[skill.risk] % {"skill": named}


def _about_named_skills(agent: Agent) -> Iterator[str]:
    named = agent.definition.named_skills
    skills = {it.name: it for it in with_live_versions(Skill.objects.filter(name__in=dict(named)))}
    for name, pin in named:
        if not skills[name].live:
            yield _("%s gives nothing until it is published.") % name
        elif not (version := resolve(skills[name], pin)):
            yield _("%s gives nothing: there is no such version.") % f"{name}@{pin}"
        elif version.state:
            words = {"version": version, "state": str(version.status).lower()}
            yield _("%(version)s is %(state)s. Move to a newer version.") % words
        elif skills[name].paused:
            yield _("%s is paused, so its calls are refused.") % name


def _describe(skill: Skill) -> str:
    live = skill.published
    return with_its_risk(live) if live else _("%s (not published)") % skill.name


def _is_pin(grant: str) -> bool:
    return "@" in grant and not grant.startswith("domain:")
