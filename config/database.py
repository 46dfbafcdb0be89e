"""Makes the instance's database available to a command, and brings its tables up to date."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.core.management import call_command
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor

from config import instance, postgres

MIGRATION_LOCK = "hashtext('countersign.migrate')"


@contextmanager
def available() -> Iterator[None]:
    private = instance.has_private_cluster()
    with postgres.running(instance.data_dir()) if private else nullcontext():
        try:
            yield
        finally:
            connections.close_all()


def migrate_if_needed() -> None:
    with connection.cursor() as cursor:
        # Several commands may meet a new database at the same moment.
        cursor.execute(f"SELECT pg_advisory_lock({MIGRATION_LOCK})")
    try:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
    finally:
        # Ending the session frees the lock, whatever state a failure left it in.
        connection.close()
