"""How long a statement, a wait for a lock and a transaction may take, and how a job gets longer.

Whatever passes a limit is rolled back, and raises OperationalError as a lost connection does.
"""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from types import TracebackType
from typing import Any
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, Error, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import DatabaseErrorWrapper
from psycopg import errors

from countersign.errors import Refused
from countersign.messages import gettext as _

logger = logging.getLogger(__name__)

DAY = 24 * 3600
SET = """
    SELECT set_config('lock_timeout', %(lock)s, %(local)s),
        set_config('statement_timeout', %(statement)s, %(local)s),
        set_config('idle_in_transaction_session_timeout', %(silence)s, %(local)s),
        set_config('application_name', %(name)s, %(local)s)
"""
# PostgreSQL 15 has no limit on a whole transaction, and none that ends a session whose client has
# frozen while rows are sent to it. So each session's name states its limit, for a sweep to enforce.
END_OVERLONG = r"""
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user AND pid <> pg_backend_pid()
    AND backend_type = 'client backend' AND extract(epoch FROM clock_timestamp() - xact_start)
        > substring(application_name FROM ' \(limit ([0-9]{1,9}) s\)$')::integer
"""
OUT_OF_TIME = (
    errors.LockNotAvailable,
    errors.QueryCanceled,
    errors.DeadlockDetected,
    errors.IdleInTransactionSessionTimeout,
)


@dataclass(frozen=True)
class Limits:
    """In seconds."""

    lock: float = 5
    statement: float = 30
    silence: float = 60  # between two statements of one transaction
    transaction: int = 120


ORDINARY = Limits()
_changed: WeakKeyDictionary[BaseDatabaseWrapper, Limits] = WeakKeyDictionary()


def in_force() -> Limits:
    """For this thread."""
    return _changed.get(connections[DEFAULT_DB_ALIAS], ORDINARY)


def is_busy(error: BaseException) -> bool:
    """Whether the database answered, and gave up on work that took or waited too long."""
    return isinstance(error, OperationalError) and isinstance(error.__cause__, OUT_OF_TIME)


@contextmanager
def refusing_when_busy() -> Iterator[None]:
    """Around one whole transaction, which is then known to have changed nothing."""
    try:
        yield
    except OperationalError as error:
        if not is_busy(error):
            raise
        message = _("This is busy with other work, so nothing was changed. Try again in a moment.")
        raise Refused("busy", message) from error


@contextmanager
def long_job(seconds: int = DAY, *, waits: bool = True) -> Iterator[None]:
    """For work that grows with the data. Unless it `waits`, it gives up on a lock as others do."""
    now = in_force()
    seconds = max(seconds, now.transaction)
    with limited(Limits(seconds if waits else now.lock, seconds, seconds, seconds)):
        yield


def waiting_at_most(seconds: float) -> AbstractContextManager[None]:
    """For each lock."""
    now = in_force()
    return limited(replace(now, lock=min(seconds, now.lock)))


@contextmanager
def limited(limits: Limits) -> Iterator[None]:
    """The limits hold for this thread, even if it has to connect again meanwhile."""
    database, before = connections[DEFAULT_DB_ALIAS], in_force()
    if limits == before:
        yield
        return
    _note(database, limits)
    try:
        _apply(database)
        yield
    except BaseException:
        _note(database, before)
        if not database.in_atomic_block:  # or else rolling back restores them
            _restore(database)
        raise
    _note(database, before)
    _restore(database)


def limit_new_connection(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    """Receives `connection_created`. Poolers refuse such settings as options of a connection."""
    if connection.alias == DEFAULT_DB_ALIAS:
        connection.wrap_database_errors = _Errors(connection)
        _apply(connection)


def end_overlong_transactions() -> None:
    """The scheduler's sweep. It frees whatever they have locked."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(END_OVERLONG)
        for pid, _was_ended in cursor.fetchall():
            logger.warning("Ended database session %s, whose transaction passed its limit.", pid)


def _note(database: BaseDatabaseWrapper, limits: Limits) -> None:
    if limits == ORDINARY:
        _changed.pop(database, None)
    else:
        _changed[database] = limits


def _apply(database: BaseDatabaseWrapper) -> None:
    if database.connection is None:
        return
    limits = _changed.get(database, ORDINARY)
    name = database.settings_dict["OPTIONS"].get("application_name", "countersign")
    name = name.encode("ascii", "replace").decode()[:40]  # PostgreSQL keeps 63 bytes
    values: dict[str, str | bool] = {
        "lock": f"{limits.lock}s",
        "statement": f"{limits.statement}s",
        "silence": f"{limits.silence}s",
        "name": f"{name} (limit {limits.transaction} s)",
        "local": database.in_atomic_block,
    }
    with database.cursor() as cursor:
        cursor.execute(SET, values)


def _restore(database: BaseDatabaseWrapper) -> None:
    if database.needs_rollback:
        return
    try:
        _apply(database)
    except Error:
        if database.in_atomic_block:
            raise
        database.close()  # the next connection starts with the right limits


class _Errors(DatabaseErrorWrapper):
    """psycopg calls a session that was ended for its silence an InternalError."""

    wrapper: BaseDatabaseWrapper

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, errors.IdleInTransactionSessionTimeout):
            self.wrapper.errors_occurred = True
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)
