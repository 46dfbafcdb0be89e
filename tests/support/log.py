"""Doing to the log what an operator may, and what only a superuser can."""

import io
from datetime import timedelta
from unittest.mock import patch

from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone

from audit.actors import OPERATOR
from audit.erasing import erase_batch, request_erasure


def audit(*arguments):
    """Run `countersign audit …` here, and return what it printed."""
    call_command("audit", *map(str, arguments), stdout=(printed := io.StringIO()))
    return printed.getvalue()


def erase(**scope):
    erasure = request_erasure(actor=OPERATOR, **scope)
    while not erasure.finished_at:
        erasure = erase_batch(erasure.id)
    return erasure


def days_ago(days):
    """Within this, things happen in the past."""
    then = timezone.now() - timedelta(days=days)
    return patch("django.utils.timezone.datetime", **{"now.return_value": then})


def as_superuser(*statements):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        for statement in statements:
            cursor.execute(*([statement] if isinstance(statement, str) else statement))
