"""Long-term context: making, using and deleting a person's memories."""

import re
from datetime import datetime
from itertools import accumulate

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Person
from audit.actors import SYSTEM, Actor
from audit.tokens import fold
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.sql import Select, execute
from countersign.sweeps import each_unlocked
from skills.catalog.grants import scope_of
from skills.llm.tokens import count_tokens
from skills.runs.models import Memory, MemoryOff, Run, Step
from skills.runs.questions import confirmed
from skills.runs.transcript import Transcript

MOST_MEMORIES, LONGEST_TOPIC, LONGEST_TEXT = 100, 40, 200

# Labels that say nothing by themselves.
TOPICS = (
    *("name", "address", "city", "phone", "email", "language", "time zone", "company", "team"),
    *("job", "region", "schedule", "diet", "allergy", "size", "budget", "preference", "note"),
    *("姓名", "地址", "城市", "电话", "邮箱", "语言", "时区", "公司", "团队"),
    *("职位", "地区", "日程", "饮食", "过敏", "尺码", "预算", "偏好", "备注"),
)
LABEL = re.compile(r"[^\W\d_]+([ _-][^\W\d_]+)?")  # one word or two
LONGEST_LABEL = 24  # bytes, so eight Chinese characters: no space shows where their words end
QUOTED = 60  # characters of each text, so that both fit in a question

IS_ON_AND_HAS_ANY = """
    SELECT NOT EXISTS (SELECT FROM runs_memoryoff WHERE person_id = $1),
        EXISTS (SELECT FROM runs_memory WHERE person_id = $1)
"""


def is_on(person: Person | None) -> bool:
    return person is not None and not MemoryOff.objects.filter(person=person).exists()


def keeper_of(run: Run) -> Person | None:
    """Whose memories the run may write. They reach every agent, so no limited key writes one."""
    return None if scope_of(run.key).is_limited else run.user


def of(person: Person) -> QuerySet[Memory]:
    """The most important first."""
    return Memory.objects.filter(person=person).exclude(expires_at__lte=timezone.now())


def usable(person: Person | None) -> list[Memory]:
    return recalled(person) or []


def recalled(person: Person | None) -> list[Memory] | None:
    """The memories that a model may be told, or None if memory is off."""
    if not person:
        return None
    [(is_on, has_any)] = execute(IS_ON_AND_HAS_ANY, person.id)
    if not is_on:
        return None
    return _unexpired(person.id, timezone.now()) if has_any else []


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


# Where the words of a model's memory may come from.
#
# A memory is in every later prompt for its person. A model that has read a skill's result may be
# steered by it, so none of the words that it then saves may be its own.


def check_origin(transcript: Transcript, topic: str, text: str, *, replaces: Memory | None) -> None:
    said = transcript.said
    if not _holds(said, text):
        raise Refused("invalid_arguments", "text must be copied exactly from the user's own words.")
    if replaces:
        # Any word of the user's would do to wipe out what they had said before.
        if _has_read(transcript.steps) and not _is_confirmed(transcript, replaces.text, text):
            message = (
                "There is a memory on this topic. To replace it, first use request_confirmation, "
                "quoting both its text and the new text."
            )
            raise Refused("invalid_arguments", message)
        return
    is_label = LABEL.fullmatch(topic) and len(topic.encode()) <= LONGEST_LABEL
    is_unsteered = is_label and not _has_read(transcript.steps)
    if not (is_unsteered or topic in TOPICS or _holds(as_topic(said), topic)):
        message = "topic must be copied from the user's own words, or be one of: %s."
        raise Refused("invalid_arguments", message % ", ".join(TOPICS))


def _is_confirmed(transcript: Transcript, *texts: str) -> bool:
    asked = confirmed(transcript)
    return all(text[:QUOTED] in asked for text in texts)


def _has_read(steps: list[Step]) -> bool:
    """Whether the model was given a skill's result. It has not seen those of the open turn."""
    open_turn = max(step.number for step in steps if step.kind == Step.Kind.PLAN)
    return any(step.call_id and step.number < open_turn for step in steps)


def _holds(said: str, words: str) -> bool:
    """Whole words, where the script has them, or other ones could be spelt from their letters."""
    inside_a_word = "(?<=[A-Za-z])[A-Za-z]"
    return bool(re.search(f"(?!{inside_a_word}){re.escape(words)}(?!{inside_a_word})", said))
