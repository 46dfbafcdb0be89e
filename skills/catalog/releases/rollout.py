"""Moving traffic between published versions, and retiring a version or a whole skill.

Each change names the version that its author was looking at, so a double click does it once.
"""

from collections.abc import Iterator

from django.db import transaction

from accounts.models import Person
from approvals.models import Approval
from audit.actors import Actor
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import gettext_noop, in_english, joined
from skills.catalog.definitions.problems import raise_for
from skills.catalog.drafts import (
    check_may_author,
    check_may_change,
    locked_skill,
    pending_request,
    withdraw_publication,
)
from skills.catalog.models import Publication, Skill, Version, VersionStatus
from skills.catalog.releases import standing
from skills.catalog.releases.dependents import dependents_of, pinned_by
from skills.catalog.releases.numbers import Level
from skills.catalog.releases.reviews import Review, ask, review_of_switch
from skills.catalog.releases.safeguards import loosenings, lowers_risk
from skills.catalog.unsent import unsent_problems
from skills.catalog.workflows.members import Members

State = VersionStatus.State


@transaction.atomic
def set_share(version: Version, percent: int, *, author: Person) -> None:
    skill = _lock_and_authorise(version, author)
    _check_is_candidate(version, skill)
    if not 0 < percent < 100:
        raise Refused("invalid", _("The share must be from 1 to 99 percent."))
    if percent > skill.candidate_percent and review_of_promotion(skill).reasons:
        message = _("%s needs a reviewer before it takes more calls. Promote it to ask one.")
        raise Refused("conflict", message % version)
    if percent < skill.candidate_percent and _is_trial_stricter(skill):
        message = _("%s is stricter, so giving it fewer calls needs a reviewer. Roll back to ask.")
        raise Refused("conflict", message % version)
    if percent != skill.candidate_percent:
        Skill.objects.filter(pk=skill.pk).update(candidate_percent=percent)
        facts = {"percent": percent, "before": skill.candidate_percent}
        version.trail().record("version.share_set", actor=author.actor, **facts)


def _is_trial_stricter(skill: Skill) -> bool:
    assert skill.live
    return bool(review_of_switch(skill, skill.live).reasons)


@in_english()
@transaction.atomic
def promote(version: Version, *, author: Person) -> Version | Approval:
    """Make the version on trial live, or ask a reviewer if it needs one."""
    skill = _lock_and_authorise(version, author)
    _check_is_candidate(version, skill)
    raise_for(unsent_problems(version.definition, Members()))  # an earlier release allowed them
    return _switch_or_ask(skill, version, review_of_promotion(skill), author)


def review_of_promotion(skill: Skill) -> Review:
    """The review needed to promote the candidate. Groups that approved its trial are skipped."""
    assert skill.candidate
    review = review_of_switch(skill, skill.candidate)
    if not (asked := Publication.objects.filter(version=skill.candidate).first()):
        return review
    groups = review.groups_besides([*asked.agreed, asked.approval.group])
    return review if groups else Review([], review.groups)


@in_english()
@transaction.atomic
def roll_back(version: Version, *, author: Person) -> Version | Approval:
    """Take the candidate or the live version out of traffic, or ask a reviewer if that needs one.

    Returns the version that is then live, or the request.
    """
    skill = _lock_and_authorise(version, author)
    if version != (skill.candidate or skill.live):
        raise Refused("conflict", _("%s is not the newest version in use any more.") % version)
    if not (target := rollback_target(skill)):
        raise Refused("conflict", _("There is no earlier version to go back to. Pause the skill."))
    check_may_author(author, target.definition)
    return _switch_or_ask(skill, target, review_of_switch(skill, target), author)


def _switch_or_ask(
    skill: Skill, target: Version, review: Review, author: Person
) -> Version | Approval:
    if not review.reasons:
        switch_to(skill, target, actor=author.actor)
        return target
    if (waiting := pending_request(skill)) and waiting.publication.target == target:
        return waiting
    withdraw_publication(skill, _("Another request took its place."), actor=author.actor)
    return ask(
        skill,
        author,
        review,
        target=target,
        data=target.data,
        number=target.number,
        level=Level.PATCH,
        percent=100,
    )


def switch_to(
    skill: Skill, target: Version, *, actor: Actor, approval_id: str | None = None
) -> None:
    """Make `target` the live version of a locked skill. Any review must already be complete."""
    if target not in (skill.candidate, rollback_target(skill)):  # it was retired meanwhile
        raise Refused("conflict", _("The skill has changed since this was asked."))
    withdraw_publication(skill, gettext_noop("The versions in use have changed."), actor=actor)
    VersionStatus.objects.filter(version=target).delete()
    _set_live(skill, target)
    if target == skill.candidate:
        target.trail(approval=approval_id).record("version.promoted", actor=actor)
        return
    version = skill.candidate or skill.live
    assert version
    _mark(version, State.ROLLED_BACK)
    version.trail(approval=approval_id).record(
        "version.rolled_back",
        actor=actor,
        live=target.number,
        lowered_risk=lowers_risk(version.definition, target.definition),
        loosened=loosenings(version.definition, target.definition),
    )


