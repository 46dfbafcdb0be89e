"""API keys."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.people import Person
from accounts.scopes import Scope
from audit.actors import Actor
from audit.log import Trail
from countersign.ids import public_id


class Key(models.Model):
    """An API key of one person or one agent. Only its hash is kept."""

    id = public_id("key")
    hash = models.TextField(unique=True)
    hint = models.TextField(_("ends with"))
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="keys")
    agent_id = models.TextField(blank=True)  # agents belong to a higher layer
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
        return Trail(
            {"key": self.id, holder.kind: holder.id}, {holder.kind: holder.name, "hint": self.hint}
        )
