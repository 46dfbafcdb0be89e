"""Logging who signs in and out, and who tries to. Django's signals cover every way in."""

from typing import Any

from django.contrib.auth import signals
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest

from accounts.models import Person
from audit import jsontext
from audit.actors import VISITOR
from audit.log import Trail


@receiver(signals.user_logged_in)
@transaction.atomic
def log_sign_in(request: HttpRequest | None, user: Person, **_: Any) -> None:
    user.trail.record("person.signed_in", actor=user.actor, address=_address(request))


@receiver(signals.user_logged_out)
@transaction.atomic
def log_sign_out(request: HttpRequest | None, user: Person | None, **_: Any) -> None:
    if user:
        user.trail.record("person.signed_out", actor=user.actor, address=_address(request))


@receiver(signals.user_login_failed)
@transaction.atomic
def log_failure(credentials: dict[str, Any], request: HttpRequest | None = None, **_: Any) -> None:
    typed = jsontext.storable(str(credentials.get("username", "")))
    # A name that is nobody's stays out of the log, as it is often a password in the wrong box.
    person = Person.objects.filter(username=typed).first()
    code = "unknown_name" if not person else "wrong_password" if person.is_active else "not_active"
    (person.trail if person else Trail()).record(
        "person.sign_in_failed",
        actor=VISITOR,
        outcome="refused",
        code=code,
        address=_address(request),
    )


def _address(request: HttpRequest | None) -> str:
    return str(request.META.get("REMOTE_ADDR", "")) if request else ""
