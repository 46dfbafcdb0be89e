"""Checking a password, under the throttle."""

from django.conf import settings
from django.contrib.auth import authenticate
from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.models import Person
from accounts.signing_in.events import log_failure
from accounts.signing_in.identities import is_linked, subject_of
from accounts.signing_in.throttle import attempt
from countersign.errors import Refused


def check_password(request: HttpRequest, username: str, password: str) -> Person:
    named = Person.objects.filter(username=username).first()
    # Failures count against one password, so setting a new one lifts a lock-out.
    account = f"{username} {named.password if named else ''}"
    with attempt(request, "password", account=account, person=named):
        if settings.OIDC_ONLY:
            log_failure(request, named, "passwords_off")
            raise _use_the_provider()
        person = authenticate(request, username=username, password=password)
        if not isinstance(person, Person):
            raise Refused("wrong_password", _("The username or the password is wrong."))
        # Or a password would outlive the roles that the provider has taken away.
        if is_linked(person):
            log_failure(request, person, "linked_to_provider")
            raise _use_the_provider() if subject_of(person) else _linked_elsewhere()
        if not person.has_access:  # the provider took every role before the link was removed
            log_failure(request, person, "no_role")
            raise Refused("no_role", _("You have no role here. Ask an administrator."))
        return person


def uses_a_password(person: Person) -> bool:
    return person.has_usable_password() and not settings.OIDC_ONLY and not is_linked(person)


def _linked_elsewhere() -> Refused:
    message = _(
        "You are linked to an identity provider that is not used here any more. "
        "Ask an administrator to link you again, or to remove the link."
    )
    return Refused("use_the_provider", message)


def _use_the_provider() -> Refused:
    assert settings.OIDC
    message = _("Sign in through %(provider)s, not with a password.")
    return Refused("use_the_provider", message % {"provider": settings.OIDC.name})
