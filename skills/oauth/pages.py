"""The pages on which a person connects a client, and sees and revokes those that are connected."""

from urllib.parse import urlsplit

from csp.decorators import csp_replace
from django.contrib import messages
from django.db.models import Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.console import own_address, page, render_page, viewer
from accounts.keys import connected_clients, revoke_key
from accounts.lists import holding, page_of
from accounts.models import Key, Person
from accounts.roles import Role
from countersign import jsontext
from countersign.errors import Refused
from skills.catalog.grants import may_connect
from skills.catalog.models import Agent
from skills.catalog.snapshot import current_snapshot
from skills.oauth.redirects import host_of, is_on_this_device
from skills.oauth.server import Authorization
from skills.oauth.tokens import LIFETIME, resource_at


# Browsers hold the redirects after a form to `form-action` too, and a client's may go anywhere.
@csp_replace({"form-action": None})
@page()
def consent(request: HttpRequest) -> HttpResponse:
    if not (agents := _open_to(viewer(request))):
        reason = _("No agent is open to your MCP clients. An administrator can allow one.")
        return _cannot_connect(request, reason, 403)
    try:
        asked = Authorization.read(request)
    except Refused as refusal:
        return _cannot_connect(request, refusal.message, 400)
    if "deny" in request.POST:
        return asked.deny()
    if chosen := next((it for it in agents if it.name == request.POST.get("agent")), None):
        return asked.allow(chosen)
    return render_page(
        request,
        "oauth/consent.html",
        title=_("Connect a client"),
        name=asked.registration.name,
        publisher=urlsplit(asked.registration.client_id).hostname,
        host=host_of(asked.redirect_uri),
        is_on_this_device=is_on_this_device(asked.redirect_uri),
        agents=agents,
        days=LIFETIME.days,
        must_choose=request.method == "POST",
    )


def _open_to(person: Person) -> list[Agent]:
    agents = (it for it in current_snapshot().rows.values() if isinstance(it, Agent))
    usable = (it for it in agents if may_connect(it.definition, person) and not it.paused)
    return sorted(usable, key=lambda it: it.definition.label.casefold())


def _cannot_connect(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    title = _("The client was not connected")
    return render_page(request, "oauth/refused.html", title=title, status=status, reason=reason)


@page(filters=["page"])
def own_clients(request: HttpRequest) -> HttpResponse:
    return _listing(
        request,
        Q(requester=viewer(request)),
        title=_("Your connected clients"),
        agents=_open_to(viewer(request)),
        address=resource_at(own_address(request)),
    )


@page(Role.ADMIN, filters=["q", "page"])
def all_clients(request: HttpRequest) -> HttpResponse:
    query, matches = jsontext.storable(request.GET.get("q", "")).strip(), Q()
    if query:
        for field in (
            "requester__username",
            "requester__full_name",
            "holder_name",
            "label",
            "hint",
        ):
            matches |= holding(field, query)
    return _listing(request, matches, title=_("Connected clients"), is_for_all=True, query=query)


def _listing(request: HttpRequest, which: Q, *, title: str, **context: object) -> HttpResponse:
    clients = connected_clients().filter(which).annotate(renewed_at=Max("access_tokens__created"))
    shown = page_of(request, clients.order_by("-created_at"))
    return render_page(
        request, "oauth/clients.html", title=title, status=200, shown=shown, **context
    )


@page()
@require_POST
def revoke(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    is_administrator = person.has_role(Role.ADMIN)
    clients = Key.objects.filter(requester__isnull=False) if is_administrator else person.clients
    revoke_key(client := get_object_or_404(clients, pk=id), actor=person.actor)
    messages.success(request, _("Revoked %s.") % client)
    return redirect("all_clients" if is_administrator and "all" in request.POST else "own_clients")
