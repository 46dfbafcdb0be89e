"""Why a draft needs a second person before it is published.

Nobody can tell in general whether one condition is stricter than another, so a rule that was
reworded counts as loosened.
"""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from skills.catalog.definitions.parts import span
from skills.catalog.definitions.skill import RISKS, ApprovalTerms, RateLimit, SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.references import destination_of
from skills.catalog.workflows.scopes import Place, places_in


def reasons_for_review(live: SkillDefinition | None, draft: SkillDefinition) -> list[str]:
    reasons = [_("It is a write: it changes something.")] if destination_of(draft).is_write else []
    return reasons + (list(loosenings(live, draft)) if live else [])


def lowers_risk(old: SkillDefinition, new: SkillDefinition) -> bool:
    return RISKS.index(new.risk) < RISKS.index(old.risk)


def loosenings(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    yield from weaker_checks(old, new)
    if _reach(old) != _reach(new):
        yield _("It reaches another connection, model or action.")
    if _names_of_steps(new) - _names_of_steps(old):
        yield _("Its steps use a skill that they did not before.")
    if old.domain != new.domain:
        yield _("Its domain changes, and with it the agents that may use it.")
    if set(old.allowed_groups) != set(new.allowed_groups) and not _is_for_more(old, new):
        yield _("The groups that it may be used for change.")
    if set(old.sensitive) - set(new.sensitive):
        yield _("A field is no longer marked sensitive.")
    if old.risk == "high" and _shows_less(old, new):
        yield _("Its approval settings change what reviewers are shown.")


def weaker_checks(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    """The ways in which a call could get through `new` more easily than through `old`."""
    if lowers_risk(old, new):
        yield _("Its risk level is lowered.")
    if _is_for_more(old, new):
        yield _("It may be used for people in more groups.")
    if {rule.require for rule in old.rules} - {rule.require for rule in new.rules}:
        yield _("A rule is removed or changed.")
    if _allows_more(old.rate_limit, new.rate_limit):
        yield _("Its rate limit is raised or removed.")
    if _confirms_less(old, new):
        yield _("A confirm step is removed, changed or moved.")
    if (old.risk == "high" or _confirmations(old)) and _is_looser(old.approval, new.approval):
        yield _("Its approval settings are loosened.")


def _is_for_more(old: SkillDefinition, new: SkillDefinition) -> bool:
    before, after = set(old.allowed_groups), set(new.allowed_groups)
    return bool(before) and not (after and after <= before)


def _reach(skill: SkillDefinition) -> tuple[str, str]:
    return skill.action.kind, skill.action.target


def _names_of_steps(skill: SkillDefinition) -> set[str]:
    return {name_and_pin(pinned)[0] for pinned in skill.step_skills}


def _places(skill: SkillDefinition) -> dict[str, Place]:
    steps = skill.action.workflow.steps if skill.action.workflow else ()
    return {place.step.id: place for place in places_in(steps, ())[0]}


def _confirmations(skill: SkillDefinition) -> list[Place]:
    return [place for place in _places(skill).values() if place.step.confirm]


def _confirms_less(old: SkillDefinition, new: SkillDefinition) -> bool:
    """Each must ask the same, as often, and before every step that waited for it."""
    before, after = _places(old), _places(new)
    for was in _confirmations(old):
        now, id = after.get(was.step.id), was.step.id
        if not now or (now.step, now.scope.facts) != (was.step, was.scope.facts):
            return True
        always_waited = _skills_after(id, before) - _skills_not_after(id, before)
        if always_waited & _skills_not_after(id, after):
            return True
    return False


def _skills_after(id: str, places: dict[str, Place]) -> set[str]:
    return _skills_at(it for it in places.values() if id in it.scope.earlier)


def _skills_not_after(id: str, places: dict[str, Place]) -> set[str]:
    return _skills_at(it for it in places.values() if id not in it.scope.earlier)


def _skills_at(places: Iterable[Place]) -> set[str]:
    return {name_and_pin(pinned)[0] for place in places for pinned in place.step.skills}


def _allows_more(old: RateLimit | None, new: RateLimit | None) -> bool:
    return old is not None and (not new or new.calls > old.calls or span(new.per) < span(old.per))


def _is_looser(old: ApprovalTerms, new: ApprovalTerms) -> bool:
    def is_kept(when: str, quorum: int) -> bool:
        return max([new.quorum, *(it.quorum for it in new.tiers if it.when == when)]) >= quorum

    return (
        (old.by, new.by) == ("reviewer", "requester")
        or old.reviewers not in ("", new.reviewers)
        or new.quorum < old.quorum
        or not all(is_kept(tier.when, tier.quorum) for tier in old.tiers)
        or not set(new.may_lower) <= set(old.may_lower)
        or span(new.expires_after) > span(old.expires_after)
        or new.escalate not in (None, old.escalate)
    )


def _shows_less(old: SkillDefinition, new: SkillDefinition) -> bool:
    """Whether the card could tell a reviewer less, or something else."""
    return (
        old.approval.summary != new.approval.summary
        or old.preview not in (None, new.preview)
        or not set(old.object_names) <= set(new.object_names)
    )
