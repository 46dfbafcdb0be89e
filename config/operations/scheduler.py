"""Calls the periodic jobs directly, so that they depend on no broker and no free worker."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError, close_old_connections, connection
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)


@contextmanager
def repeating(jobs: Mapping[str, float]) -> Iterator[None]:
    """Repeat each job, given as a dotted path and the seconds between its calls."""
    stopped = threading.Event()
    # A thread each, so that a job that waits for a lock delays no other.
    threads = [
        threading.Thread(target=_repeat, args=[path, import_string(path), seconds, stopped])
        for path, seconds in jobs.items()
    ]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        stopped.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _repeat(name: str, job: Callable[[], object], seconds: float, stopped: threading.Event) -> None:
    last_failure = None
    while not stopped.is_set():
        try:
            close_old_connections()
            job()
            last_failure = None
        except Exception as error:
            # A lasting failure is reported once, not every second.
            if repr(error) != last_failure:
                _report(name, error)
            last_failure = repr(error)
        stopped.wait(seconds)
    connection.close()


def _report(name: str, error: Exception) -> None:
    if isinstance(error, OperationalError | InterfaceError):
        logger.warning("%s cannot use the database: %s", name, str(error).partition("\n")[0])
    else:
        logger.error("%s failed", name, exc_info=error)
