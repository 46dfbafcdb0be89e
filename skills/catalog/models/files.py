"""A file that someone uploaded, or that a skill made for them."""

from django.db import models
from django.utils import timezone

from accounts.models import Person
from audit.ids import public_id
from skills.catalog.models.setup import Agent


class File(models.Model):
    """Its bytes are in the default storage, under its id. Its name is only ever shown."""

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
