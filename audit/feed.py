"""The sealed log in order, for a program that follows it.

A position is a leaf's index, given out after the event has committed, so reading on from one misses
nothing. Only a restore gives a position out twice, and a reader is then sent back.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.db.models import F
from django.utils import timezone

from audit.models import Event, FeedReader, Restore, Unsealed
from audit.proof.checkpoints import Altered
from audit.proof.tree import newest_seal, root_at
from countersign.errors import Refused
from countersign.messages import gettext as _

CURSOR = re.compile(r"([0-9]{1,18})\.([0-9a-f]{16})((?:\.[0-9a-z]{8}-[0-9]{1,18})*)")


@dataclass(frozen=True)
class Cursor:
    """What a reader has read, and which restores the log had been through by then."""

    position: int
    root: str  # the start of the hash of all events before `position`
    restores: frozenset[tuple[str, int]]  # each one's mark and size

    def __str__(self) -> str:
        restores = "".join(f".{mark}-{size}" for mark, size in sorted(self.restores))
        return f"{self.position}.{self.root}{restores}"

    @classmethod
    def at(cls, position: int, restores: list[Restore]) -> Self:
        marks = frozenset((it.id[-8:], it.size) for it in restores)
        return cls(position, root_at(position).hex()[:16], marks)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := CURSOR.fullmatch(text)):
            return None
        pairs = (it.split("-") for it in found[3].split(".")[1:])
        return cls(int(found[1]), found[2], frozenset((mark, int(size)) for mark, size in pairs))


@dataclass(frozen=True)
class Page:
    events: list[Event]  # the last is just before the cursor
    cursor: Cursor
    restores: list[Restore]
    lost: range  # the positions that the reader has read, and that a restore took back


def note_restore() -> None:
    """Call this on a database that was put back, before anything more is sealed in it."""
    Restore.objects.create(size=_size())


def read(
    start: int, limit: int, *, cursor: Cursor | None, key_id: str, key_issued_at: datetime
) -> Page:
    """It never seals, so any number of readers leave the log and its witness alone."""
    size, restores = _size(), list(Restore.objects.order_by("created_at"))
    if cursor:
        good = _good_by_cursor(cursor, size, restores)
    else:
        good = _good_by_key(start, restores, key_id, key_issued_at)
    if good > size:
        raise _beyond_the_end(size, restores)
    events = _events(range(start, min(start + limit, size))) if good == start else []
    return Page(events, Cursor.at(good + len(events), restores), restores, range(good, start))


def unsealed_seconds() -> int:
    """How long the oldest event that the feed cannot give yet has waited."""
    oldest = Unsealed.objects.order_by("pk").values_list("event__time", flat=True).first()
    return max(int((timezone.now() - oldest).total_seconds()), 0) if oldest else 0


def _size() -> int:
    return seal.size if (seal := newest_seal()) else 0


def _good_by_cursor(theirs: Cursor, size: int, restores: list[Restore]) -> int:
    """How many of the positions that the reader has read are still the log's."""
    ours = Cursor.at(min(theirs.position, size), restores)
    if (ours.position, ours.root) == (theirs.position, theirs.root):
        return theirs.position
    # A restore that only the reader knows of was itself undone, by one from a later backup.
    sizes = [size for _mark, size in theirs.restores ^ ours.restores if size < theirs.position]
    if not sizes:
        message = _(
            "The log does not begin with the %d events that you have read, and no restore on "
            "record explains that. This is another instance, or it was put back with its witness."
        )
        raise Refused("conflict", message % theirs.position)
    return min(sizes)


def _good_by_key(start: int, restores: list[Restore], key_id: str, issued_at: datetime) -> int:
    """With no cursor, take it that a key read up to `start` before any restore that it has not
    been through. It is through once it asks from the right place, as a reply may get lost."""
    if not restores:
        return start
    readers = FeedReader.objects.filter(pk=key_id)
    since = readers.values_list("restored_at", flat=True).first() or issued_at
    if not (sizes := [it.size for it in restores if it.created_at > since]):
        return start
    if start <= min(sizes):
        FeedReader.objects.update_or_create(
            pk=key_id, defaults={"restored_at": restores[-1].created_at}
        )
    return min(start, *sizes)


def _beyond_the_end(size: int, restores: list[Restore]) -> Refused:
    message = _("The log holds only %d sealed events.") % size
    if restores:
        advice = _("It was restored at %(time)s. If you read it before, go on from %(size)d.")
        time = restores[-1].created_at.isoformat(timespec="seconds")
        message += " " + advice % {"time": time, "size": restores[-1].size}
    return Refused("conflict", message)


def _events(positions: range) -> list[Event]:
    """Stops at a gap, which only tampering leaves, so that no reader steps over one unawares."""
    sealed = Event.objects.filter(
        leaf__position__gte=positions.start, leaf__position__lt=positions.stop
    )
    found = sealed.select_related("payload").annotate(position=F("leaf__position"))
    pairs = zip(positions, found.order_by("position"), strict=False)
    events: list[Event] = [event for position, event in pairs if event.position == position]
    if positions and not events:
        raise Altered(_("The event at position %d is missing from the log.") % positions.start)
    return events
