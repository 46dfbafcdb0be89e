"""Calls the periodic jobs directly, so that they depend on no broker and no free worker."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from django.db import InterfaceError, OperationalError, close_old_connections
from django.utils.module_loading import import_string

from config.operations import database

logger = logging.getLogger(__name__)

# How long the next job waits for the one before, and then it gets a thread of its own.
PATIENCE_SECONDS = 0.1
# Frequent jobs mostly have nothing to do, and one statement finds that out for all of them. A
# condition must hold whenever its job has work. The job also runs at least this often regardless.
REGARDLESS_SECONDS = 60
MAY_HAVE_WORK = {
    "audit.index.index_pending": (
        "EXISTS (SELECT FROM audit_pending) OR EXISTS (SELECT FROM audit_unsealed)"
    ),
    "audit.proof.seals.seal_pending": "EXISTS (SELECT FROM audit_unsealed)",
    "audit.erasure.sweep": "EXISTS (SELECT FROM audit_erasure WHERE finished_at IS NULL)",
    "approvals.absences.sweep": (
        "EXISTS (SELECT FROM approvals_absence"
        " WHERE ends_at <= now() OR starts_at <= now() AND NOT is_handed_over)"
    ),
    # It reads every waiting approval, and whatever causes or ends a shortfall is an event.
    "approvals.shortfalls.sweep": (
        "(EXISTS (SELECT FROM approvals_approval WHERE state = 'pending')"
        " OR EXISTS (SELECT FROM approvals_shortfall)) AND (EXISTS (SELECT FROM audit_unsealed)"
        " OR (SELECT time FROM audit_seal ORDER BY size DESC LIMIT 1) > now() - interval '10 s')"
    ),
    "approvals.lifecycle.sweep": (
        "(SELECT min(next_deadline) FROM approvals_approval WHERE state = 'pending') <= now()"
    ),
    "approvals.notifications.outbox.sweep": (
        "EXISTS (SELECT FROM approvals_notification WHERE delivered_at IS NULL AND due_at <= now())"
    ),
    "config.operations.chat.note_wanted": (
        "EXISTS (SELECT FROM approvals_channel WHERE kind = 'chat' AND enabled)"
    ),
    "config.operations.metrics.count_sealed": (
        "(SELECT max(position) FROM audit_leaf)"
        " >= coalesce((SELECT value FROM config_total WHERE name = 'events'), 0)"
    ),
    "skills.calls.callbacks.sweep": "(SELECT min(lease_until) FROM calls_callback) <= now()",
    "skills.calls.standing.alerts.sweep": "EXISTS (SELECT FROM catalog_standingapproval)",
    "skills.calls.totals.take_out_expired": "(SELECT min(until) FROM calls_tallyentry) <= now()",
    "skills.calls.recovery.start_due_checks": (
        "(SELECT min(check_at) FROM calls_call WHERE state = 'unknown') <= now()"
    ),
    "skills.calls.recovery.wake_postponed": (
        "(SELECT min(retry_at) FROM calls_call WHERE state IN ('queued', 'running')) <= now()"
    ),
    "skills.ledger.entries.sweep": "(SELECT min(id) FROM ledger_stale) IS NOT NULL",
    "skills.workflows.wakeups.end_due_waits": "(SELECT min(due_at) FROM workflows_move) <= now()",
}


class Job:
    def __init__(self, path: str, seconds: float) -> None:
        self.path, self.seconds = path, seconds
        self.due_at = self.regardless_at = float("-inf")
        self.latest: Future[None] | None = None
        self._function = import_string(path)
        self._last_failure = ""

    @property
    def is_running(self) -> bool:
        return bool(self.latest and not self.latest.done())

    def run(self) -> None:
        try:
            close_old_connections()
            self._function()
            self._last_failure = ""
        except Exception as error:
            # A lasting failure is reported once, not every second.
            if repr(error) != self._last_failure:
                _report(self.path, error)
            self._last_failure = repr(error)


class Lookout:
    """Asks which jobs have nothing to do. If it meets a lock or fails, it names none."""

    def __init__(self) -> None:
        self._session: psycopg.Connection[Any] | None = None

    def idle_among(self, paths: list[str]) -> set[str]:
        if not (paths := [it for it in paths if it in MAY_HAVE_WORK]):
            return set()
        question = "SELECT " + ", ".join(MAY_HAVE_WORK[it] for it in paths)
        try:
            if not self._session or self._session.closed:
                self._session = database.connect(lock_seconds=PATIENCE_SECONDS)
            [answers] = self._session.execute(question, prepare=True)
        except psycopg.Error:
            return set()
        return {path for path, has_work in zip(paths, answers, strict=True) if not has_work}

    def close(self) -> None:
        if self._session:
            self._session.close()


@contextmanager
def repeating(jobs: Mapping[str, float]) -> Iterator[None]:
    """Repeat each job, given as a dotted path and the most seconds between its starts."""
    stopped = threading.Event()
    thread = threading.Thread(target=_repeat, args=[[Job(*it) for it in jobs.items()], stopped])
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _repeat(jobs: list[Job], stopped: threading.Event) -> None:
    """Jobs take turns on a few threads, as each thread keeps a database connection."""
    tick = min(job.seconds for job in jobs)
    with ThreadPoolExecutor(len(jobs), "job") as threads, closing(Lookout()) as lookout:
        while not stopped.is_set():
            now = time.monotonic()
            # Due, unless the next tick is still soon enough.
            due = [it for it in jobs if it.due_at < now + tick * 0.9 and not it.is_running]
            idle = lookout.idle_among([it.path for it in due if now < it.regardless_at])
            for job in due:
                job.due_at = now + job.seconds
                if job.path not in idle:
                    job.regardless_at = now + REGARDLESS_SECONDS
                    job.latest = threads.submit(job.run)
                    wait([job.latest], PATIENCE_SECONDS)
            stopped.wait(now + tick - time.monotonic())


def _report(name: str, error: Exception) -> None:
    if isinstance(error, OperationalError | InterfaceError):
        logger.warning("%s cannot use the database: %s", name, str(error).partition("\n")[0])
    else:
        logger.error("%s failed", name, exc_info=error)
