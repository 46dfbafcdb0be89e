"""Adding and changing people and groups."""

import secrets
from collections.abc import Callable, Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils.translation import gettext as _

from accounts import usernames
from accounts.keys import connected_clients, revoke_key
from accounts.models import Group, Person, for_another
from accounts.roles import Role
from audit.actors import SYSTEM, Actor
from audit.log import Trail
from countersign.errors import Refused
from countersign.locks import lock

# Higher layers add to this. Each drops a person's votes that could still count, and returns how
# many.
VOTE_DROPPERS: list[Callable[[Person], int]] = []
LAPSED_VOTE_DROPPERS: list[Callable[[Person], int]] = []  # for a lost role or group
# Each ends something that was set up in one of a person's sessions, when those are ended.
SESSION_ENDERS: list[Callable[[Person, Actor], None]] = []
# Each is told, in the same transaction, who has changed a person's roles or groups.
LISTENERS: list[Callable[[Person, Actor], None]] = []
# Each withdraws the open work of a person who has no access, and returns how much. It refuses if
# some was busy.
WITHDRAWERS: list[Callable[[Person, Actor], int]] = []


@transaction.atomic
def add_person(
    *,
    actor: Actor,
    username: str,
    roles: Iterable[str],
    groups: Iterable[str] = (),
    password: str | None = None,
    full_name: str = "",
    email: str = "",
) -> Person:
    """Add a person, and any group that is new. Without a password they cannot sign in."""
    lock_people()
    usernames.check_is_free(username)
    person = Person(username=username, roles=sorted(set(roles)), full_name=full_name, email=email)
    person.set_password(password)
    _save_valid(person)
    person.groups.set([ensure_group(name, actor=actor) for name in groups])
    person.trail.record("person.added", actor=actor, **_profile(person))
    return person


@transaction.atomic
def change_person(
    person: Person,
    *,
    actor: Actor,
    roles: Iterable[str],
    groups: Iterable[str],
    is_active: bool,
    full_name: str,
    email: str,
) -> Person:
    lock_people()  # two administrators must not each remove the other
    person = Person.objects.get(pk=person.pk)
    was_administrator, had_roles = person.has_role(Role.ADMIN), bool(person.roles)
    _change(person, actor, roles, groups, is_active=is_active, full_name=full_name, email=email)
    if had_roles and not person.roles:
        raise Refused("invalid", _("A person needs at least one role."))
    if was_administrator and not _administrators().exists():
        raise Refused("last_administrator", _("At least one active administrator must remain."))
    return person


@transaction.atomic
def switch_off(person: Person, *, actor: Actor) -> None:
    lock_people()
    now = Person.objects.get(pk=person.pk)
    kept = {"full_name": now.full_name, "email": now.email}
    change_person(
        now, actor=actor, roles=now.roles, groups=now.group_names, is_active=False, **kept
    )
    person.refresh_from_db()


def withdraw_work(person: Person, *, actor: Actor) -> int:
    """The scheduler does this too, a few seconds after they have lost access."""
    return sum(withdraw(person, actor) for withdraw in WITHDRAWERS)


@transaction.atomic
def synchronise_person(
    person: Person,
    *,
    actor: Actor,
    roles: Iterable[str],
    groups: Iterable[str],
    full_name: str,
    email: str,
) -> Person:
    """Follow the identity provider, which may take every role, even the last administrator's."""
    lock_people()
    person = Person.objects.get(pk=person.pk)
    _change(person, actor, roles, groups, full_name=full_name, email=email)
    return person


@transaction.atomic
def narrow_access(
    person: Person, *, active: bool, roles: list[str], groups: list[str], actor: Actor
) -> bool:
    """Reduce a person's access to at most this, and return whether that changed anything."""
    lock_people()
    before = _profile(person)
    roles, groups = list({*person.roles} & {*roles}), list(person.group_names & {*groups})
    _change(person, actor, roles, groups, is_active=person.is_active and active)
    return _profile(person) != before


@transaction.atomic
def end_sessions(person: Person, *, actor: Actor) -> None:
    """Sign the person out everywhere, as part of a change that has an event of its own."""
    lock_people()
    person.refresh_from_db(fields=["times_sessions_ended"])
    person.times_sessions_ended += 1
    person.save(update_fields=["times_sessions_ended"])
    _revoke_clients(person, actor)


