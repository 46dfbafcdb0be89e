"""The ledger's index, the queue that keeps it up to date, and saved views."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Person
from audit.log import Trail
from countersign.ids import public_id
from skills.calls.models import NumberField

SLOTS = 3
# Most reads have neither. A query that says one of these skips the partitions of such skills.
HAS_A_NUMBER = Q(key0__isnull=False)
HAS_AN_APPROVER = ~Q(approvers="")


class Stands(models.IntegerChoices):
    """Whether what a call did still stands, which decides where a total puts it."""

    DONE = 0
    UNDONE = 1
    UNKNOWN = 2
    NOT_DONE = 3
    ERASED = 4  # done, but its arguments are gone


class Entry(models.Model):
    """What a call is found and added up by. Rows are shown from the calls themselves.

    A total may read every entry, so the columns of a fixed width come first, and a call's first
    numbers have columns of their own, each beside the hash of its path. Taking them out of JSON
    takes more than twice as long. The table is partitioned by skill, which a migration does.
    """

    time = models.DateTimeField()
    sent_at = models.DateTimeField()  # or `time`, if it was not sent
    key0 = models.BigIntegerField(null=True)  # 0 if all its numbers are in `numbers`, as dates are
    key1 = models.BigIntegerField(null=True)
    key2 = models.BigIntegerField(null=True)
    stands = models.SmallIntegerField(choices=Stands.choices)
    is_lookup = models.BooleanField()
    is_trial = models.BooleanField()
    number0 = NumberField(null=True)
    number1 = NumberField(null=True)
    number2 = NumberField(null=True)
    numbers = models.JSONField(null=True)  # the rest, by path
    # The paths whose number another call repeats, and whether that call is of the same skill.
    repeats = models.JSONField(null=True)
    skill = models.TextField(db_collation="C")
    status = models.TextField(db_collation="C")
    ending = models.TextField(db_collation="C")
    agent = models.TextField(db_collation="C")
    requester = models.TextField(db_collation="C")
    approvers = models.TextField(db_collation="C")  # usernames, each between spaces
    standing = models.TextField(db_collation="C")  # the name of a standing approval
    call_id = models.TextField(primary_key=True, db_collation="C")
    # The paths whose value is masked though their skill does not name them. Empty once erased.
    gaps = ArrayField(models.TextField(), null=True)
    marks = ArrayField(models.BigIntegerField())  # a hash of each path with its value
    texts = models.JSONField()  # folded, by path

    class Meta:
        indexes = [
            models.Index(fields=["time"], name="ledger_in_order"),
            models.Index(fields=["skill", "time"], name="ledger_of_a_skill"),
            models.Index(
                fields=["requester", "time"], name="ledger_of_a_person", condition=~Q(requester="")
            ),
            models.Index(fields=["time"], name="ledger_gaps", condition=Q(gaps__isnull=False)),
            models.Index(fields=["time"], name="ledger_with_numbers", condition=HAS_A_NUMBER),
            models.Index(fields=["time"], name="ledger_approved", condition=HAS_AN_APPROVER),
            GinIndex(fields=["marks"], name="ledger_marks", gin_pending_list_limit=512),
        ]

    def __str__(self) -> str:
        return self.call_id


class Stale(models.Model):
    """A call, an approval or a skill that has changed since its entries were made.

    Triggers add these, so no way of changing a call can leave the ledger behind unseen.
    """

    subject = models.TextField()

    def __str__(self) -> str:
        return self.subject


class SavedView(models.Model):
    """An address of the ledger under a name, which every auditor sees."""

    id = public_id("view")
    name = models.CharField(_("name"), max_length=100, unique=True)
    query = models.TextField()
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def trail(self) -> Trail:
        return Trail({"view": self.id, "person": self.person_id}, {"view": self.name})
