"""An author's request to publish, and the second person that it may need."""

import secrets
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Group, Person, Role
from approvals.cards import Card, Outcome, Row
from approvals.eligibility import standing_votes
from approvals.handlers import Question
from approvals.lifecycle import Terms, open_approval
from approvals.models import Approval
from approvals.uneditable import Uneditable
from audit import jsontext
from audit.actors import Actor
from audit.errors import Refused
from audit.ids import new_id
from audit.language.speaking import in_english
from audit.log import Trail, salted_digest
from skills.catalog.changes import in_words
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.diffs import diff
from skills.catalog.drafting import check_may_author, loggable
from skills.catalog.holding import locked_skill, pending_request, withdraw_publication
from skills.catalog.models import Publication, Skill, Version
from skills.catalog.numbering import Level
from skills.catalog.publishing import Plan, has_changes, next_release, pass_checks, release
from skills.catalog.references import destination_of
from skills.catalog.safeguards import reasons_for_review

EXPIRES_AFTER = timedelta(days=7)
REMIND_AFTER = timedelta(days=1)


@in_english()
@transaction.atomic
def publish(name: str, plan: Plan, *, author: Person, revision: int) -> Version | Approval:
    """Publish the draft that the author looked at, or ask a reviewer if it needs one."""
    skill = locked_skill(name)
    if revision != skill.revision:
        raise Refused("conflict", _("The draft has changed since you opened this page."))
    if not has_changes(skill):
        raise Refused("conflict", _("This draft has been published already."))
    if pending_request(skill):
        raise Refused("conflict", _("This draft is already waiting for a reviewer."))
    check_may_author(author, skill.draft)
    findings = pass_checks(skill)
    if reasons_for_review(skill.published, skill.draft):
        return _ask(skill, plan, author, findings)
    return release(skill, plan, actor=author.actor, findings=findings)


@in_english()
@transaction.atomic
def withdraw(name: str, *, actor: Actor) -> None:
    withdraw_publication(locked_skill(name), _("An author withdrew it."), actor=actor)


def reviewer_group(skill: Skill) -> str:
    """The group that answers for the skill today, so that a draft cannot pick its own judges."""
    return skill.in_force.approval.reviewers


def _ask(skill: Skill, plan: Plan, author: Person, findings: list[str]) -> Approval:
    if (group := reviewer_group(skill)) and not Group.objects.filter(name=group).exists():
        message = _("Nobody could approve this: the reviewer group %s does not exist.")
        raise Refused("forbidden", message % group)
    publication = Publication.objects.create(
        approval_id=new_id("appr"),
        skill=skill,
        base=skill.live,
        data=skill.data,
        number=next_release(skill, plan.level).number,
        level=plan.level,
        percent=plan.percent,
        note=plan.note,
        publisher=author.username,
        salt=secrets.token_hex(16),
        findings=findings,
    )
    words = {"title": skill.draft.label, "number": publication.number}
    summary = _("Publish %(title)s %(number)s") % words
    return open_approval(
        publication.approval_id,
        Question(_digest(publication, skill), summary, quorum=1, amounts={}),
        Terms(EXPIRES_AFTER, REMIND_AFTER, group),
        kind="publication",
        topic=skill.name,
        requester=author,
        others=_editors(skill),
        trail=_trail(publication, summary),
        actor=author.actor,
    )


def _editors(skill: Skill) -> list[Person]:
    """Everyone who has saved the draft since the live version was made from it."""
    saves = skill.history.filter(revision__gt=skill.live.revision if skill.live else 0)
    return list(Person.objects.filter(pk__in=saves.values("history_user")))


def _digest(publication: Publication, skill: Skill) -> str:
    bound = {
        "draft": skill.data,
        "shown": publication.data,
        "live": skill.live_id,
        "number": next_release(skill, Level(publication.level)).number,
        "percent": publication.percent,
    }
    return salted_digest(publication.salt, jsontext.canonical(bound))


def _trail(publication: Publication, summary: str) -> Trail:
    return Trail(
        {"approval": publication.approval_id, "skill": publication.skill_id},
        {"skill": publication.data["name"], "version": publication.number, "summary": summary},
    )


class PublicationApprovals(Uneditable):
    related: tuple[str, ...] = ("publication",)

    def trail(self, approval: Approval) -> Trail:
        return _trail(approval.publication, approval.summary)

    def details(self, approval: Approval) -> dict[str, Any]:
        version = approval.publication.number
        return {"skill": approval.topic, "version": version, "arguments": None, "call_id": None}

    def card(self, approval: Approval, viewer: Person) -> Card:
        asked = approval.publication
        old = asked.base.definition if asked.base else None
        new = SkillDefinition.model_validate(asked.data)
        traffic = _("%d%% of calls at first; an author may raise it") % asked.percent
        return Card(
            summary=approval.summary,
            title=new.label,
            source=str(asked),
            destination=destination_of(new).name,
            rows=[
                Row(_("Why you are asked"), "\n".join(reasons_for_review(old, new))),
                Row(_("What changes"), "\n".join(in_words(old, new))),
                Row(_("Testing"), "\n".join(asked.findings) or "—"),
                Row(_("Traffic"), traffic if asked.percent < 100 else _("All calls")),
            ],
            can_be_undone=True,  # by rolling back, or by pausing
            requester=approval.asked_by,
            words=asked.note,
            diff=diff(loggable(old) if old else None, loggable(new)),
        )

    def outcome(self, approval: Approval) -> Outcome:
        if approval.publication.version_id:
            return Outcome(_("Published"), "good")
        return super().outcome(approval)

    def instead_of_editing(self) -> str:
        return _("A draft cannot be edited here. Reject it, and say what to change.")

    def closed(self, approval: Approval, *, actor: Actor, reason: str) -> None:
        """Publish. A refusal undoes the vote too, and the reviewer is told why."""
        if approval.state != Approval.State.APPROVED:
            return
        asked, skill = approval.publication, locked_skill(approval.topic)
        if _digest(asked, skill) != approval.digest or not standing_votes(approval):
            raise Refused("conflict", _("The skill has changed since this was asked."))
        publisher = Person.objects.get(username=asked.publisher)
        if not publisher.has_role(Role.AUTHOR):
            raise Refused("conflict", _("%s is no longer an author.") % publisher)
        check_may_author(publisher, skill.draft)
        plan = Plan(asked.note, Level(asked.level), asked.percent)
        asked.version = release(
            skill,
            plan,
            actor=actor,
            publisher=asked.publisher,
            approval_id=approval.id,
            findings=pass_checks(skill),
        )
        asked.save(update_fields=["version"])