@transaction.atomic
def set_password(person: Person, password: str | None, *, actor: Actor) -> None:
    """Set the password. None disables signing in by password."""
    person.set_password(password)
    lock_people()  # or a change of roles at this moment could write the old password back
    person.save(update_fields=["password"])
    person.trail.record("person.password_set", actor=actor, **for_another(person.id, actor))
    _revoke_clients(person, actor)


@transaction.atomic
def ensure_group(name: str, *, actor: Actor) -> Group:
    if group := Group.objects.filter(name=name).first():
        return group
    group = Group(name=name)
    _save_valid(group)
    Trail({"group": group.id}, {"group": name}).record("group.added", actor=actor)
    return group


def ensure_administrator() -> tuple[str, str] | None:
    """Make an administrator if there is none, and return their username and password."""
    if _administrators().exists():
        return None
    username, password = "admin", new_password()
    if usernames.holder_of(username):
        username = f"admin-{secrets.token_hex(2)}"
    add_person(actor=SYSTEM, username=username, roles=[Role.ADMIN], password=password)
    return username, password


def person_named(username: str) -> Person:
    if not (person := Person.objects.filter(username=username, is_active=True).first()):
        raise Refused("not_found", _("There is no active person named %s.") % username)
    return person


def new_password() -> str:
    return "-".join(secrets.token_hex(3) for _part in range(3))


def lock_people() -> None:
    """Take the lock that serialises changes to people and to how they sign in."""
    lock("accounts.people")


def _change(
    person: Person, actor: Actor, roles: Iterable[str], groups: Iterable[str], **fields: Any
) -> None:
    before, had_access = _profile(person), person.has_access
    for name, value in {**fields, "roles": sorted(set(roles))}.items():
        setattr(person, name, value)
    if person.has_access and not had_access:
        withdraw_work(person, actor=actor)  # or what the scheduler has yet to reach would revive
    _save_valid(person, exclude=() if person.roles else ("roles",))
    person.groups.set([ensure_group(name, actor=actor) for name in groups])
    after, facts = _profile(person), {}
    # Also on regaining access: format 1 revoked nothing, and a key or a vote may have been in
    # flight when access ended.
    if not (had_access and person.has_access):
        facts["votes_dropped"] = _revoke_access(person, actor)
    elif dropped := sum(drop(person) for drop in LAPSED_VOTE_DROPPERS):
        facts["votes_dropped"] = dropped
    gained = any(set(after[name]) - set(before[name]) for name in ("roles", "groups"))
    if gained and actor.id == person.id:
        facts["self_granted"] = True
    if after != before:
        person.trail.record("person.changed", actor=actor, before=before, after=after, **facts)
        for listener in LISTENERS:
            listener(person, actor)


def _revoke_clients(person: Person, actor: Actor) -> None:
    """Whoever had one of the person's sessions could have connected a client with it."""
    for client in connected_clients().filter(requester=person):
        revoke_key(client, actor=actor)
    for end in SESSION_ENDERS:
        end(person, actor)


def _revoke_access(person: Person, actor: Actor) -> int:
    """End the person's sessions, keys and open votes. Returns the number of votes dropped."""
    end_sessions(person, actor=actor)  # and any sign-in that still waits for its code
    for key in person.keys.filter(revoked_at=None):
        revoke_key(key, actor=actor)
    return sum(drop(person) for drop in VOTE_DROPPERS)


def _administrators() -> models.QuerySet[Person]:
    return Person.objects.filter(is_active=True, roles__contains=[Role.ADMIN])


def _profile(person: Person) -> dict[str, Any]:
    return {
        "full_name": person.full_name,
        "email": person.email,
        "active": person.is_active,
        "roles": person.roles,
        "groups": [group.name for group in person.groups.all()],
    }


def _save_valid(row: Person | Group, exclude: tuple[str, ...] = ()) -> None:
    try:
        row.full_clean(exclude)
    except ValidationError as error:
        problems = (f"{name}: {' '.join(said)}" for name, said in error.message_dict.items())
        raise Refused("invalid", "\n".join(problems)) from None
    row.save()
