"""Requests to publish, and what happens when a reviewer decides one."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from accounts.models import Person
from accounts.roles import Role
from approvals.cards import Card, Outcome, Row
from approvals.eligibility import valid_votes
from approvals.handlers import Addressee, Uneditable
from approvals.models import Approval
from audit.actors import OPERATOR, Actor
from audit.log import Trail
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english, retold
from skills.catalog.definitions.labels import spelled
from skills.catalog.drafts import (
    check_may_author,
    check_may_change,
    locked_skill,
    loggable,
    pending_request,
    withdraw_publication,
)
from skills.catalog.models import Publication, Skill, Version
from skills.catalog.references import destination_of
from skills.catalog.releases import standing
from skills.catalog.releases.changes import diff, in_words, safeguards_kept
from skills.catalog.releases.numbers import Level, check_number, next_release
from skills.catalog.releases.publication import Plan, has_changes, pass_checks, release
from skills.catalog.releases.reviews import (
    Review,
    ask,
    digest_of,
    review_of_draft,
    review_of_switch,
    trail_of,
)
from skills.catalog.releases.rollout import switch_to
from skills.catalog.workflows.members import Members

# The fields that are copied into the request to the next reviewer group.
ASKED = ("data", "number", "level", "percent", "note", "findings", "target", "consent")


@in_english()
@transaction.atomic
def publish(name: str, plan: Plan, *, author: Person, revision: int) -> Version | Approval:
    """Publish the draft that the author looked at, or ask a reviewer if it needs one."""
    skill = locked_skill(name)
    if revision != skill.revision:
        raise Refused("conflict", _("The draft has changed since you opened this page."))
    if not has_changes(skill):
        raise Refused("conflict", _("This draft has been published already."))
    if waiting := pending_request(skill):
        if waiting.publication.target_id:
            raise Refused("conflict", _("Another request for this skill is waiting. Withdraw it."))
        raise Refused("conflict", _("This draft is already waiting for a reviewer."))
    check_may_change(author, skill)
    check_may_author(author, skill.draft)
    return publish_or_ask(skill, plan, author=author, actor=author.actor)


def publish_or_ask(
    skill: Skill, plan: Plan, *, author: Person | None, actor: Actor
) -> Version | Approval:
    """For a locked skill with no request waiting. With no author, it comes from a file."""
    number = plan.number or next_release(skill, plan.level).parts
    findings, review = pass_checks(skill), review_of_draft(skill, major=number[0])
    if not review.reasons:
        return release(skill, plan, actor=actor, findings=findings)
    return ask(
        skill,
        author,
        review,
        data=skill.data,
        number=spelled(number),
        level=plan.level,
        percent=plan.percent,
        note=plan.note,
        findings=findings,
    )


@in_english()
@transaction.atomic
def withdraw(name: str, *, author: Person) -> None:
    skill = locked_skill(name)
    check_may_change(author, skill)
    withdraw_publication(skill, _("An author withdrew it."), actor=author.actor)


class PublicationApprovals(Uneditable):
    related: tuple[str, ...] = ("publication",)

    def trail(self, approval: Approval) -> Trail:
        return trail_of(approval.publication, approval.summary)

    def addressee(self, approval: Approval) -> Addressee:
        return Addressee(Person.objects.filter(username=approval.publication.publisher).first())

    def details(self, approval: Approval) -> dict[str, Any]:
        version = approval.publication.number
        return {"skill": approval.topic, "version": version, "arguments": None, "call_id": None}

    def card(self, approval: Approval, viewer: Person) -> Card:
        asked = approval.publication
        old = asked.base.definition if asked.base else None
        new = asked.definition
        kept = safeguards_kept(old, new)
        traffic = _("%d%% of calls at first; an author may raise it") % asked.percent
        return Card(
            summary=approval.summary,
            title=new.label,
            source=str(asked),
            destination=destination_of(new).name,
            rows=[
                Row(_("Why you are asked"), _lines(_reasons(asked))),
                Row(_("What changes"), _lines(in_words(old, new))),
                *([Row(_("Safeguards that stay"), _lines(kept))] if kept else []),
                Row(_("Testing"), _lines(asked.findings) or "—"),
                Row(_("Traffic"), traffic if asked.percent < 100 else _("All calls")),
            ],
            can_be_undone=True,  # by rolling back, or by pausing
            requester=approval.asked_by,
            words=asked.note,
            diff=diff(loggable(old) if old else None, loggable(Members().pinned(new))),
        )

    def outcome(self, approval: Approval) -> Outcome:
        if approval.publication.version_id:
            return Outcome(_("Published"), "good")
        return super().outcome(approval)

    def instead_of_editing(self) -> str:
        return _("A draft cannot be edited here. Reject it, and say what to change.")

    def closed(self, approval: Approval, *, actor: Actor, reason: str) -> None:
        """Once approved, carry out the request or ask the next group. A refusal raised here rolls
        back the vote, and is shown to the reviewer."""
        if approval.state != Approval.State.APPROVED:
            return
        asked, skill = approval.publication, locked_skill(approval.topic)
        if digest_of(asked, skill) != approval.digest or not (votes := valid_votes(approval)):
            raise Refused("conflict", _("The skill has changed since this was asked."))
        publisher = _publisher_of(asked, skill)
        # Worked out again, as another skill may have come to rely on this one meanwhile.
        review = _review_of(asked, skill)
        asked.agreed += sorted(votes[0].person.group_names & {*review.groups_besides(asked.agreed)})
        groups = review.groups_besides(asked.agreed)
        if review.standing and not asked.consent:
            asked.consent = standing.agreement_in(votes, skill, asked.definition, review.standing)
        lacks_consent = review.standing and not asked.consent
        if groups or lacks_consent:
            groups = groups or [*filter(None, [asked.definition.reviewers])]
            again = {name: getattr(asked, name) for name in ASKED}
            ask(skill, publisher, replace(review, groups=groups), agreed=asked.agreed, **again)
        elif asked.target:
            switch_to(skill, asked.target, actor=actor, approval_id=approval.id)
            standing.give(skill, asked.target, review.standing, asked.consent, actor=actor)
        else:
            if asked.given_number:
                check_number(skill, asked.given_number, goes_live=True)
            asked.version = release(
                skill,
                Plan(asked.note, Level(asked.level), asked.percent, asked.given_number),
                actor=actor,
                publisher=asked.publisher or OPERATOR.name,
                approval_id=approval.id,
                findings=pass_checks(skill),
                consent=asked.consent,
            )
        asked.save(update_fields=["version", "agreed", "consent"])


def _publisher_of(asked: Publication, skill: Skill) -> Person | None:
    """Refuses if they could no longer ask for this."""
    if not asked.publisher:
        return None
    publisher = Person.objects.get(username=asked.publisher)
    if not publisher.has_role(Role.AUTHOR):
        raise Refused("conflict", _("%s is no longer an author.") % publisher)
    check_may_change(publisher, skill)
    check_may_author(publisher, asked.definition)
    return publisher


def _review_of(asked: Publication, skill: Skill) -> Review:
    if asked.target:
        return review_of_switch(skill, asked.target)
    given = asked.given_number
    return review_of_draft(skill, Level(asked.level), major=given[0] if given else None)


def _lines(stored: list[str]) -> str:
    return "\n".join(map(retold, stored))


def _reasons(asked: Publication) -> list[str]:
    """Why review is needed: worked out afresh while the request is pending, else as stored."""
    return _review_of(asked, asked.skill).reasons if asked.approval.is_pending else asked.reasons
