"""A person's authenticator app (TOTP) and recovery codes."""

from collections.abc import Iterator
from contextlib import contextmanager

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.models import Person, for_another
from accounts.people import end_sessions, lock_people
from accounts.roles import Role
from accounts.signing_in import allauth_internals
from accounts.signing_in.events import address_of, log_failure
from accounts.signing_in.throttle import attempt
from audit.actors import Actor
from countersign.errors import Refused

APP, RECOVERY_CODES = Authenticator.Type.TOTP, Authenticator.Type.RECOVERY_CODES


def app_of(person: Person) -> Authenticator | None:
    return Authenticator.objects.filter(user=person, type=APP).first()


def is_required(person: Person) -> bool:
    required = settings.SECOND_FACTOR_ROLES
    return person.has_role(*required) or set(required) == set(Role.values)


def check_may_use_a_key(person: Person) -> None:
    """For a decision. A key is one factor, and an administrator can issue one in anyone's name."""
    if is_required(person):
        message = _("Your role needs a second factor, so decide this in the console.")
        raise Refused("forbidden", message)


def codes_left(person: Person) -> int:
    codes = Authenticator.objects.filter(user=person, type=RECOVERY_CODES).first()
    return len(codes.wrap().get_unused_codes()) if codes else 0


def check_code(request: HttpRequest, person: Person, code: str) -> str:
    """Use up a code from the app or a recovery code, and return which kind it was."""
    with _guess(request, person), transaction.atomic():
        lock_people()
        for authenticator in Authenticator.objects.filter(user=person):
            if authenticator.wrap().validate_code(code):
                authenticator.record_usage()
                if authenticator.type == APP:
                    return "totp"
                person.trail.record(
                    "person.recovery_code_used",
                    actor=person.actor,
                    address=address_of(request),
                    codes_left=codes_left(person),
                )
                return "recovery_code"
        raise _wrong_code()


def check_first_code(request: HttpRequest, person: Person, secret: str, code: str) -> None:
    """Make sure that the app has the secret, before the person comes to depend on it."""
    with _guess(request, person):
        if not allauth_internals.is_code_of(secret, code):
            raise _wrong_code()


@transaction.atomic
def add(person: Person, secret: str, *, first_code: str, actor: Actor) -> list[str]:
    """Return the recovery codes."""
    lock_people()
    if app_of(person):
        raise Refused("already_set_up", _("A second factor is set up already."))
    allauth_internals.add_app(person, secret, first_code)
    end_sessions(person, actor=actor)  # they were opened without a code
    person.trail.record("person.second_factor_added", actor=actor)
    return _new_recovery_codes(person)


@transaction.atomic
def renew_recovery_codes(person: Person, *, actor: Actor) -> list[str]:
    _lock_existing(person)
    person.trail.record("person.recovery_codes_renewed", actor=actor)
    return _new_recovery_codes(person)


@transaction.atomic
def remove(person: Person, *, actor: Actor) -> None:
    _lock_existing(person)
    Authenticator.objects.filter(user=person).delete()
    end_sessions(person, actor=actor)  # one may be open on the lost phone
    person.trail.record(
        "person.second_factor_removed", actor=actor, **for_another(person.id, actor)
    )


@contextmanager
def _guess(request: HttpRequest, person: Person) -> Iterator[None]:
    # Failures count against one app, so a reset lifts a lock-out.
    account = f"{person.id} {app.pk if (app := app_of(person)) else ''}"
    with attempt(request, "code", account=account, person=person):
        try:
            yield
        except Refused as refusal:
            log_failure(request, person, refusal.code)
            raise


def _wrong_code() -> Refused:
    return Refused("wrong_code", _("This code is wrong, or has been used. Try the next one."))


def _lock_existing(person: Person) -> None:
    lock_people()
    if not app_of(person):
        message = _("%(person)s has no second factor.") % {"person": person.username}
        raise Refused("not_found", message)


def _new_recovery_codes(person: Person) -> list[str]:
    Authenticator.objects.filter(user=person, type=RECOVERY_CODES).delete()
    return allauth_internals.add_recovery_codes(person)
