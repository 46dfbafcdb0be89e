"""People, groups and keys."""

from functools import cached_property
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.actors import Actor
from audit.ids import public_id
from audit.log import Trail


class Role(models.TextChoices):
    ADMIN = "admin", _("Administrator")
    AUTHOR = "author", _("Author")
    REVIEWER = "reviewer", _("Reviewer")
    AUDITOR = "auditor", _("Auditor")
    REQUESTER = "requester", _("Requester")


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

    def has_role(self, *roles: str) -> bool:
        """Whether the person is active and has any of the roles. No role implies another."""
        return self.is_active and any(role in self.roles for role in roles)

    @property
    def is_staff(self) -> bool:
        """The console is the admin, so everyone active may sign in to it."""
        return self.is_active

    @cached_property
    def group_names(self) -> frozenset[str]:
        return frozenset(group.name for group in self.groups.all())

    @property
    def actor(self) -> Actor:
        return Actor("person", self.id, self.username)

    @property
    def trail(self) -> Trail:
        return Trail({"person": self.id}, {"person": self.username})


class Key(models.Model):
    """An API key of one person or one agent. Only its hash is kept."""

    id = public_id("key")
    hash = models.TextField(unique=True)
    hint = models.TextField(_("ends with"))
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="keys")
    agent_id = models.TextField(blank=True)  # agents belong to a higher layer
    holder_name = models.TextField(_("holder"))
    created_at = models.DateTimeField(_("issued"), auto_now_add=True)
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
        return f"{self.holder_name} …{self.hint}"

    @property
    def holder(self) -> Actor:
        if self.person_id:
            return Actor("person", self.person_id, self.holder_name)
        return Actor("agent", self.agent_id, self.holder_name)

    @property
    def trail(self) -> Trail:
        holder = self.holder
        return Trail(
            {"key": self.id, holder.kind: holder.id}, {holder.kind: holder.name, "hint": self.hint}
        )
