"""Verifying a log from its first event to its last, in the database or in an export."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from audit.log import salted_digest
from audit.proof import merkle
from audit.proof.checkpoints import Altered, Checkpoint
from countersign.messages import gettext as _

ERASURE = "log.erased"


class Entry(NamedTuple):
    """An event as the database or the export gives it, not yet verified."""

    position: int
    hashes: bytes  # its leaf's, then those of any subtrees that it completes
    header: str
    salt: str | None
    payload: str | None

    def __str__(self) -> str:
        id = _object(self.header).get("id", _("with no id"))
        return _("%(id)s (position %(position)d)") % {"id": id, "position": self.position}


@dataclass(frozen=True)
class Tally:
    events: int
    erased: int


def walk(read: Callable[[], Iterable[Entry]], checkpoints: Iterable[Checkpoint]) -> Tally:
    """Verify the entries against checkpoints in order of size. Raises Altered if one is bad."""
    walker, entries = _Walker(), iter(read())
    for checkpoint in checkpoints:
        walker.reach(checkpoint, entries)
    if extra := next(entries, None):
        raise Altered(_("Event %s is covered by no checkpoint.") % str(extra))
    if (position := walker.unexplained.find(1)) >= 0:
        entry = next(islice(read(), position, None))
        raise Altered(_("Event %s has lost its payload, and no erasure says why.") % str(entry))
    return Tally(walker.tree.size, walker.erased)


class _Walker:
    def __init__(self) -> None:
        self.tree = merkle.Frontier()
        self.last: Entry | None = None
        self.erased = 0
        self.unexplained = bytearray()  # by position: 1 for a gap that no erasure has claimed yet

    def reach(self, checkpoint: Checkpoint, entries: Iterator[Entry]) -> None:
        if checkpoint.size < self.tree.size:
            raise Altered(_("The checkpoint of %d events is out of order.") % checkpoint.size)
        first = None
        for entry in islice(entries, checkpoint.size - self.tree.size):
            self._add(entry)
            first = first or entry
        if self.tree.size < checkpoint.size:
            message = _(
                "The log is cut short. A checkpoint covers %(size)d events, but position "
                "%(missing)d is missing, after %(last)s."
            )
            raise Altered(message % {"size": checkpoint.size, **self._gap()})
        if self.tree.root != checkpoint.root:
            message = _(
                "The checkpoint of %(size)d events does not match the log. An event from "
                "%(first)s to %(last)s was changed together with its stored hash."
            )
            words = {"first": str(first or _("the start")), "last": str(self.last)}
            raise Altered(message % {"size": checkpoint.size, **words})

    def _add(self, entry: Entry) -> None:
        if entry.position != self.tree.size:
            message = _(
                "An event was removed or moved. Position %(missing)d should follow %(last)s, "
                "but %(found)s does."
            )
            raise Altered(message % {"found": str(entry), **self._gap()})
        hashes = self.tree.append(merkle.leaf_hash(_bytes(entry.header)))
        if not entry.hashes.startswith(hashes[0]):
            raise Altered(_("Event %s is not the one that was sealed there.") % str(entry))
        if not b"".join(hashes).startswith(entry.hashes):
            message = _(
                "An event was moved, or changed together with its stored hash. It is %(entry)s, "
                "%(last)s or another from position %(first)d on."
            )
            words = {"entry": str(entry), "first": self.tree.size - 2 ** (len(hashes) - 1)}
            raise Altered(message % (words | self._gap()))
        self._check_payload(entry)
        self.last = entry

    def _check_payload(self, entry: Entry) -> None:
        self.unexplained.append(entry.payload is None)
        if entry.payload is None:
            self.erased += 1
            return
        header = _object(entry.header)
        try:
            is_whole = salted_digest(entry.salt or "", entry.payload) == header["payload"]
        except (ValueError, KeyError):
            is_whole = False
        # A longer salt could swallow the start of the payload and give the same digest.
        if not is_whole or len(bytes.fromhex(entry.salt or "")) != 16:
            raise Altered(_("The payload of event %s was changed.") % str(entry))
        if header.get("type") == ERASURE:
            for first, last in _object(entry.payload).get("positions", []):
                claimed = slice(first, min(last + 1, entry.position))
                self.unexplained[claimed] = bytes(len(self.unexplained[claimed]))

    def _gap(self) -> dict[str, Any]:
        return {"missing": self.tree.size, "last": str(self.last or _("the start"))}


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
