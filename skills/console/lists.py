"""What the lists of runs and calls share."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.listing import holding
from accounts.listing import page_of as page_of
from audit import jsontext

FILTERS = ("q", "state", "page")


def filtered(request: HttpRequest, rows: QuerySet[Any], *, text_field: str) -> QuerySet[Any]:
    """Newest first, narrowed by the words and the state in the address."""
    if state := request.GET.get("state"):
        rows = rows.filter(state=jsontext.storable(state))
    for word in jsontext.storable(request.GET.get("q", "")).split():
        rows = rows.filter(holding(text_field, word))
    return rows.order_by("-created_at")
