"""Erasing the copies that a workflow's moves hold, once its call has been erased."""

from django.utils.translation import gettext as _

from approvals.models import Approval, Vote
from audit.erasing import BATCH
from audit.models import Erasure
from skills.workflows.models import Move

EMPTY_QUESTION = {"summary": "", "preview": {}, "salt": ""}


def erase_moves(erasure: Erasure) -> int:
    stale = Move.objects.filter(flow__call__is_erased=True).exclude(question=EMPTY_QUESTION)
    ids = list(stale.values_list("pk", flat=True)[:BATCH])
    Approval.objects.filter(move__in=ids).update(summary=_("Erased"))
    Vote.objects.filter(approval__move__in=ids).update(comment="")
    return Move.objects.filter(pk__in=ids).update(question=EMPTY_QUESTION, data={}, message="")
