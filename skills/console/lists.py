"""What the pages of runs and calls share: their lists' filters, and the list of changes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.lists import holding
from accounts.lists import page_of as page_of
from accounts.models import Person
from approvals.cards import Outcome
from countersign import jsontext
from skills.calls import access
from skills.calls.cards import outcome_of, outcome_of_change
from skills.calls.changes import Change, load_changes
from skills.calls.models import Call
from skills.calls.settlers import load_settlers

FILTERS = ("q", "state", "page")


def filtered(request: HttpRequest, rows: QuerySet[Any], *, text_field: str) -> QuerySet[Any]:
    """Newest first, narrowed by the words and the state in the address."""
    if state := request.GET.get("state"):
        rows = rows.filter(state=jsontext.storable(state))
    for word in jsontext.storable(request.GET.get("q", "")).split():
        rows = rows.filter(holding(text_field, word))
    return rows.order_by("-created_at")


def with_outcomes(calls: Iterable[Call]) -> list[tuple[Call, Outcome]]:
    load_changes(calls := list(calls))
    load_settlers(calls)
    return [(call, outcome_of(call)) for call in calls]


def change_lines(changes: Sequence[Change], viewer: Person) -> list[tuple[Change, Outcome]]:
    """Each change with its outcome, linked to its call if the viewer may open that."""
    theirs = access.visible_to(viewer).filter(pk__in=[it.call.id for it in changes])
    visible = set(theirs.values_list("pk", flat=True))
    outcomes = ((it, outcome_of_change(it)) for it in changes)
    return [(it, how if it.call.id in visible else replace(how, url="")) for it, how in outcomes]
