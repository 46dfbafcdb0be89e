"""Keeping a workflow's progress in memory between moves, so that each reads only what is new.

The stored moves are the truth. A process that has none of them in memory reads them all, once.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db.models import Q
from django.db.models.functions import Coalesce, Length

from skills.workflows.models import Flow, Move
from skills.workflows.position import RELATED, Progress

MOST_KEPT = 128_000_000  # bytes in one process, as estimated from what the moves hold
BYTES_OF_A_MOVE = 16_000  # besides its arguments and its result
KEPT_SECONDS = 600  # since its last move here. It may wait for days, or have ended elsewhere.


@dataclass
class _Kept:
    progress: Progress = field(default_factory=Progress)
    newest: int = 0  # the primary key of the last move read
    size: int = 0
    used_at: float = 0


_kept: dict[str, _Kept] = {}  # by the workflow's call, from the one that was used longest ago
_guard = threading.Lock()


@contextmanager
def progress_of(flow: Flow) -> Iterator[Progress]:
    """For whoever holds the workflow's lock, and has stored no move in this transaction."""
    with _guard:
        kept = _kept.pop(flow.pk, None) or _Kept()
    if not _catch_up(kept, flow):
        _catch_up(kept := _Kept(), flow)
    yield kept.progress
    kept.used_at = time.monotonic()
    with _guard:
        size = kept.size + sum(it.size for it in _kept.values()) if _kept else 0
        for id, oldest in list(_kept.items()):
            if size <= MOST_KEPT and kept.used_at - oldest.used_at < KEPT_SECONDS:
                break
            size -= _kept.pop(id).size
        _kept[flow.pk] = kept


def forget(call_id: str) -> None:
    with _guard:
        _kept.pop(call_id, None)


def _catch_up(kept: _Kept, flow: Flow) -> bool:
    """False if what is stored does not follow from what is kept, as after a database failover."""
    progress = kept.progress
    was_open = {it.pk for it in progress.open}
    news = Q(pk__gte=kept.newest) | Q(pk__in=was_open) | Q(state=Move.State.OPEN)
    size = Coalesce(Length("call__data"), 0) + Coalesce(Length("call__arguments"), 0)
    rows = Move.objects.filter(news, flow=flow).select_related(*RELATED).annotate(size=size)
    moves = list(rows)
    if kept.newest and not any(it.pk == kept.newest and it.key in progress.moves for it in moves):
        return False
    for move in moves:
        is_open = move.state == Move.State.OPEN
        if move.pk <= kept.newest and move.pk not in was_open:
            if is_open:
                return False
            continue
        if is_open:
            move.flow = flow
        else:
            kept.size += BYTES_OF_A_MOVE + move.size
        progress.add(move)
    kept.newest = moves[-1].pk if moves else 0
    return True
