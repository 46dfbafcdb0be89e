"""Makes the instance's database available to a command, and brings its tables up to date."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import psycopg
from django.core.management import call_command
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor

from config.operations import postgres
from countersign import instance
from countersign.errors import CannotStart
from countersign.time_limits import ORDINARY, long_job

# This table exists until a restored database is safe to use.
RESTORING = "restore_under_way"


@contextmanager
def available() -> Iterator[None]:
    private = instance.has_private_cluster()
    with postgres.running(instance.data_dir()) if private else nullcontext():
        try:
            yield
        finally:
            connections.close_all()


def connect(*, lock_seconds: float = ORDINARY.lock) -> psycopg.Connection[Any]:
    """A session outside Django's care, for a thread that listens or repeats one statement."""
    parameters = connection.get_connection_params()
    for of_django in ("context", "cursor_factory", "prepare_threshold"):
        parameters.pop(of_django, None)
    session = psycopg.connect(**parameters, autocommit=True)
    for name, seconds in {"lock": lock_seconds, "statement": ORDINARY.statement}.items():
        session.execute("SELECT set_config(%s, %s, false)", [f"{name}_timeout", f"{seconds}s"])
    return session


def migrate() -> None:
    """Run even with nothing to apply, in case the last run died before its final hooks."""
    with migration_lock():
        call_command("migrate", interactive=False, verbosity=0)


def migrate_if_needed() -> None:
    with migration_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def migration_lock(*, for_a_restore: bool = False) -> Iterator[None]:
    with long_job():
        # Several commands may meet a new database at the same moment.
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(hashtext('countersign.migrate'))")
        try:
            if not for_a_restore and RESTORING in connection.introspection.table_names():
                raise CannotStart("A restore was cut short. Run `countersign restore` again.")
            yield
        finally:
            # Ending the session frees the lock, whatever state a failure left it in.
            connection.close()
