"""The search index, which can be rebuilt from the events."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from audit.models.events import Event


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
