"""The log itself. Triggers in the migration keep events and payloads append-only."""

import json
from functools import cached_property
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from audit.types import EVENT_TYPES
from countersign import jsontext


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
    def fields(self) -> dict[str, Any]:
        """What the header says."""
        return dict(json.loads(self.header))

    @property
    def subjects(self) -> dict[str, str]:
        return dict(self.fields["subjects"])

    @property
    def actor_id(self) -> str:
        return str(self.fields["actor"])

    @property
    def is_erased(self) -> bool:
        return not hasattr(self, "payload")

    @cached_property
    def facts(self) -> dict[str, Any]:
        return {} if self.is_erased else dict(jsontext.stored(self.payload.text))


class Payload(models.Model):
    """What an event says, kept apart from its header, which holds only a salted digest of it."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True)
    salt = models.TextField()
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Pending(models.Model):
    """An event that was sealed before it was indexed, or that is to be indexed again."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)

    def __str__(self) -> str:
        return str(self.event_id)


class SearchEntry(models.Model):
    """An event as search sees it."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)
    time = models.DateTimeField()
    text = models.TextField()  # folded, a value to a line
    tokens = ArrayField(models.IntegerField())
    facets = ArrayField(models.BigIntegerField())

    class Meta:
        indexes = [
            # Every query reads the whole pending list, so it is kept to an eighth of the usual.
            GinIndex(fields=["tokens", "facets"], name="search_tokens", gin_pending_list_limit=512),
            models.Index(fields=["time"], name="search_extent"),
        ]

    def __str__(self) -> str:
        return self.text
