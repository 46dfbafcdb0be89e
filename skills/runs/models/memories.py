"""What agents remember about a person from one run to the next."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Person
from audit.log import Trail
from countersign.ids import public_id
from skills.runs.models.runs import Run


class Memory(models.Model):
    class Priority(models.IntegerChoices):
        HIGH = 3, _("High")
        NORMAL = 2, _("Normal")
        LOW = 1, _("Low")

    id = public_id("mem")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    topic = models.TextField()
    text = models.TextField()
    priority = models.PositiveSmallIntegerField(choices=Priority.choices, default=Priority.NORMAL)
    expires_at = models.DateTimeField(null=True)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-priority", "-saved_at"]
        constraints = [
            models.UniqueConstraint(fields=["person", "topic"], name="one_memory_for_each_topic")
        ]

    def __str__(self) -> str:
        return self.topic

    @property
    def trail(self) -> Trail:
        """With neither its text nor its topic, so that deleting it leaves nothing."""
        subjects = {"memory": self.id, "person": self.person_id, "run": self.run_id}
        return Trail(subjects, {"person": self.person.username})


class MemoryOff(models.Model):
    """A person who wants no memory used or made."""

    person = models.OneToOneField(Person, models.PROTECT, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return str(self.person)
