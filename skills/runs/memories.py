"""Long-term context: making, using and deleting a person's memories."""

from datetime import datetime
from itertools import accumulate

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Person
from audit.actors import SYSTEM, Actor
from audit.tokens import fold
from countersign.errors import Refused
from countersign.locks import lock
from countersign.sql import Select
from countersign.sweeps import each_unlocked
from skills.catalog.grants import scope_of
from skills.llm.tokens import count_tokens
from skills.runs.models import Memory, MemoryOff, Run

MOST_MEMORIES, LONGEST_TOPIC, LONGEST_TEXT = 100, 40, 200


def is_on(person: Person | None) -> bool:
    return person is not None and not _switched_off(person.id)


def keeper_of(run: Run) -> Person | None:
    """Whose memories the run may write. They reach every agent, so no limited key writes one."""
    return None if scope_of(run.key).is_limited else run.user


_switched_off = Select(MemoryOff, "WHERE person_id = $1")


def of(person: Person) -> QuerySet[Memory]:
    """The most important first."""
    return Memory.objects.filter(person=person).exclude(expires_at__lte=timezone.now())


def usable(person: Person | None) -> list[Memory]:
    found = _unexpired(person.id, timezone.now()) if person else []
    return found if found and is_on(person) else []


_unexpired = Select(
    Memory,
    """WHERE person_id = $1 AND (expires_at IS NULL OR expires_at > $2)
        ORDER BY priority DESC, saved_at DESC""",
)


def foremost(memories: list[Memory], *, tokens: int) -> list[Memory]:
    totals = accumulate(count_tokens(f"{memory.topic}: {memory.text}") + 2 for memory in memories)
    return [memory for memory, total in zip(memories, totals, strict=True) if total <= tokens]


def as_topic(text: str) -> str:
    return " ".join(fold(text).split())


@transaction.atomic
def save(
    person: Person,
    *,
    actor: Actor,
    topic: str,
    text: str,
    priority: int,
    expires_at: datetime | None,
    run: Run | None = None,
    editing: Memory | None = None,
) -> Memory:
    """An agent's memory replaces one on the same topic. A person's own is refused."""
    lock(f"memories:{person.id}")
    if run and not is_on(person):
        raise Refused("forbidden", _("The user has switched memory off."))
    topic, theirs = as_topic(topic), Memory.objects.filter(person=person)
    same = theirs.filter(topic=topic).first()
    if same and same != editing and not run:
        raise Refused("conflict", _("You have a memory on this topic already."))
    memory = editing or same or Memory(person=person)
    if theirs.exclude(pk=memory.pk).count() >= MOST_MEMORIES:
        raise Refused(
            "conflict", _("There are %d memories already. Delete one first.") % MOST_MEMORIES
        )
    memory.topic, memory.text, memory.priority, memory.expires_at = (
        topic,
        text,
        priority,
        expires_at,
    )
    memory.run, memory.saved_at = run or memory.run, timezone.now()
    memory.save()
    memory.trail.record("memory.saved", actor=actor)
    return memory


@transaction.atomic
def delete(memories: QuerySet[Memory], *, actor: Actor) -> int:
    for memory in (held := list(memories.select_for_update(of=["self"]).select_related("person"))):
        memory.trail.record("memory.deleted", actor=actor)
        memory.delete()
    return len(held)


@transaction.atomic
def switch(person: Person, *, on: bool) -> None:
    lock(f"memories:{person.id}")
    if on == is_on(person):
        return
    if on:
        MemoryOff.objects.filter(person=person).delete()
    else:
        MemoryOff.objects.create(person=person)
    person.trail.record("memory.switched", actor=person.actor, state="on" if on else "off")


def sweep() -> None:
    each_unlocked(Memory.objects.filter(expires_at__lte=timezone.now()), _expire)


def _expire(memory_id: str) -> None:
    delete(Memory.objects.filter(pk=memory_id), actor=SYSTEM)
