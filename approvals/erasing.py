"""Erasing the comments that the log has erased."""

from approvals.models import Approval, Vote
from audit.erasing import BATCH
from audit.models import Erasure


def open_approvals() -> list[str]:
    return list(Approval.objects.filter(state=Approval.State.PENDING).values_list("pk", flat=True))


def erase_comments(erasure: Erasure) -> int:
    votes = Vote.objects.filter(created_at__lt=erasure.before).exclude(comment="")
    if erasure.person_id:
        votes = votes.filter(person=erasure.person_id)
    closed = votes.exclude(approval__state=Approval.State.PENDING)
    return Vote.objects.filter(pk__in=closed[:BATCH]).update(comment="")
