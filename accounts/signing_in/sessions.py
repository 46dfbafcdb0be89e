"""Opening a session after a proven first factor, and holding open ones to the settings."""

import time
from typing import Any

from allauth.account.authentication import get_authentication_records
from allauth.account.stages import LoginStage, LoginStageController
from allauth.account.utils import get_next_redirect_url, perform_login
from django.conf import settings
from django.contrib.auth import logout
from django.contrib.sessions.models import Session
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from accounts.models import Person
from accounts.signing_in import second_factor
from accounts.signing_in.allauth_internals import forget_unfinished_sign_in, note_proof
from accounts.signing_in.events import methods_used
from countersign.sweeps import delete_unlocked

RECENT_SECONDS = 15 * 60

STILL_OPEN = {"add_second_factor", "admin:logout", "set_language"}


def admit(request: HttpRequest, person: Person, *, method: str, to: str) -> HttpResponse:
    """Sign the person in and lead them `to` a page, or first to the one that asks for a code."""
    if request.user.is_authenticated:
        logout(request)
    forget_unfinished_sign_in(request)
    # Or whoever had planted this session's id could wait for its first factor to be given.
    request.session.cycle_key()
    note_proof(request, person, method)
    response: HttpResponse = perform_login(request, person, redirect_url=to)
    return response


def awaiting_code(request: HttpRequest) -> LoginStage | None:
    """The sign-in that lacks only a code, unless it is too old or its person was switched off."""
    stage = LoginStageController.enter(request, "mfa_authenticate")
    return stage if stage and stage.login.user and stage.login.user.is_active else None


def has_recent_proof(request: HttpRequest, person: Person) -> bool:
    records = get_authentication_records(request, person)
    return any(time.time() - record["at"] < RECENT_SECONDS for record in records)


def destination(request: HttpRequest, default: str = "admin:index") -> str:
    """The request's `next`, if that is a page of this site."""
    asked = get_next_redirect_url(request) or ""
    return asked if asked.isprintable() and "/" in asked else reverse(default)


def prune() -> None:
    delete_unlocked(Session.objects.filter(expire_date__lt=timezone.now()))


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
