"""Erasing the comments and summaries that the log has erased."""

from collections.abc import Collection

from approvals.models import Approval, Notification, Vote
from audit.erasure import BATCH, still_open
from audit.models import Erasure
from countersign.messages import gettext as _


def open_approvals() -> list[str]:
    return list(Approval.objects.filter(state=Approval.State.PENDING).values_list("pk", flat=True))


def erase_comments(erasure: Erasure) -> int:
    votes = Vote.objects.filter(erasure.covers("created_at", "approval")).exclude(comment="")
    if erasure.person_id:
        votes = votes.filter(person=erasure.person_id)
    closed = votes.exclude(approval__in=still_open())
    return Vote.objects.filter(pk__in=closed[:BATCH]).update(comment="")


def erase_summaries(ids: Collection[str]) -> None:
    """Erase the text of these approvals, and of notifications about these approvals or calls."""
    Approval.objects.filter(pk__in=ids).update(summary=_("Erased"), amounts={})
    Vote.objects.filter(approval__in=ids).update(comment="")
    Notification.objects.filter(about__in=ids).update(summary=_("Erased"))
