"""The button that tests a connection. Its form is the catalog's, which cannot send requests."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.console import page, reporting_refusals
from accounts.roles import Role
from skills.calls.actions.http.probe import probe
from skills.catalog.models import Connection


@page(Role.ADMIN)
@require_POST
def test(request: HttpRequest, id: str) -> HttpResponse:
    connection = get_object_or_404(Connection, pk=id)
    with reporting_refusals(request):
        messages.success(request, probe(connection))
    return redirect("admin:catalog_connection_change", id)
