"""Waking a worker, and sweeping over rows. The database holds the truth, and a task only an id."""

import logging
from collections.abc import Callable, Iterable

from celery import current_app
from django.db import transaction

from countersign.logs import about

logger = logging.getLogger(__name__)


def wake(task: str, row_id: str) -> None:
    """Send a task once the transaction commits. If that fails, the sweep will send it again."""

    def publish() -> None:
        try:
            current_app.send_task(task, [row_id])
        except Exception as error:
            logger.warning("Could not reach the broker for %s: %s", row_id, error)

    transaction.on_commit(publish)


def each_alone(ids: Iterable[str], step: Callable[[str], object]) -> None:
    """Take a step for each id, so that one broken row cannot hold up those behind it."""
    for id in ids:
        try:
            with about(id):
                step(id)
        except Exception:
            logger.exception("%s failed for %s", step.__name__, id)
