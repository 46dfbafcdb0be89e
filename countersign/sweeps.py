"""Going through the rows that are due, so that a locked or broken one delays only itself."""

import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet

from countersign.logs import about
from countersign.time_limits import is_busy, waiting_at_most

logger = logging.getLogger(__name__)

Step = Callable[[str], object]

BATCH = 200
# Seconds that a step waits for any other row that it needs, at its first try and at later ones.
FIRST_WAIT, LATER_WAIT = 0.01, 0.1
MOST_FAILED_RETRIES = 5  # in one sweep

# For each step, the ids that it could not take, from the one that was tried longest ago.
_stuck: defaultdict[Step, dict[str, None]] = defaultdict(dict)


def each_unlocked(due: QuerySet[Any], step: Step) -> None:
    """Take the step for a batch of rows, each locked in a transaction of its own.

    A row that is locked, or whose step fails, goes behind all the others and takes no place in
    the batch. So no number of them keeps another row waiting.
    """
    stuck, ids, done = _stuck[step], due.values_list("pk", flat=True), 0
    while done < BATCH:
        batch = list(ids.exclude(pk__in=list(stuck))[:BATCH])
        done += sum(_try(due, step, id, FIRST_WAIT) for id in batch)
        if len(batch) < BATCH:
            break
    still_due, failed = set(ids.filter(pk__in=list(stuck))), 0
    for id in list(stuck):
        if id not in still_due:
            stuck.pop(id, None)
        elif failed < MOST_FAILED_RETRIES:
            failed += not _try(due, step, id, LATER_WAIT)


def delete_unlocked(rows: QuerySet[Any]) -> None:
    """A batch to a transaction. A row that is locked is left to a later sweep."""
    free = rows.select_for_update(of=["self"], skip_locked=True).values_list("pk", flat=True)
    while True:
        with transaction.atomic():
            ids = list(free[:BATCH])
            rows.filter(pk__in=ids).delete()
        if len(ids) < BATCH:
            return


def _try(due: QuerySet[Any], step: Step, id: str, wait: float) -> bool:
    stuck, is_done = _stuck[step], False
    row = due.filter(pk=id).select_for_update(of=["self"], no_key=True, skip_locked=True)
    try:
        with about(str(id)), transaction.atomic():
            if is_free := row.exists():
                with waiting_at_most(wait):
                    step(id)
        is_done = is_free
    except Exception as error:
        if not is_busy(error):
            if isinstance(error, OperationalError | InterfaceError):
                raise  # the database is down, and the next row would fare no better
            if id not in stuck:
                logger.exception("%s failed for %s", step.__name__, id)
    stuck.pop(id, None)
    if not is_done:
        stuck[id] = None
    return is_done
