"""The tables of people, groups and keys."""

from collections.abc import Collection
from functools import cached_property
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from accounts.roles import Role
from accounts.scopes import Scope
from audit.actors import Actor
from audit.log import Trail
from countersign.ids import public_id
from countersign.sql import Select, execute

# SQL for a person's group names. Fill in {person} with an expression for their id.
GROUP_NAMES = """ARRAY(
    SELECT name::text FROM accounts_group JOIN accounts_person_groups link
    ON group_id = accounts_group.id WHERE link.person_id = {person}
)"""


class Group(models.Model):
    """Definitions refer to a group by name, so its name never changes."""

    id = public_id("group")
    name = models.CharField(_("name"), max_length=150, unique=True)

    class Meta:
        verbose_name = _("group")
        verbose_name_plural = _("groups")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Person(AbstractBaseUser):
    """Someone who signs in. A person is switched off, never deleted."""

    id = public_id("person")
    username = models.CharField(
        _("username"), max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    full_name = models.CharField(_("full name"), max_length=150, blank=True)
    email = models.EmailField(_("email address"), blank=True)
    is_active = models.BooleanField(_("active"), default=True)
    roles = ArrayField(
        models.CharField(max_length=20, choices=Role.choices), default=list, verbose_name=_("roles")
    )
    groups = models.ManyToManyField(
        Group, blank=True, related_name="members", verbose_name=_("groups")
    )
    times_sessions_ended = models.PositiveIntegerField(default=0, db_default=0, editable=False)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "username"

    class Meta:
        verbose_name = _("person")
        verbose_name_plural = _("people")
        ordering = ["username"]

    def __str__(self) -> str:
        return self.full_name or self.username

    def get_full_name(self) -> str:
        return str(self)

    def get_session_auth_hash(self) -> str:
        """Mix in `times_sessions_ended`: Django ends the sessions that began under another hash."""
        by_password = super().get_session_auth_hash()
        if not self.times_sessions_ended:
            return by_password
        salt = str(self.times_sessions_ended)
        return salted_hmac(salt, by_password, algorithm="sha256").hexdigest()

    def has_role(self, *roles: str) -> bool:
        """Whether the person is active and has any of the roles. No role implies another."""
        return self.is_active and any(role in self.roles for role in roles)

    @property
    def has_access(self) -> bool:
        """Active and with a role. The identity provider removes access by taking every role."""
        return self.is_active and bool(self.roles)

    @property
    def is_staff(self) -> bool:
        """The console is the admin, so everyone active may sign in to it."""
        return self.is_active

    @cached_property
    def group_names(self) -> frozenset[str]:
        if "groups" in getattr(self, "_prefetched_objects_cache", {}):
            return frozenset(group.name for group in self.groups.all())
        [(names,)] = execute(f"SELECT {GROUP_NAMES.format(person='$1')}", self.id)
        return frozenset(names)

    def is_within(self, groups: Collection[str]) -> bool:
        """Whether the person is in one of these groups. With no groups, everyone is."""
        return not groups or not self.group_names.isdisjoint(groups)

    @property
    def actor(self) -> Actor:
        return Actor("person", self.id, self.username)

    @property
    def trail(self) -> Trail:
        return Trail({"person": self.id}, {"person": self.username})


def for_another(person_id: str, actor: Actor) -> dict[str, bool]:
    """The event fact that marks one person setting up a way to sign in as another."""
    return {"for_another": True} if actor.kind == "person" and actor.id != person_id else {}


def without_access() -> models.QuerySet[Person]:
    """The query form of `not has_access`."""
    return Person.objects.filter(models.Q(is_active=False) | models.Q(roles=[]))


def active_person(username: str) -> Person | None:
    """The active person with this username, with the group names that most callers need."""
    if person := _active.first(username):
        person.group_names = frozenset(person.group_names)
    return person


_active = Select(
    Person, "WHERE username = $1 AND is_active", group_names=GROUP_NAMES.format(person="it.id")
)


class Key(models.Model):
    """An API key of one person or one agent. Only its hash is kept.

    With a `requester` it is a connected client: a key of the agent that acts for that one person.
    It has no secret of its own, as OAuth tokens stand for it. Its `label` is the name that the
    client gave itself, and its `hint` is where the person's consent was sent.
    """

    id = public_id("key")
    hash = models.TextField(unique=True)
    hint = models.TextField(_("ends with"))
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="keys")
    agent_id = models.TextField(blank=True)  # agents belong to a higher layer
    requester = models.ForeignKey(Person, models.PROTECT, null=True, related_name="clients")
    holder_name = models.TextField(_("holder"))
    label = models.TextField(_("label"), blank=True, default="", db_default="")
    skills = ArrayField(models.TextField(), default=list, db_default=[])
    reads_only = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(_("issued"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"), null=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True)

    class Meta:
        verbose_name = _("key")
        verbose_name_plural = _("keys")
        constraints = [
            models.CheckConstraint(
                name="key_has_one_holder",
                condition=models.Q(person__isnull=True) ^ models.Q(agent_id=""),
            )
        ]

    def __str__(self) -> str:
        if self.requester_id:
            return f"{self.label} ({self.hint})" if self.label else self.hint
        return f"{self.holder_name} …{self.hint}"

    @property
    def holder(self) -> Actor:
        if self.person_id:
            return Actor("person", self.person_id, self.holder_name)
        return Actor("agent", self.agent_id, self.holder_name)

    @property
    def scope(self) -> Scope:
        return Scope(frozenset(self.skills), self.reads_only)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def trail(self) -> Trail:
        holder = self.holder
        if person := self.requester:
            return Trail(
                {"key": self.id, "agent": holder.id, "person": person.id},
                {"agent": holder.name, "person": person.username, "client": str(self)},
            )
        return Trail(
            {"key": self.id, holder.kind: holder.id}, {holder.kind: holder.name, "hint": self.hint}
        )


class CacheEntry(models.Model):
    """Django's database cache table, as a model so that `createcachetable` is not needed."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.cache_key
