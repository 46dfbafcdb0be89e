"""Erasing the comments and summaries that the log has erased."""

from collections.abc import Collection

from approvals.models import (
    ABOUT_A_QUESTION,
    Absence,
    Approval,
    EditRecord,
    Notification,
    ReviewerQuestion,
    Vote,
)
from audit.erasure import BATCH, still_open
from audit.models import Erasure
from countersign.messages import gettext as _


def open_approvals() -> list[str]:
    return list(Approval.objects.filter(state=Approval.State.PENDING).values_list("pk", flat=True))


def erase_comments(erasure: Erasure) -> int:
    erased = 0
    for table in (Vote.objects, EditRecord.objects):
        rows = table.filter(erasure.covers("created_at", "approval")).exclude(comment="")
        if erasure.person_id:
            rows = rows.filter(person=erasure.person_id)
        closed = rows.exclude(approval__in=still_open())
        batch = list(closed.values_list("pk", flat=True)[:BATCH])
        erased += table.filter(pk__in=batch).update(comment="")
    return erased


def erase_questions(erasure: Erasure) -> int:
    """A question goes with its asker, an answer with its requester, and both with their time."""
    erased = 0
    for name, time, whose in (
        ("text", "asked_at", "asker"),
        ("answer", "answered_at", "requester"),
        ("relayed", "relayed_at", "requester"),
    ):
        said = ReviewerQuestion.objects.filter(erasure.covers(time, "approval"))
        if erasure.person_id:
            said = said.filter(**{whose: erasure.person_id})
        said = said.exclude(**{name: ""}).exclude(approval__in=still_open())
        approvals = dict(said.values_list("pk", "approval")[:BATCH])
        notices = Notification.objects.filter(occasion__in=ABOUT_A_QUESTION)
        notices.filter(about__in=approvals.values()).update(summary=_("Erased"))
        erased += ReviewerQuestion.objects.filter(pk__in=approvals).update(**{name: ""})
    return erased


def erase_absences(erasure: Erasure) -> int:
    """Someone who has been switched off is not coming back. Others' periods are settings in use."""
    return Absence.objects.filter(person=erasure.person_id, person__is_active=False).delete()[0]


def erase_summaries(ids: Collection[str]) -> None:
    """Erase the text of these approvals, and of notifications about these approvals or calls."""
    Approval.objects.filter(pk__in=ids).update(summary=_("Erased"), amounts={})
    Vote.objects.filter(approval__in=ids).update(comment="")
    ReviewerQuestion.objects.filter(approval__in=ids).update(text="", answer="", relayed="")
    EditRecord.objects.filter(approval__in=ids).update(comment="")
    Notification.objects.filter(about__in=ids).update(summary=_("Erased"))
