"""The log's tables. Triggers in the migrations keep events and payloads as they were written."""

import json
from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from types import MappingProxyType
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.actors import ActorField
from audit.types import EVENT_TYPES
from countersign import jsontext
from countersign.ids import public_id
from countersign.wording import Worded, with_wording


class Event(models.Model):
    """One line of the log. `header` is the record; the other columns copy parts of it."""

    number = models.BigAutoField(primary_key=True)
    id = models.TextField(unique=True, db_collation="C")
    time = models.DateTimeField()
    type = models.TextField()
    header = models.TextField()

    # What higher layers know of it, once `audit.index.describe` has asked them.
    known: Mapping[str, Any] = MappingProxyType({})

    def __str__(self) -> str:
        return f"{self.type} {self.id}"

    @property
    def label(self) -> str:
        return str(EVENT_TYPES.get(self.type, self.type))

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The parsed header."""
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
        facts = {} if self.is_erased else dict(jsontext.stored(self.payload.text))
        wording = facts.pop("wording", None)
        return dict(with_wording(facts, wording)) if wording else facts

    @property
    def facts_or_known(self) -> Mapping[str, Any]:
        return self.known if self.is_erased else self.facts


class Payload(models.Model):
    """What an event says, kept apart from its header, which holds only a salted digest of it."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True)
    salt = models.TextField()
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Flag(models.Model):
    """That an event is an exception, where only its payload says so. It outlives an erasure, or an
    administrator could take their own act off the report by erasing the person it was done to."""

    pk = models.CompositePrimaryKey("event_id", "kind")
    event_id = models.TextField(db_collation="C")
    kind = models.TextField()  # one of audit.exceptions.KINDS

    def __str__(self) -> str:
        return f"{self.kind} {self.event_id}"


class Pending(models.Model):
    """An event that was sealed before it was indexed, or that is to be indexed again."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)

    def __str__(self) -> str:
        return str(self.event_id)


class SearchEntry(models.Model):
    """An event's row in the search index."""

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


class Restore(models.Model):
    """A time that the database was put back. Readers of the feed may have got further."""

    id = public_id("restore")
    size = models.BigIntegerField()  # the sealed events that it still had
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.id


class FeedReader(models.Model):
    """A key that reads the feed with no cursor, and the last restore that it has been through."""

    key_id = models.TextField(primary_key=True)  # keys belong to a higher layer
    restored_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key_id


class Verification(Worded):
    """A requested or finished verification of the whole live log."""

    WORDED = ("problem",)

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


class Retention(models.Model):
    """There is one row while retention is on, and none while it is off."""

    id = models.BooleanField(primary_key=True, default=True)
    days = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.days} days"


class Erasure(models.Model):
    """A request to erase what happened before a time: everything, or only one person's."""

    id = public_id("erasure")
    actor = ActorField()
    before = models.DateTimeField()
    person_id = models.TextField(blank=True)  # people belong to a higher layer
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    reached = models.BigIntegerField(default=0)  # the number of the last event looked at
    payloads = models.BigIntegerField(default=0)
    copies = models.BigIntegerField(default=0)
    spared = models.BigIntegerField(default=0)  # events about something that is still open
    # A person's erasure also covers work that was open when it was requested, and all that this
    # work led to.
    followed = ArrayField(models.TextField(), default=list)
    awaited = ArrayField(models.TextField(), default=list)  # it goes on when one of these ends

    def __str__(self) -> str:
        return self.id

    @property
    def is_done(self) -> bool:
        """`finished_at` only ends one pass, after which it may wait for what it has spared."""
        return self.finished_at is not None and not self.awaited

    def covers(self, time_field: str, id_field: str = "pk") -> Q:
        """A filter for the rows that this erasure covers: older ones, and those in `followed`."""
        return Q(**{f"{time_field}__lt": self.before}) | Q(**{f"{id_field}__in": self.followed})
