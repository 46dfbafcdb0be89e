"""Keeps someone who must have a second factor, and has none, on the page that sets one up."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from accounts.models import Person
from accounts.signing_in import second_factor

STILL_OPEN = {"add_second_factor", "admin:logout", "set_language"}


class RequireSecondFactor(MiddlewareMixin):
    """Looks at every request, as the setting or a role may be newer than the session."""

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
