"""Emptying the database, and putting back rows that the product made once for many tests."""

from django.apps import apps
from django.db import connection, transaction

from audit.proof import withdrawals, witness
from config.celery import QUEUES
from tests.support import library
from tests.support.servers import Backend, Model

QUEUE_TABLES = [f"pgmq.q_{queue}" for queue in QUEUES]
PARTITIONED = {"ledger_entry"}
FILLED_BY_MIGRATING = {"django_content_type", "auth_permission"}


class Snapshot:
    """Whatever `make` stores in an empty database, its events included.

    Take one only in a session's fixture: those come before a test has stored anything.
    """

    def __init__(self, make):
        empty_tables()
        self.made = make()
        self._rows = {table: rows for table in all_tables() if (rows := rows_of(table))}

    def restore(self):
        put_back(self._rows)


class WiredSnapshot(Snapshot):
    """Of definitions that name a backend and a model. Each test has its own two."""

    def __init__(self, make):
        backend, model = Backend(), Model()
        super().__init__(lambda: make(backend, model))
        backend.close(), model.close()
        self._urls = {"catalog_connection": backend.url, "catalog_languagemodel": model.url}

    def restore(self, backend, model):
        super().restore()
        with connection.cursor() as cursor:
            for (table, old), server in zip(self._urls.items(), (backend, model), strict=True):
                cursor.execute(
                    f"UPDATE {table} SET data = replace(data, %s, %s)", [old, server.url]
                )
        library.give_everyday_answers(backend)


def empty_tables():
    with transaction.atomic(), connection.cursor() as cursor:
        _switch_off_triggers(cursor)
        cursor.execute(";".join(f"DELETE FROM {table}" for table in all_tables()))
    witness.path().unlink(missing_ok=True)
    withdrawals.path().unlink(missing_ok=True)
    empty_broker()


def empty_broker():
    with connection.cursor() as cursor:
        cursor.execute(";".join(f"DELETE FROM {table}" for table in QUEUE_TABLES))


def all_tables():
    tables = (model._meta.db_table for model in apps.get_models(include_auto_created=True))
    return [table for table in tables if table not in FILLED_BY_MIGRATING]


def rows_of(table):
    source = f"(TABLE {table})" if table in PARTITIONED else table
    with connection.cursor() as cursor, cursor.copy(f"COPY {source} TO STDOUT") as copy:
        return b"".join(copy)


def put_back(saved, *, replacing=False):
    """`saved` maps each table to what `rows_of` gave."""
    with transaction.atomic(), connection.cursor() as cursor:
        _switch_off_triggers(cursor)
        for table, rows in saved.items():
            if replacing:
                cursor.execute(f"DELETE FROM {table}")
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                copy.write(rows)


def _switch_off_triggers(cursor):
    """Only a superuser can, as they keep the log append-only."""
    cursor.execute("SET LOCAL session_replication_role = replica")
