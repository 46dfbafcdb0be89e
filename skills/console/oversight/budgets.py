"""Agents' budgets on Today and the dashboard, and the address that a notice about one links to."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from accounts.console import page
from accounts.roles import Role
from skills.catalog.budgets import Usage, usage_of
from skills.catalog.models import Agent


def usages() -> list[Usage]:
    """The fullest first."""
    return sorted(filter(None, map(usage_of, Agent.objects.all())), key=lambda it: -it.percent)


@page(Role.ADMIN)
def budget(request: HttpRequest, id: str) -> HttpResponse:
    return redirect("admin:catalog_agent_change", get_object_or_404(Agent, pk=id).pk)
