"""What the lists of runs and calls share."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from audit import jsontext

PAGE_SIZE = 50


def filtered(request: HttpRequest, rows: QuerySet[Any], *, text_field: str) -> QuerySet[Any]:
    """Newest first, narrowed by the words and the state in the address."""
    if state := request.GET.get("state"):
        rows = rows.filter(state=jsontext.storable(state))
    for word in jsontext.storable(request.GET.get("q", "")).split():
        rows = rows.filter(**{f"{text_field}__icontains": word})
    return rows.order_by("-created_at")


def page_of(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
