"""The Celery app. The broker only wakes workers: tasks carry ids and return nothing."""

import logging
import os
from typing import Any

from celery import Celery, signals
from django.apps import apps
from django.db import close_old_connections
from kombu.transport import TRANSPORT_ALIASES

from countersign.logs import about

logger = logging.getLogger(__name__)

TRANSPORT_ALIASES["database"] = "config.broker:Transport"

# Notifications, evaluations and whatever else is not listed go by Celery's default queue.
QUEUES = CALLS, RUNS, BACKGROUND = "calls", "runs", "celery"
QUEUE_OF_APP = {"skills.calls": CALLS, "skills.workflows": CALLS, "skills.runs": RUNS}


def queue_of(task: str) -> str:
    return QUEUE_OF_APP.get(task.partition(".tasks.")[0], BACKGROUND)


# Celery's fix-up for Django is left out because it reconnects to the database for every task.
app = Celery("countersign", fixups=[], task_cls="celery.contrib.django.task:DjangoTask")
app.set_default()
app.conf.update(
    broker_url=os.environ.get("CELERY_BROKER_URL") or "database://default",
    broker_transport_options={
        # A publisher gives up at once, because the sweep finds whatever was not announced.
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 2,
    },
    task_routes=[lambda name, *args, **options: {"queue": queue_of(name)}],
    task_publish_retry=False,
    # A worker, though, waits for the broker for as long as it takes.
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    # Celery warns while this is off. It concerns late acknowledgement, which no task uses.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_enable_remote_control=False,
)
app.autodiscover_tasks(lambda: [config.name for config in apps.get_app_configs()])
app.autodiscover_tasks(["skills.calls.backtests"])


@signals.task_prerun.connect
@signals.task_postrun.connect
def drop_broken_connections(task: Any, **kwargs: Any) -> None:
    """Treat a task as Django treats a request: keep the thread's connection while it works."""
    if not task.request.is_eager:
        close_old_connections()


@signals.task_failure.connect
def report_failure(sender: Any, exception: Exception, args: list[str], **kwargs: Any) -> None:
    """In place of Celery's own report, which quotes the error and names no run or call."""
    with about(*args):
        logger.error("%s failed", sender.name, exc_info=exception)


@signals.setup_logging.connect
def keep_django_logging(**kwargs: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""
