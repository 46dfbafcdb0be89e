"""Connections, models, lists and agents, and the pending pauses, files and unmet requests."""

from functools import cache, cached_property, lru_cache
from typing import Any, ClassVar, Self, TypeVar, cast

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from accounts.models import Person
from audit.actors import Actor
from audit.log import Trail
from countersign import jsontext
from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.sql import Select
from skills.catalog.definitions.setup import (
    AgentDefinition,
    ConnectionDefinition,
    ListDefinition,
    ModelDefinition,
)

Terms = TypeVar("Terms", bound=BaseModel)


class Entry(models.Model):
    """A named definition. Others refer to an entry by name, so the name never changes."""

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

    @classmethod
    def named(cls, name: str | None) -> Self | None:
        return _finder(cls).first(name) if name else None

    @property
    def trail(self) -> Trail:
        return Trail({self.kind: self.pk}, {self.kind: self.name})


@cache
def _finder(table: type[Entry]) -> Select[Any]:
    return Select(table, "WHERE name = $1")


def _read(kind: type[Terms], data: object) -> Terms:
    return cast(Terms, _parsed(kind, jsontext.dumps(data)))


@lru_cache(maxsize=256)
def _parsed(kind: type[BaseModel], text: str) -> BaseModel:
    """Cached by text, as a row that is fetched again has nearly always not changed."""
    return kind.model_validate(jsontext.stored(text))


class Connection(Entry):
    id = public_id("conn")
    secret = models.TextField(blank=True)  # encrypted
    private_key = models.TextField(blank=True)  # of its certificate; encrypted
    edited = ArrayField(models.TextField(), default=list, editable=False)  # as a model's

    kind = "connection"

    class Meta(Entry.Meta):
        verbose_name = _("connection")
        verbose_name_plural = _("connections")

    @cached_property
    def definition(self) -> ConnectionDefinition:
        return _read(ConnectionDefinition, self.data)

    @property
    def team(self) -> str:
        return self.definition.team


class LanguageModel(Entry):
    id = public_id("model")
    secret = models.TextField(blank=True)  # encrypted
    # The definition's keys, and "secret", that a person set. A restart never overwrites these.
    edited = ArrayField(models.TextField(), default=list, editable=False)

    kind = "model"

    class Meta(Entry.Meta):
        verbose_name = _("model")
        verbose_name_plural = _("models")

    @cached_property
    def definition(self) -> ModelDefinition:
        return _read(ModelDefinition, self.data)


class ValueList(Entry):
    id = public_id("list")

    kind = "list"

    class Meta(Entry.Meta):
        verbose_name = _("list")
        verbose_name_plural = _("lists")

    @cached_property
    def definition(self) -> ListDefinition:
        return _read(ListDefinition, self.data)


class Agent(Entry):
    id = public_id("agent")
    paused = models.BooleanField(_("paused"), default=False)
    secret = models.TextField(blank=True)  # encrypted; it signs what its callback is sent

    kind = "agent"
    only_for: str | None = None  # a person's id, on the copy that their connected client holds

    class Meta(Entry.Meta):
        verbose_name = _("agent")
        verbose_name_plural = _("agents")

    @cached_property
    def definition(self) -> AgentDefinition:
        return _read(AgentDefinition, self.data)

    @property
    def actor(self) -> Actor:
        return Actor("agent", self.id, self.name)


class PendingPause(models.Model):
    """A skill or an agent that was paused while its row was locked, as by a long `apply`.

    The snapshot counts it as paused at once, and a sweep moves that into its row.
    """

    id = models.TextField(primary_key=True, db_collation="C")
    table = models.TextField()

    def __str__(self) -> str:
        return self.id


class File(models.Model):
    """A stored file. Its bytes are in the default storage under its id; `name` is for display."""

    id = public_id("file")
    name = models.TextField()
    size = models.PositiveBigIntegerField()
    stored_as = models.TextField()
    # Its owners. A file made for an agent's key on behalf of a person has both.
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    call_id = models.TextField(blank=True, db_index=True)  # that made it
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.name


class UnmetRequest(models.Model):
    text = models.TextField()  # masked
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    requester = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    run_id = models.TextField(blank=True)  # empty for a search by an agent that runs elsewhere
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run_id"], condition=~models.Q(run_id=""), name="a_run_is_unmet_once"
            )
        ]

    def __str__(self) -> str:
        return self.text
