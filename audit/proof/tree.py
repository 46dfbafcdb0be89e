"""Reading the stored tree: its checkpoints, and proofs made from its hashes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from audit.log import TIME_FORMAT, salted_digest
from audit.models import Event, Leaf, Seal
from audit.proof import merkle
from audit.proof.checkpoints import Altered, Checkpoint, own_key
from countersign.messages import gettext as _


@dataclass(frozen=True)
class Receipt:
    """Shows that one event is in the log, to someone who sees no other event."""

    event: Event
    position: int
    proof: list[bytes]
    checkpoint: Checkpoint

    @property
    def holds(self) -> bool:
        event, tree = self.event, self.checkpoint
        leaf = merkle.leaf_hash(event.header.encode())
        is_in_the_tree = merkle.proves_inclusion(
            self.proof, leaf=leaf, position=self.position, size=tree.size, root=tree.root
        )
        columns = event.id, event.type, event.time.strftime(TIME_FORMAT)
        return is_in_the_tree and copies_agree(event.fields, columns) and self._payload_holds

    @property
    def _payload_holds(self) -> bool:
        if (event := self.event).is_erased:
            return True
        return bool(
            salted_digest(event.payload.salt, event.payload.text) == event.fields["payload"]
        )


def copies_agree(header: Mapping[str, Any], columns: Sequence[str]) -> bool:
    """Whether an event's id, type and time columns, which pages read, match its header."""
    return [header.get(name) for name in ("id", "type", "time")] == list(columns)


def newest_seal() -> Seal | None:
    return Seal.objects.order_by("size").last()


def newest_checkpoint() -> Checkpoint | None:
    seal = newest_seal()
    return own_key().open(seal.note) if seal else None


def frontier_at(checkpoint: Checkpoint | None) -> merkle.Frontier:
    if not checkpoint:
        return merkle.Frontier()
    parts = merkle.perfect_subtrees(range(checkpoint.size))
    hashes = _hashes_of(parts)
    frontier = merkle.Frontier(checkpoint.size, [hashes[part] for part in parts])
    if frontier.root != checkpoint.root:
        raise Altered(_("The stored tree does not match its newest checkpoint."))
    return frontier


def root_at(size: int) -> bytes:
    """The root that the tree had at this size, by its stored hashes."""
    return _hashes_of([range(size)])[range(size)] if size else merkle.Frontier().root


def receipts(events: Sequence[Event], checkpoint: Checkpoint | None = None) -> list[Receipt]:
    """A receipt for each of these events that this checkpoint covers, or else the newest."""
    if not (checkpoint := checkpoint or newest_checkpoint()):
        return []
    leaves = Leaf.objects.filter(event__in=events, position__lt=checkpoint.size)
    positions = dict(leaves.values_list("event_id", "position"))
    paths = {number: merkle.inclusion_path(at, checkpoint.size) for number, at in positions.items()}
    hashes = _hashes_of(part for path in paths.values() for part in path)
    return [
        Receipt(it, positions[it.number], [hashes[part] for part in paths[it.number]], checkpoint)
        for it in events
        if it.number in positions
    ]


def consistency_proof(old: int, new: int) -> list[bytes]:
    path = merkle.consistency_path(old, new) if old else []
    hashes = _hashes_of(path)
    return [hashes[part] for part in path]


def check_extends(new: Checkpoint | None, old: Checkpoint) -> None:
    """Raises Altered unless the tree of `new` begins with that of `old`."""
    if not old.size:
        return
    if not new or new.size < old.size:
        message = _("The log holds %(now)d sealed events, but a checkpoint covers %(then)d.")
        raise Altered(message % {"now": new.size if new else 0, "then": old.size})
    proof = consistency_proof(old.size, new.size)
    if not merkle.proves_consistency(
        proof, old=old.size, old_root=old.root, new=new.size, new_root=new.root
    ):
        message = _("The log does not begin with the %d events that a checkpoint covers.")
        raise Altered(message % old.size)


def _hashes_of(subtrees: Iterable[range]) -> dict[range, bytes]:
    """Each subtree's hash. A missing row gives a wrong hash, which verification then detects."""
    parts = {subtree: merkle.perfect_subtrees(subtree) for subtree in set(subtrees)}
    ends = {part[-1] for its in parts.values() for part in its}
    stored = dict(Leaf.objects.filter(position__in=ends).values_list("position", "hashes"))

    def hash_of(part: range) -> bytes:
        start = (len(part).bit_length() - 1) * merkle.HASH_SIZE
        return bytes(stored.get(part[-1], b"")[start : start + merkle.HASH_SIZE])

    return {subtree: merkle.root_of([*map(hash_of, its)]) for subtree, its in parts.items()}