def make_live(skill: Skill, version: Version, *, actor: Actor) -> None:
    """For the operator: promote a newer version that is on trial, or that only pins reach."""
    raise_for(unsent_problems(version.definition, Members()))
    review, live = review_of_switch(skill, version), skill.published
    withdraw_publication(skill, gettext_noop("The versions in use have changed."), actor=actor)
    if skill.candidate and skill.candidate != version:
        _mark(skill.candidate, State.ROLLED_BACK)
    VersionStatus.objects.filter(version=version).delete()
    _set_live(skill, version)
    version.trail().record(
        "version.promoted",
        actor=actor,
        forced=True,
        lowered_risk=bool(live and lowers_risk(live, version.definition)),
        loosened=loosenings(live, version.definition) if live else [],
        needed_review=review.reasons,
    )
    standing.give(skill, version, review.standing, None, actor=actor)


def _set_live(skill: Skill, version: Version) -> None:
    Skill.objects.filter(pk=skill.pk).update(
        live=version, team=version.definition.team, candidate=None, candidate_percent=0
    )


def rollback_target(skill: Skill) -> Version | None:
    if skill.candidate or not skill.live:
        return skill.live
    # By number and not by date, as a file can add a pinned version at any time.
    usable = skill.versions.exclude(status__state__in=[State.ROLLED_BACK, State.RETIRED])
    return next((it for it in usable.defer("data") if it.parts < skill.live.parts), None)


@transaction.atomic
def deprecate(version: Version, *, author: Person) -> None:
    """Deprecate a version: existing pins keep working, but no agent can newly pin it."""
    _check_is_out_of_traffic(version, _lock_and_authorise(version, author))
    if not VersionStatus.objects.filter(version=version).exists():
        mark(version, State.DEPRECATED, actor=author.actor)


def mark(version: Version, state: VersionStatus.State, *, actor: Actor) -> None:
    """For a version that is out of traffic."""
    _mark(version, state)
    live = Skill.objects.get(pk=version.skill_id).live
    facts = {"live": live and live.number} if state == State.ROLLED_BACK else {}
    version.trail().record(f"version.{state}", actor=actor, **facts)


@transaction.atomic
def retire(version: Version, *, author: Person) -> None:
    """Permanently refuse new calls of the version. Calls already accepted still finish on it."""
    version.skill = skill = _lock_and_authorise(version, author)
    _check_is_out_of_traffic(version, skill)
    if agents := pinned_by(version):
        words = {"version": version, "agents": ", ".join(agents)}
        raise Refused("conflict", _("%(version)s is still pinned by %(agents)s.") % words)
    if not VersionStatus.objects.filter(version=version, state=State.RETIRED).exists():
        mark(version, State.RETIRED, actor=author.actor)


def _lock_and_authorise(version: Version, author: Person) -> Skill:
    skill = locked_skill(version.definition.name)
    check_may_change(author, skill)
    check_may_author(author, version.definition)
    return skill


def _mark(version: Version, state: VersionStatus.State) -> None:
    VersionStatus.objects.update_or_create(version=version, defaults={"state": state})


def _check_is_candidate(version: Version, skill: Skill) -> None:
    if version != skill.candidate:
        raise Refused("conflict", _("%s is not on trial any more.") % version)


def _check_is_out_of_traffic(version: Version, skill: Skill) -> None:
    if version in (skill.live, skill.candidate):
        raise Refused("conflict", _("%s is in use. Replace it or roll it back first.") % version)


@transaction.atomic
def retire_skill(name: str, *, successor: str, author: Person) -> None:
    held = {it: locked_skill(it) for it in sorted([name, successor])}
    skill, heir = held[name], held[successor]
    check_may_change(author, skill)
    if obstacles := list(obstacles_to_retiring(skill, heir)):
        raise Refused("conflict", joined(*obstacles))
    if skill.successor_id != heir.id:
        hand_over(skill, heir, actor=author.actor)


def hand_over(skill: Skill, heir: Skill, *, actor: Actor) -> None:
    Skill.objects.filter(pk=skill.pk).update(paused=True, successor=heir)
    skill.trail.record("skill.retired", actor=actor, successor=heir.name)


def obstacles_to_retiring(skill: Skill, heir: Skill) -> Iterator[str]:
    words = {"skill": skill.name, "heir": heir.name}
    if heir.paused or not heir.live:
        yield _("%(heir)s is not in use, so it cannot take over.") % words
    served = {it.name for it in dependents_of(heir, of_the_draft=False) if it.is_agent}
    for dependent in dependents_of(skill, of_the_draft=False):
        words["name"] = dependent.name
        if not dependent.is_agent:
            yield _("The skill %(name)s calls %(skill)s.") % words
        elif dependent.name not in served:
            yield _("An administrator must first let the agent %(name)s use %(heir)s.") % words
