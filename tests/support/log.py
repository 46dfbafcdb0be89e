"""Doing to the log what an operator may, and what only a superuser can."""

import io
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone

from audit.actors import OPERATOR
from audit.erasure import erase_batch, request_erasure
from audit.index import index_backlog


def audit(*arguments):
    """Run `countersign audit …` here, and return what it printed."""
    call_command("audit", *map(str, arguments), stdout=(printed := io.StringIO()))
    return printed.getvalue()


def erase(**scope):
    erasure = request_erasure(actor=OPERATOR, **scope)
    while not erasure.finished_at:
        erasure = erase_batch(erasure.id)
    return erasure


def tables_holding(text):
    """Every table in the database, the task queue's too, and `files` for what is uploaded."""
    index_backlog()
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT format('%I.%I', schemaname, tablename), tablename FROM pg_tables"
            " WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
        )
        tables = cursor.fetchall()
        search = "SELECT '{1}' FROM {0} it WHERE strpos(lower(it::text), lower(%(text)s)) > 0"
        cursor.execute(" UNION ".join(search.format(*it) for it in tables), {"text": text})
        found = {name for (name,) in cursor.fetchall()}
    stored = [it for it in Path(settings.DATA_DIR, "files").rglob("*") if it.is_file()]
    return found | {"files" for it in stored if text.encode() in it.read_bytes()}


def days_ago(days):
    """Within this, things happen in the past."""
    then = timezone.now() - timedelta(days=days)
    return patch("django.utils.timezone.datetime", **{"now.return_value": then})


def as_superuser(*statements):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        for statement in statements:
            cursor.execute(*([statement] if isinstance(statement, str) else statement))
