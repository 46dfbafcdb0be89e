"""Logging who signs in and out, and who tries to. Django's signals cover every way in."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from allauth.account.authentication import get_authentication_records
from django.conf import settings
from django.contrib.auth import signals
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest

from accounts.models import Person
from audit.actors import VISITOR
from audit.log import Trail
from countersign import jsontext


@receiver(signals.user_logged_in)
@transaction.atomic
def log_sign_in(request: HttpRequest | None, user: Person, **_: Any) -> None:
    methods = methods_used(request, user) if request else []
    user.trail.record(
        "person.signed_in", actor=user.actor, address=address_of(request), methods=methods
    )


@receiver(signals.user_logged_out)
@transaction.atomic
def log_sign_out(request: HttpRequest | None, user: Person | None, **_: Any) -> None:
    if user:
        user.trail.record("person.signed_out", actor=user.actor, address=address_of(request))


@receiver(signals.user_login_failed)
def log_wrong_password(
    credentials: dict[str, Any], request: HttpRequest | None = None, **_: Any
) -> None:
    typed = jsontext.storable(str(credentials.get("username", "")))
    # A name that is nobody's stays out of the log, as it is often a password in the wrong box.
    person = Person.objects.filter(username=typed).first()
    code = "unknown_name" if not person else "wrong_password" if person.is_active else "not_active"
    log_failure(request, person, code)


def log_failure(
    request: HttpRequest | None, person: Person | None, code: str, **facts: Any
) -> None:
    log_refusal("person.sign_in_failed", request, person, code=code, **facts)


@transaction.atomic
def log_refusal(
    event_type: str, request: HttpRequest | None, person: Person | None, **facts: Any
) -> None:
    (person.trail if person else Trail()).record(
        event_type, actor=VISITOR, outcome="refused", address=address_of(request), **facts
    )


def methods_used(request: HttpRequest, person: Person) -> list[str]:
    """How the person has shown who they are in this session, in order."""
    return [record["method"] for record in get_authentication_records(request, person)]


def address_of(request: HttpRequest | None) -> str:
    if request is None:
        return ""
    # Each proxy appends the address that it was reached from. Anything earlier is the client's say.
    hops = request.headers.get("X-Forwarded-For", "").split(",")
    if 0 < settings.TRUSTED_PROXIES <= len(hops):
        with suppress(ValueError):
            return _without_port(hops[-settings.TRUSTED_PROXIES].strip())
    return str(request.META.get("REMOTE_ADDR", ""))


def _without_port(hop: str) -> str:
    has_port = hop.startswith("[") or hop.count(":") == 1
    return str(ip_address((urlsplit(f"//{hop}").hostname or "") if has_port else hop))
