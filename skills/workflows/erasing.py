"""Erasing the copies that a workflow's moves hold, once its call has been erased."""

from django.db.models import QuerySet

from approvals.erasing import erase_summaries
from audit.erasing import BATCH
from audit.models import Erasure
from skills.calls.erasing import open_calls
from skills.workflows.models import Move

EMPTY_QUESTION = {"summary": "", "preview": {}, "salt": ""}


def open_confirmations() -> list[str]:
    """A workflow that is under way reads their votes."""
    return _approvals_of(Move.objects.filter(flow__in=open_calls()))


def erase_moves(erasure: Erasure) -> int:
    stale = Move.objects.filter(flow__call__is_erased=True).exclude(question=EMPTY_QUESTION)
    ids = list(stale.values_list("pk", flat=True)[:BATCH])
    erase_summaries(_approvals_of(Move.objects.filter(pk__in=ids)))
    return Move.objects.filter(pk__in=ids).update(question=EMPTY_QUESTION, data={}, message="")


def _approvals_of(moves: QuerySet[Move]) -> list[str]:
    return list(moves.exclude(approval=None).values_list("approval", flat=True))
