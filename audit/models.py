"""The log's tables. Triggers in the migration keep events and payloads append-only."""

import json
from functools import cached_property
from typing import Any

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models

from audit.types import EVENT_TYPES


class Event(models.Model):
    """One line of the log. `header` is the record; the other columns copy parts of it."""

    number = models.BigAutoField(primary_key=True)
    id = models.TextField(unique=True, db_collation="C")
    time = models.DateTimeField()
    type = models.TextField()
    header = models.TextField()

    def __str__(self) -> str:
        return f"{self.type} {self.id}"

    @property
    def label(self) -> str:
        return str(EVENT_TYPES.get(self.type, self.type))

    @cached_property
    def subjects(self) -> dict[str, str]:
        return dict(json.loads(self.header)["subjects"])

    @cached_property
    def actor_id(self) -> str:
        return str(json.loads(self.header)["actor"])

    @cached_property
    def facts(self) -> dict[str, Any]:
        return dict(json.loads(self.payload.text))


class Payload(models.Model):
    """What an event says, kept apart from its header, which holds only a salted digest of it."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True)
    salt = models.TextField()
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Pending(models.Model):
    """An event that is not indexed yet. A trigger fills this, as commits land out of order."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)

    def __str__(self) -> str:
        return str(self.event_id)


class SearchEntry(models.Model):
    """An event as search sees it. It can be rebuilt from the event."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)
    time = models.DateTimeField()
    text = models.TextField()
    tokens = SearchVectorField()

    class Meta:
        indexes = [
            GinIndex(fields=["tokens"], name="search_tokens"),
            models.Index(fields=["time", "event"], name="search_order"),
        ]

    def __str__(self) -> str:
        return self.text
