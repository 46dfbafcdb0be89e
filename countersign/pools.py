"""Threads that share a few database connections, and hold none while they wait for another party.

A job runs only while it has one of its pool's connections. Inside `aside()` it lends that to the
next job, so a hanging backend costs a sleeping thread and nothing that others need.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper as Database

from countersign.time_limits import ORDINARY, in_force

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

MOST_THREADS = 2000  # of a pool. Whatever waits aside has a lower limit of its own.

IS_FULL: dict[str, Callable[[], bool]] = {}  # by name, for each pool of this process, of any kind

_thread = threading.local()


class Pool(Executor):
    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size
        self._threads = ThreadPoolExecutor(MOST_THREADS, name)
        self._changed = threading.Condition()
        self._free: list[Database | None] = [None] * size  # each is opened when first needed
        self._line: deque[Callable[[Database | None], object]] = deque()
        self.jobs = 0  # at work, aside or in line
        self._is_closed = self._cancels = False
        IS_FULL[name] = self.is_full

    def is_full(self) -> bool:
        return not self._free

    def submit(
        self,
        function: Callable[Arguments, Returned],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Returned]:
        """Until a connection is free, the job has no thread either."""
        future: Future[Returned] = Future()

        def run(database: Database | None) -> None:
            _thread.pool, connections[DEFAULT_DB_ALIAS] = self, database or _new_database()
            try:
                if self._cancels:
                    future.cancel()
                if future.set_running_or_notify_cancel():
                    future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)
            finally:
                self._give_back()
                self._end_job()

        def start(database: Database | None) -> None:
            try:
                self._threads.submit(run, database)
            except RuntimeError as error:  # the process is ending, and `_give_back` must not fail
                with self._changed:
                    self._free.append(database)
                self._end_job()
                if future.set_running_or_notify_cancel():
                    future.set_exception(error)

        with self._changed:
            if self._is_closed:
                raise RuntimeError(f"The pool {self.name} has been shut down.")
            self.jobs += 1
        self._ask(start, self._line.append)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._changed:
            self._is_closed = True
            self._cancels |= cancel_futures
            self._changed.wait_for(lambda: not (wait and self.jobs))

    def _ask(
        self,
        take: Callable[[Database | None], object],
        join_line: Callable[[Callable[[Database | None], object]], None],
    ) -> None:
        with self._changed:
            if not self._free:
                return join_line(take)
            database = self._free.pop()
        take(database)
        return None

    def _give_back(self) -> Database:
        database, _thread.pool = connections[DEFAULT_DB_ALIAS], None
        del connections[DEFAULT_DB_ALIAS]
        with self._changed:
            take = self._line.popleft() if self._line else None
            if not take:
                self._free.append(database)
        if take:
            take(database)
        return database

    def _take_back(self, lent: Database | None) -> None:
        """Ahead of jobs that have not begun, as this one may have an outcome to store."""
        for own in connections.all(initialized_only=True):
            own.close()
        handed: SimpleQueue[Database | None] = SimpleQueue()
        self._ask(handed.put, self._line.appendleft)
        database = handed.get() or _new_database()
        _thread.pool, connections[DEFAULT_DB_ALIAS] = self, database
        if database is not lent:
            database.close_if_unusable_or_obsolete()  # it may have lain idle through a restart

    def _end_job(self) -> None:
        with self._changed:
            self.jobs -= 1
            self._changed.notify_all()


@contextmanager
def aside() -> Iterator[None]:
    """Wait for another party in here. A query made meanwhile opens a connection just for itself.

    A transaction, or a job with time limits of its own, keeps its connection. A session lock or a
    server-side cursor does not, so hold none.
    """
    if not (pool := _lender()):
        yield
        return
    lent = pool._give_back()
    try:
        yield
    finally:
        pool._take_back(lent)


def sharing(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """The function, for a thread that this job starts. It takes turns at this job's pool.

    Wait for that thread inside `aside()`, or it may never get a connection.
    """
    pool = _lender()

    def shared(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        if pool:
            pool._take_back(None)
        try:
            return function(*args, **kwargs)
        finally:
            if pool:
                pool._give_back()
            else:
                connections.close_all()

    return shared


def _lender() -> Pool | None:
    """This thread's pool, if its connection may go to another job now."""
    pool: Pool | None = getattr(_thread, "pool", None)
    if pool and not connections[DEFAULT_DB_ALIAS].in_atomic_block and in_force() == ORDINARY:
        return pool
    return None


def _new_database() -> Database:
    database = connections.create_connection(DEFAULT_DB_ALIAS)
    database.inc_thread_sharing()  # one thread after another, never two at once
    return database
