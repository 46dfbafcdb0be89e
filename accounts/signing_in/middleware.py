"""Holds sessions that are open already to the settings for signing in."""

from typing import Any

from django.conf import settings
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from accounts.models import Person
from accounts.signing_in import second_factor
from accounts.signing_in.events import methods_used

STILL_OPEN = {"add_second_factor", "admin:logout", "set_language"}


class EndPasswordSessions(MiddlewareMixin):
    """Once only the provider may sign people in, a session that a password opened is over."""

    def process_request(self, request: HttpRequest) -> None:
        if not (settings.OIDC_ONLY and isinstance(person := request.user, Person)):
            return
        if "password" in methods_used(request, person):
            logout(request)


class RequireSecondFactor(MiddlewareMixin):
    """Keeps someone who must have one, and has none, on the page that sets one up."""

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        assert request.resolver_match
        if not settings.SECOND_FACTOR_ROLES or request.resolver_match.view_name in STILL_OPEN:
            return None
        person = request.user
        if not isinstance(person, Person) or not second_factor.is_required(person):
            return None
        if second_factor.app_of(person):
            return None
        then = request.get_full_path() if request.method == "GET" else reverse("admin:index")
        return redirect(reverse("add_second_factor", query={"next": then}))
