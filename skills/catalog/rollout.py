"""Moving traffic between published versions, and seeing old ones out.

Each change names the version that its author was looking at, so a double click does it once.
"""

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from accounts.models import Person
from audit.errors import Refused
from audit.language.speaking import in_english
from skills.catalog.dependents import pinned_by
from skills.catalog.drafting import check_may_author
from skills.catalog.holding import locked_skill, withdraw_publication
from skills.catalog.models import Skill, Standing, Version
from skills.catalog.safeguards import loosenings, lowers_risk

State = Standing.State


@transaction.atomic
def set_share(version: Version, percent: int, *, author: Person) -> None:
    skill = _held(version, author)
    _check_is_candidate(version, skill)
    if not 0 < percent < 100:
        raise Refused("invalid", _("The share must be from 1 to 99 percent."))
    if percent != skill.candidate_percent:
        Skill.objects.filter(pk=skill.pk).update(candidate_percent=percent)
        facts = {"percent": percent, "before": skill.candidate_percent}
        version.trail().record("version.share_set", actor=author.actor, **facts)


@transaction.atomic
def promote(version: Version, *, author: Person) -> None:
    skill = _held(version, author)
    _check_is_candidate(version, skill)
    _make_live(skill, version, author)
    version.trail().record("version.promoted", actor=author.actor)


@transaction.atomic
def roll_back(version: Version, *, author: Person) -> Version:
    """Take the candidate or the live version out of traffic. Returns the one that is then live."""
    skill = _held(version, author)
    if version != (skill.candidate or skill.live):
        raise Refused("conflict", _("%s is not the newest version in use any more.") % version)
    if not (target := rollback_target(skill)):
        raise Refused("conflict", _("There is no earlier version to go back to. Pause the skill."))
    _make_live(skill, target, author)
    _mark(version, State.ROLLED_BACK)
    with in_english():
        loosened = list(loosenings(version.definition, target.definition))
    version.trail().record(
        "version.rolled_back",
        actor=author.actor,
        live=target.number,
        lowered_risk=lowers_risk(version.definition, target.definition),
        loosened=loosened,
    )
    return target


def rollback_target(skill: Skill) -> Version | None:
    if skill.candidate or not skill.live:
        return skill.live
    earlier = skill.versions.filter(published_at__lt=skill.live.published_at)
    usable = earlier.exclude(standing__state__in=[State.ROLLED_BACK, State.RETIRED])
    return usable.order_by("-published_at").first()


@transaction.atomic
def deprecate(version: Version, *, author: Person) -> None:
    """What pins the version keeps working, but no agent can newly pin it."""
    _check_is_out_of_traffic(version, _held(version, author))
    if not Standing.objects.filter(version=version).exists():
        _mark(version, State.DEPRECATED)
        version.trail().record("version.deprecated", actor=author.actor)


@transaction.atomic
def retire(version: Version, *, author: Person) -> None:
    """Refuse new calls of the version, for good. Those already accepted still end on it."""
    version.skill = skill = _held(version, author)
    _check_is_out_of_traffic(version, skill)
    if agents := pinned_by(version):
        words = {"version": version, "agents": ", ".join(agents)}
        raise Refused("conflict", _("%(version)s is still pinned by %(agents)s.") % words)
    if not Standing.objects.filter(version=version, state=State.RETIRED).exists():
        _mark(version, State.RETIRED)
        version.trail().record("version.retired", actor=author.actor)


def _held(version: Version, author: Person) -> Skill:
    check_may_author(author, version.definition)
    return locked_skill(version.definition.name)


def _make_live(skill: Skill, version: Version, author: Person) -> None:
    withdraw_publication(
        skill, gettext_noop("The versions in use have changed."), actor=author.actor
    )
    Standing.objects.filter(version=version).delete()
    Skill.objects.filter(pk=skill.pk).update(live=version, candidate=None, candidate_percent=0)


def _mark(version: Version, state: Standing.State) -> None:
    Standing.objects.update_or_create(version=version, defaults={"state": state})


def _check_is_candidate(version: Version, skill: Skill) -> None:
    if version != skill.candidate:
        raise Refused("conflict", _("%s is not on trial any more.") % version)


def _check_is_out_of_traffic(version: Version, skill: Skill) -> None:
    if version in (skill.live, skill.candidate):
        raise Refused("conflict", _("%s is in use. Replace it or roll it back first.") % version)
