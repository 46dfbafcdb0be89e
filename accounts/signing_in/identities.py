"""Which person the identity provider means, and what its groups make them here.

A person is known by issuer and subject alone. A name or an email address proves nothing, since
many providers let people choose their own.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import people, usernames
from accounts.identity_provider import IdentityProvider
from accounts.models import Person, for_another
from audit.actors import Actor
from countersign.errors import Refused

PROVIDER = Actor("system", "provider", "identity provider")
LONGEST_SUBJECT: int = SocialAccount._meta.get_field("uid").max_length


@dataclass(frozen=True)
class Identity:
    """What the provider says of someone."""

    subject: str
    username: str
    full_name: str
    email: str
    groups: frozenset[str]


def identity_provider() -> IdentityProvider:
    if not settings.OIDC:
        message = _("No identity provider is set up. Set COUNTERSIGN_OIDC_ISSUER first.")
        raise Refused("no_provider", message)
    return settings.OIDC


def subject_of(person: Person) -> str:
    link = _links().filter(user=person).first() if settings.OIDC else None
    return link.uid if link else ""


def is_linked(person: Person) -> bool:
    """To any provider: a change of issuer must not bring back a password that was left behind."""
    return bool(SocialAccount.objects.filter(user=person).exists())


def person_with(subject: str) -> Person | None:
    link = _links().filter(uid=subject).select_related("user").first()
    return link.user if link else None


def is_subject(text: object) -> bool:
    return isinstance(text, str) and 0 < len(text) <= LONGEST_SUBJECT and text.isprintable()


def recognise(identity: Identity) -> Person:
    """Add the person or bring them up to date, and refuse them if they may not come in."""
    provider = identity_provider()
    roles = _mapped(identity.groups, provider.roles)
    groups = _mapped(identity.groups, provider.groups)
    with transaction.atomic():
        people.lock_people()
        if person := person_with(identity.subject):
            person = _update(person, identity, roles, groups)
        elif roles:
            person = _add(identity, roles, groups)
    # Only now, so that a refusal does not roll back the loss of a role.
    if person and not person.is_active:
        raise Refused("not_active", _("Your account is switched off. Ask an administrator."))
    if not person or not roles:
        message = _("None of your groups at %(provider)s has a role here. Ask an administrator.")
        raise Refused("no_role", message % {"provider": provider.name})
    return person


@transaction.atomic
def link(person: Person, subject: str, *, actor: Actor) -> None:
    """From now on this subject, and nothing else, signs in as the person. "" undoes that."""
    people.lock_people()
    if subject == subject_of(person) and (subject or not is_linked(person)):
        return
    if subject and not is_subject(subject):
        message = _("A subject is one line of up to %(count)d characters.")
        raise Refused("invalid", message % {"count": LONGEST_SUBJECT})
    if subject and (other := person_with(subject)):
        message = _("This subject is linked to %(person)s already.") % {"person": other.username}
        raise Refused("subject_taken", message)
    for old in SocialAccount.objects.filter(user=person):
        person.trail.record("person.unlinked", actor=actor, issuer=old.provider, subject=old.uid)
        old.delete()
    if subject:
        issuer, mark = identity_provider().issuer, for_another(person.id, actor)
        SocialAccount.objects.create(user=person, provider=issuer, uid=subject)
        person.trail.record("person.linked", actor=actor, issuer=issuer, subject=subject, **mark)
    people.end_sessions(person, actor=actor)


def _add(identity: Identity, roles: set[str], groups: set[str]) -> Person:
    username = re.sub(r"[^\w.@+-]", "-", Person.normalize_username(identity.username))[:150]
    if usernames.is_reserved(username):
        message = _(
            "The audit log uses the name %(username)s for itself. Ask an administrator to add you "
            "under another, linked to your subject: %(subject)s"
        )
        words = {"username": username, "subject": identity.subject}
        raise Refused("name_reserved", message % words)
    if usernames.holder_of(username):
        message = _(
            "Someone here is named %(username)s already. If that is you, ask an administrator to "
            "link that person to your subject: %(subject)s"
        )
        raise Refused("name_taken", message % {"username": username, "subject": identity.subject})
    person = people.add_person(
        actor=PROVIDER,
        username=username,
        roles=roles,
        groups=sorted(groups),
        full_name=identity.full_name,
        email=identity.email,
    )
    link(person, identity.subject, actor=PROVIDER)
    return person


def _update(person: Person, identity: Identity, roles: set[str], groups: set[str]) -> Person:
    mapping = identity_provider().groups
    given_here = person.group_names - _mapped(mapping, mapping)
    return people.synchronise_person(
        person,
        actor=PROVIDER,
        roles=roles,
        groups=sorted(groups | given_here),
        full_name=identity.full_name or person.full_name,
        email=identity.email or person.email,
    )


def _mapped(groups: Iterable[str], mapping: Mapping[str, list[str]]) -> set[str]:
    return {name for group in groups for name in mapping.get(group, [])}


def _links() -> QuerySet[SocialAccount]:
    return SocialAccount.objects.filter(provider=identity_provider().issuer)  # type: ignore[no-any-return]
