"""The search index, which can be rebuilt from the events."""

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models

from audit.models.events import Event


class Pending(models.Model):
    """An event that is not indexed yet. A trigger fills this, as commits land out of order."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)

    def __str__(self) -> str:
        return str(self.event_id)


class SearchEntry(models.Model):
    """An event as search sees it."""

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
