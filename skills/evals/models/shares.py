"""One message of a real run, masked, that authors may turn into a case."""

from functools import cached_property

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from audit.ids import public_id
from audit.jsontext import JSONTextField
from skills.catalog.definitions.cases import Case
from skills.runs.models import Run


class Share(models.Model):
    id = public_id("share")
    run = models.ForeignKey(Run, models.PROTECT, related_name="shares")
    said = JSONTextField()  # `user_input` and `history`
    calls = JSONTextField()  # by skill: its `params`, and the shape of its `result`
    skills = ArrayField(models.TextField())  # copied from `calls`, to query
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.words.user_input

    @cached_property
    def words(self) -> Case:
        return Case.model_validate(self.said)
