"""The one way from a proven first factor to a session. allauth holds it back for a code."""

import time

from allauth.account.authentication import get_authentication_records
from allauth.account.internal.flows.login import record_authentication
from allauth.account.internal.stagekit import clear_login
from allauth.account.stages import LoginStage, LoginStageController
from allauth.account.utils import get_next_redirect_url, perform_login
from django.contrib.auth import logout
from django.contrib.sessions.models import Session
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from accounts.models import Person
from countersign.sweeps import delete_unlocked

RECENT_SECONDS = 15 * 60


def admit(request: HttpRequest, person: Person, *, method: str, to: str) -> HttpResponse:
    """Sign the person in and lead them `to` a page, or first to the one that asks for a code."""
    if request.user.is_authenticated:
        logout(request)
    clear_login(request)
    # Or whoever had planted this session's id could wait for its first factor to be given.
    request.session.cycle_key()
    note_proof(request, person, method)
    response: HttpResponse = perform_login(request, person, redirect_url=to)
    return response


def awaiting_code(request: HttpRequest) -> LoginStage | None:
    """The sign-in that lacks only a code, unless it is too old or its person was switched off."""
    stage = LoginStageController.enter(request, "mfa_authenticate")
    return stage if stage and stage.login.user and stage.login.user.is_active else None


def note_proof(request: HttpRequest, person: Person, method: str) -> None:
    record_authentication(request, person, method)


def has_recent_proof(request: HttpRequest, person: Person) -> bool:
    records = get_authentication_records(request, person)
    return any(time.time() - record["at"] < RECENT_SECONDS for record in records)


def destination(request: HttpRequest, default: str = "admin:index") -> str:
    """The request's `next`, if that is a page of this site."""
    asked = get_next_redirect_url(request) or ""
    return asked if asked.isprintable() and "/" in asked else reverse(default)


def prune() -> None:
    delete_unlocked(Session.objects.filter(expire_date__lt=timezone.now()))
