"""What administrators set up. Each row is a name and its definition."""

from functools import cached_property
from typing import Any, ClassVar

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.actors import Actor
from audit.ids import public_id
from audit.jsontext import JSONTextField
from audit.log import Trail
from skills.catalog.definitions.setup import (
    AgentDefinition,
    ConnectionDefinition,
    ListDefinition,
    ModelDefinition,
)


class Entry(models.Model):
    """Others refer to an entry by name, so its name never changes."""

    name = models.CharField(_("name"), max_length=64, unique=True)
    data = JSONTextField()
    updated_at = models.DateTimeField(_("changed"), auto_now=True)

    kind: ClassVar[str]
    objects: ClassVar[models.Manager[Any]]

    class Meta:
        abstract = True
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def trail(self) -> Trail:
        return Trail({self.kind: self.pk}, {self.kind: self.name})


class Connection(Entry):
    id = public_id("conn")
    secret = models.TextField(blank=True)  # encrypted

    kind = "connection"

    class Meta(Entry.Meta):
        verbose_name = _("connection")
        verbose_name_plural = _("connections")

    @cached_property
    def definition(self) -> ConnectionDefinition:
        return ConnectionDefinition.model_validate(self.data)


class LanguageModel(Entry):
    id = public_id("model")
    secret = models.TextField(blank=True)  # encrypted

    kind = "model"

    class Meta(Entry.Meta):
        verbose_name = _("model")
        verbose_name_plural = _("models")

    @cached_property
    def definition(self) -> ModelDefinition:
        return ModelDefinition.model_validate(self.data)


class ValueList(Entry):
    id = public_id("list")

    kind = "list"

    class Meta(Entry.Meta):
        verbose_name = _("list")
        verbose_name_plural = _("lists")

    @cached_property
    def definition(self) -> ListDefinition:
        return ListDefinition.model_validate(self.data)


class Agent(Entry):
    id = public_id("agent")
    paused = models.BooleanField(_("paused"), default=False)

    kind = "agent"

    class Meta(Entry.Meta):
        verbose_name = _("agent")
        verbose_name_plural = _("agents")

    @cached_property
    def definition(self) -> AgentDefinition:
        return AgentDefinition.model_validate(self.data)

    @property
    def actor(self) -> Actor:
        return Actor("agent", self.id, self.name)
