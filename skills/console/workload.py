"""How much waits for a person, by the route of the page where they deal with it.

Every page shows these counts, and every open tab asks for them again every few seconds.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse

from accounts.console import page, viewer
from accounts.models import Person
from approvals.eligibility import waiting_for
from countersign.sql import execute
from skills.calls.access import to_keep_or_undo, unknown_for
from skills.runs.requests import stuck_for

WORK: dict[str, Callable[[Person], QuerySet[Any]]] = {
    "approvals": waiting_for,
    "unknown_outcomes": unknown_for,
    "stuck_runs": stuck_for,
    "keep_or_undo": to_keep_or_undo,
}


def counts_for(person: Person) -> dict[str, int]:
    rights = person.is_active, tuple(person.roles), person.group_names, settings.SOLO
    [counted] = execute(_statement(person, rights))
    return dict(zip(WORK, counted, strict=True))


@page()
def counts(request: HttpRequest) -> HttpResponse:
    return JsonResponse(counts_for(viewer(request)))


@lru_cache(maxsize=1024)
def _statement(person: Person, rights: object) -> str:
    """Building the queries costs more than running them. They depend on `rights` alone."""
    return "SELECT " + ", ".join(_counting(rows_for(person)) for rows_for in WORK.values())


def _counting(rows: QuerySet[Any]) -> str:
    try:
        sql, values = rows.order_by().values("pk").query.sql_with_params()
    except EmptyResultSet:
        return "0"
    return f"(SELECT count(*) FROM ({connection.ops.compose_sql(sql, values)}) it)"  # type: ignore[attr-defined]
