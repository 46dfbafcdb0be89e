"""Another session that holds rows, as a frozen process would."""

from contextlib import contextmanager

import psycopg
from django.db import connection


@contextmanager
def locking(rows):
    """The rows of this queryset stay locked within it."""
    parameters = connection.get_connection_params()
    ids = list(rows.values_list("pk", flat=True))
    table, key = rows.model._meta.db_table, rows.model._meta.pk.column
    with psycopg.connect(**parameters) as other:
        other.execute(f"SELECT FROM {table} WHERE {key} = ANY(%s) FOR NO KEY UPDATE", [ids])
        yield other
