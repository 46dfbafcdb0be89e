"""`countersign worker`: the Celery worker."""

import threading
import warnings
from typing import Any

from celery import bootsteps
from celery.apps.worker import Worker as CeleryWorker
from celery.exceptions import SecurityWarning
from django.core.management import BaseCommand

from config.celery import app
from config.operations import health, process
from skills.runs.tasks import RUNS_AT_ONCE

THREADS = RUNS_AT_ONCE + 8  # the rest are always free for calls and notifications


class Heartbeat(bootsteps.StartStopStep):
    """Celery runs this step only while the worker is connected to its broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    stopped = threading.Event()

    def start(self, parent: Any) -> None:
        self.stopped = threading.Event()
        threading.Thread(target=health.beat_until, args=[self.stopped], daemon=True).start()

    def stop(self, parent: Any) -> None:
        self.stopped.set()

    shutdown = stop


class Worker(CeleryWorker):
    def set_process_status(self, info: str) -> None:
        """Celery would rename the process, and `ps` should show `countersign worker`."""


class Command(BaseCommand):
    help = "Carries out runs and approved calls."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        # Celery warns root about pickled tasks, and this worker accepts only JSON.
        warnings.simplefilter("ignore", SecurityWarning)
        app.steps["consumer"].add(Heartbeat)
        worker = Worker(
            app=app,
            pool="threads",
            concurrency=THREADS,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        process.collect_less()
        worker.start()
        raise SystemExit(worker.exitcode)
