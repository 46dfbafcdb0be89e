"""The grants that an agent's page offers, and the ones that give less than they seem to."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from skills.catalog.grants import granted_versions
from skills.catalog.models import Agent, Skill, Version
from skills.catalog.resolving import resolve


def grant_choices(held: list[str]) -> dict[str, dict[str, str]]:
    skills = Skill.objects.select_related("live")
    named = {skill.name: _describe(skill) for skill in skills}
    earlier = Version.objects.filter(skill__live__major__gt=1).values_list("skill__name", "major")
    pins = {f"{name}@{major}" for name, major in earlier} | {it for it in held if _is_pin(it)}
    for pin in pins:
        name, _at, number = pin.partition("@")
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
    granted = {version.definition.name for version in granted_versions(agent)}
    named = dict(agent.definition.named_skills)
    live = [it.live.definition for it in Skill.objects.select_related("live") if it.live]
    for grant in agent.definition.skills:
        if grant != "*" and not grant.startswith("domain:"):
            continue
        covered = {skill.name for skill in live if grant in ("*", f"domain:{skill.domain}")}
        if writes := sorted(covered - granted - named.keys()):
            message = _("%(grant)s grants only reads. To grant %(writes)s, tick each by name.")
            yield message % {"grant": grant, "writes": ", ".join(writes)}
        elif not covered:
            yield _("%s gives nothing: it covers no published skill.") % grant


def _about_named_skills(agent: Agent) -> Iterator[str]:
    named = agent.definition.named_skills
    skills = Skill.objects.select_related("live").in_bulk(dict(named), field_name="name")
    for name, pin in named:
        if not skills[name].live:
            yield _("%s gives nothing until it is published.") % name
        elif not (version := resolve(skills[name], pin)):
            yield _("%s gives nothing: there is no such version.") % f"{name}@{pin}"
        elif version.state:
            words = {"version": version, "state": str(version.standing).lower()}
            yield _("%(version)s is %(state)s. Move to a newer version.") % words
        elif skills[name].paused:
            yield _("%s is paused, so its calls are refused.") % name


def _describe(skill: Skill) -> str:
    if not skill.live:
        return _("%s (not published)") % skill.name
    risks = {"low": _("low risk"), "medium": _("medium risk"), "high": _("high risk")}
    return f"{skill.name} ({risks[skill.live.definition.risk]})"


def _is_pin(grant: str) -> bool:
    return "@" in grant and not grant.startswith("domain:")
