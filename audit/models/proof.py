"""The tree over the log, its checkpoints, and the times that it was verified."""

from hashlib import sha256

from django.db import models
from django.utils import timezone

from audit.actors import ActorField
from audit.models.events import Event
from countersign.ids import public_id


class Unsealed(models.Model):
    """An event that is not in the tree yet. A trigger fills this, as commits land out of order."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)

    def __str__(self) -> str:
        return str(self.event_id)


class Leaf(models.Model):
    position = models.BigIntegerField(primary_key=True)
    event = models.OneToOneField(Event, models.DO_NOTHING, db_constraint=False)
    hashes = models.BinaryField()  # of the subtrees that end here: of 1, 2, 4… leaves

    def __str__(self) -> str:
        return str(self.position)


class Seal(models.Model):
    """A signed checkpoint. Only the note is evidence."""

    size = models.BigIntegerField(primary_key=True)
    note = models.TextField()
    time = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.note


class Verification(models.Model):
    """One check of the whole live log."""

    id = public_id("check")
    actor = ActorField()
    earlier = models.TextField(blank=True)  # a checkpoint that someone kept, to check against
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    events = models.BigIntegerField(default=0)
    erased = models.BigIntegerField(default=0)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.id


class Fingerprint(models.Model):
    name = models.TextField(primary_key=True)  # django, encryption or audit
    digest = models.TextField()

    def __str__(self) -> str:
        return f"{self.name} {self.digest}"


def fingerprint_of(key: str) -> str:
    # With a prefix, since the key's plain hash is what secrets are encrypted with.
    return sha256(f"countersign fingerprint\n{key}".encode()).hexdigest()[:16]
