"""Giving a standing approval, revoking it, and telling whether those who gave it still stand by it.

Its terms are part of a version, and people give it by approving that version's publish request.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from django.db import transaction
from django.utils import timezone

from accounts.models import GROUP_NAMES, Person
from accounts.roles import Role
from approvals.eligibility import is_reviewer
from approvals.models import Vote
from audit.actors import Actor
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.sql import execute
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import pending_request, withdraw_publication
from skills.catalog.models import Consent, Skill, StandingApproval, Version
from skills.catalog.releases.safeguards import concerns
from skills.catalog.releases.strictness import excludes

GIVEN = f"""
    SELECT consent.version_id, it.name, it.id,
        it.revoked_at >= coalesce(review.created_at, '-infinity'), people.*
    FROM unnest($1::text[], $2::text[]) wanted (version_id, reviewers)
    JOIN catalog_consent consent ON consent.version_id = wanted.version_id
    JOIN catalog_standingapproval it ON it.id = consent.standing_id
    LEFT JOIN approvals_approval review ON review.id = consent.approval_id,
    LATERAL (
        SELECT array_agg(person.id ORDER BY username), array_agg(username ORDER BY username),
            array_agg(username ORDER BY username) FILTER (WHERE NOT (
                is_active AND '{Role.REVIEWER.value}' = ANY (roles)
                AND (reviewers = '' OR reviewers = ANY ({GROUP_NAMES.format(person="person.id")}))
            ))
        FROM accounts_person person WHERE person.id = ANY (consent.given_by)
    ) AS people
"""


class Agreement(TypedDict):
    """The reviewers who agreed to a version's standing approvals, and the request that asked."""

    people: list[str]
    approval: str


@dataclass(frozen=True)
class Given:
    """A version's consent to one standing approval, as things stand now."""

    id: str
    is_revoked: bool = False
    people: Sequence[str] = ()  # ids; none if the operator gave it
    usernames: Sequence[str] = ()
    no_longer_eligible: Sequence[str] = ()  # usernames

    @property
    def names(self) -> list[str]:
        return [*self.usernames] or ["operator"]


def given_for(version: Version, reviewers: str) -> dict[str, Given]:
    """By name. `reviewers` is the group whose members may give one today."""
    return given_for_each({version.id: reviewers})[version.id]


def given_for_each(reviewers: Mapping[str, str]) -> dict[str, dict[str, Given]]:
    """The same for several versions at once, by their ids."""
    given: dict[str, dict[str, Given]] = {version: {} for version in reviewers}
    for version, name, id, is_revoked, *people in execute(GIVEN, [*given], [*reviewers.values()]):
        given[version][name] = Given(id, bool(is_revoked), *(it or () for it in people))
    return given


def to_be_given(skill: Skill, new: SkillDefinition, *, is_a_draft: bool) -> dict[str, str]:
    """The standing approvals that need people's consent before `new` goes live, each with why.

    Consent carries over only to a version that is provably no weaker, as any other change, such
    as to a fact or to the request, may alter what a standing approval lets through.
    """
    if not new.standing:
        return {}
    live, given, is_changed = skill.live, {}, True
    if live:
        given = given_for(live, new.reviewers)
        is_changed = bool(concerns(live.definition, new))
    reasons = {}
    for name, terms in new.standing.items():
        had = given.get(name)
        if had and had.is_revoked:
            assert live
            if terms != live.definition.standing[name] and (is_changed or is_a_draft):
                reasons[name] = _("It revives the standing approval %s, which was revoked.") % name
        elif is_changed or not had or (had.no_longer_eligible and is_a_draft):
            message = _(
                "It gives the standing approval %s: nobody is asked about what that covers."
            )
            reasons[name] = message % name
    return reasons


