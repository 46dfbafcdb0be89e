"""Waking a worker. The database holds the truth, and a task only an id."""

import logging

from celery import current_app
from django.db import transaction

logger = logging.getLogger(__name__)


def wake(task: str, row_id: str) -> None:
    """Send a task once the transaction commits. If that fails, the sweep will send it again."""

    def publish() -> None:
        try:
            current_app.send_task(task, [row_id])
        except Exception as error:
            logger.warning("Could not reach the broker for %s: %s", row_id, error)

    transaction.on_commit(publish)
