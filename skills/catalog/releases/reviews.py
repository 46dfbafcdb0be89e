"""Whether a change to a skill needs a second person, who may review it, and asking them."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from accounts.models import Group, Person
from approvals.handlers import Question
from approvals.lifecycle import Terms, open_approval
from approvals.models import Approval
from audit.actors import OPERATOR
from audit.log import Trail, salted_digest
from countersign import jsontext
from countersign.errors import Refused
from countersign.ids import new_id
from countersign.messages import gettext as _
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Publication, Skill, Version
from skills.catalog.references import destination_of
from skills.catalog.releases import standing
from skills.catalog.releases.dependents import guarded_twins, relying_on
from skills.catalog.releases.numbers import Level, next_release
from skills.catalog.releases.safeguards import Effect, concerns, differs_only_in_wording, sentences
from skills.catalog.teams import borrowed_by

EXPIRES_AFTER = timedelta(days=7)
REMIND_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class Review:
    reasons: list[str]  # with none, one author is enough
    groups: list[str]  # a reviewer of each must agree; with none, any reviewer

    standing: Sequence[str] = ()  # the standing approvals that agreeing to it gives

    def groups_besides(self, agreed: Collection[str]) -> list[str]:
        return [group for group in self.groups if group not in agreed]


def review_of_draft(
    skill: Skill, level: Level = Level.PATCH, *, major: int | None = None
) -> Review:
    draft, live = skill.draft, skill.published
    major = next_release(skill, level).parts[0] if major is None else major
    review = _review(skill, draft, major, is_a_draft=True)
    reasons = [_("It is a write: it changes something.")] if destination_of(draft).is_write else []
    if live and set(live.allowed_groups) != set(draft.allowed_groups):
        reasons.append(_("The groups that it may be used for change."))
    if draft.companions and not (live or reasons):  # an agent needs no grant for those
        reasons.append(_("It calls another skill as its undo or preview."))
    if draft.facts and not (live or reasons):  # nor for these
        reasons.append(_("It calls another skill to read a fact."))
    return replace(review, reasons=reasons + review.reasons)


def review_of_switch(skill: Skill, version: Version) -> Review:
    """The review needed to make a published version live. A write was reviewed when it was
    published, so only its differences from the live version count."""
    assert skill.live
    # A workflow that is pinned to either major gets another version than it did.
    return _review(skill, version.definition, version.major, skill.live.major)


def _review(skill: Skill, new: SkillDefinition, *majors: int, is_a_draft: bool = False) -> Review:
    live = skill.published
    reasons = sentences(concerns(live, new)) if live else []
    if skill.candidate:  # its trial ends, and with it whatever it had tightened
        reasons += sentences(concerns(skill.candidate.definition, new), Effect.WIDER)
    # Reviewers come from the definitions in force, so that a draft cannot choose its own.
    judges = [skill.in_force]
    if live and not differs_only_in_wording(live, new):
        for other in relying_on(skill, majors):
            reasons.append(_("The skill %s relies on it.") % other.name)
            judges.append(other)
    for twin in guarded_twins(new, live):
        reasons.append(_("It can read the same as %s, which is guarded more.") % twin.name)
        judges.append(twin)
    # Its owners lend it to this skill's agents, and gain a judge of their own changes to it.
    lent = [*borrowed_by(live)] if live else []
    for owned in (it for it in borrowed_by(new) if it not in lent):
        words = {"skill": owned.name, "team": owned.team}
        reasons.append(_("It calls %(skill)s, which belongs to the team %(team)s.") % words)
        judges.append(owned.in_force)
    given = standing.to_be_given(skill, new, is_a_draft=is_a_draft)
    reasons += given.values()
    judges += [new] if given else []  # whose reviewers would be asked about the calls themselves
    groups = (it.reviewers for it in judges)
    return Review(list(dict.fromkeys(reasons)), list(dict.fromkeys(filter(None, groups))), [*given])


def ask(skill: Skill, author: Person | None, review: Review, **asked: Any) -> Approval:
    """Create a `Publication` from `asked`, and open its approval for the first of the groups. The
    others are asked in turn. With no author, the operator asks."""
    groups = review.groups
    for group in groups:
        if not Group.objects.filter(name=group).exists():
            message = _("Nobody could approve this: the reviewer group %s does not exist.")
            raise Refused("forbidden", message % group)
    publication = Publication.objects.create(
        approval_id=new_id("appr"),
        skill=skill,
        base=skill.live,
        publisher=author.username if author else "",
        salt=secrets.token_hex(16),
        reasons=review.reasons,
        **asked,
    )
    words = {"title": publication.definition.label, "number": publication.number}
    summary = _("Publish %(title)s %(number)s")
    if target := publication.target:
        summary = _("Roll back %(title)s to %(number)s")
        if target == skill.candidate:
            summary = _("Promote %(title)s %(number)s")
    summary %= words
    reviewers, quorum = publication.definition.reviewers, 1
    if review.standing and not publication.consent and reviewers in ("", *groups[:1]):
        quorum = standing.quorum_for(skill, publication.definition, review.standing)
    return open_approval(
        publication.approval_id,
        Question(digest_of(publication, skill), summary, quorum, amounts={}),
        Terms(EXPIRES_AFTER, REMIND_AFTER, groups[0] if groups else ""),
        kind="publication",
        topic=skill.name,
        requester=author,
        others=_editors(skill, target),
        trail=trail_of(publication, summary),
        actor=author.actor if author else OPERATOR,
    )


def _editors(skill: Skill, target: Version | None) -> list[Person]:
    """Everyone who saved the draft between the live version and the one to be reviewed."""
    saves = skill.history.filter(revision__gt=skill.live.revision if skill.live else 0)
    saves = saves.filter(revision__lte=target.revision) if target else saves
    return list(Person.objects.filter(pk__in=saves.values("history_user")))


def digest_of(publication: Publication, skill: Skill) -> str:
    bound: dict[str, Any] = {"shown": publication.data, "live": skill.live_id}
    if publication.target_id:
        bound |= {"target": publication.target_id, "candidate": skill.candidate_id}
    else:
        number = publication.number
        if not publication.given_number:
            number = next_release(skill, Level(publication.level)).number
        bound |= {"draft": skill.data, "number": number, "percent": publication.percent}
    return salted_digest(publication.salt, jsontext.canonical(bound))


def trail_of(publication: Publication, summary: str) -> Trail:
    return Trail(
        {"approval": publication.approval_id, "skill": publication.skill_id},
        {"skill": publication.data["name"], "version": publication.number, "summary": summary},
    )