def quorum_for(skill: Skill, new: SkillDefinition, names: Collection[str]) -> int:
    """The most approvers that any call which these may cover would need, before or after."""
    conditions = [new.standing[name].when for name in names]
    both = (skill.in_force.approval, new.approval)
    tiers = (tier for terms in both for tier in terms.tiers)
    may_apply = (it for it in tiers if not all(excludes(when, it.when) for when in conditions))
    return max([*(it.quorum for it in both), *(it.quorum for it in may_apply)])


def agreement_in(
    votes: Sequence[Vote], skill: Skill, new: SkillDefinition, names: Collection[str]
) -> Agreement | None:
    """None unless enough of the votes are by people who could approve the calls themselves."""
    people = [it.person_id for it in votes if is_reviewer(it.person, groups_of(new))]
    if len(people) < quorum_for(skill, new, names):
        return None
    return {"people": people, "approval": votes[0].approval_id}


def give(
    skill: Skill,
    version: Version,
    names: Collection[str],
    agreement: Agreement | None,
    *,
    actor: Actor,
) -> list[str]:
    """Store who gave these standing approvals: with no `agreement`, the operator.

    The version's others keep their consent, or take over that of `skill.live`, the version that
    was live until now. Returns notes for the publisher.
    """
    if not (definition := version.definition).standing:
        return []
    earlier = {it.standing_id: it for it in skill.live.consents.all()} if skill.live else {}
    given = []
    for name in definition.standing:
        row, _is_new = StandingApproval.objects.get_or_create(skill=skill, name=name)
        before = earlier.get(row.id)
        consents = Consent.objects.filter(standing=row, version=version)
        review = before.approval_id if before else None  # so that the operator revives nothing
        if name in names:
            people = agreement["people"] if agreement else []
            review = agreement["approval"] if agreement else review
            consents.delete()
            consents.create(standing=row, version=version, given_by=people, approval_id=review)
            given.append(row)
        elif before and not consents.exists():
            consents.create(
                standing=row, version=version, given_by=before.given_by, approval_id=review
            )
    now = given_for(version, definition.reviewers)
    for row in (it for it in given if not now[it.name].is_revoked):
        version.trail(standing=row.id, approval=agreement and agreement["approval"]).record(
            "standing.given",
            actor=actor,
            standing=row.name,
            terms=definition.standing[row.name].as_data(),
            given_by=now[row.name].names,
            forced=not agreement,
        )
    note = _("The standing approval %s stays revoked. Only a review of new terms revives it.")
    return [note % name for name, it in now.items() if it.is_revoked]


def may_revoke(person: Person, skill: Skill) -> bool:
    """Its reviewers may, and so may an administrator, who could pause the whole skill."""
    return is_reviewer(person, groups_of(skill.in_force)) or person.has_role(Role.ADMIN)


def revoke_as(person: Person, standing: StandingApproval, *, reason: str = "") -> None:
    if not may_revoke(person, standing.skill):
        raise Refused("forbidden", _("Only a reviewer of this skill can revoke it."))
    revoke(standing, actor=person.actor, reason=reason)


@transaction.atomic
def revoke(standing: StandingApproval, *, actor: Actor, reason: str = "") -> None:
    """End it at once, in every version. A covered call that is not yet sent goes to people."""
    skill = standing.skill
    waiting = pending_request(skill)
    if waiting and standing.name in waiting.publication.definition.standing:
        # Its reviewers were not asked to revive anything.
        withdraw_publication(
            skill, _("The standing approval %s was revoked.") % standing, actor=actor
        )
    lock(lock_name(skill.id))
    rows = StandingApproval.objects.filter(pk=standing.pk)
    since = rows.get().revoked_at
    if not since or standing.consents.filter(approval__created_at__gt=since).exists():
        rows.update(revoked_at=timezone.now(), revoked_by=actor.name)
        standing.trail.record("standing.revoked", actor=actor, reason=reason)


def lock_name(skill_id: str) -> str:
    """The lock under which the gate uses a skill's standing approvals."""
    return f"standing:{skill_id}"


def groups_of(skill: SkillDefinition) -> list[str]:
    return [skill.reviewers] if skill.reviewers else []
