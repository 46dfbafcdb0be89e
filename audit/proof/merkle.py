"""The Merkle tree of RFC 6962: its hashes, and which of them make up a proof."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from hashlib import sha256

HASH_SIZE = 32


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def root_of(peaks: Sequence[bytes]) -> bytes:
    """The hash over neighbouring perfect subtrees, given largest first."""
    if not peaks:
        return sha256().digest()
    return reduce(lambda right, left: node_hash(left, right), reversed(peaks))


def perfect_subtrees(leaves: range) -> list[range]:
    """The fewest runs of 2 ** n leaves that make up a subtree, largest first."""
    parts, start = [], leaves.start
    while start < leaves.stop:
        parts.append(range(start, start + (1 << (leaves.stop - start).bit_length() - 1)))
        start = parts[-1].stop
    return parts


@dataclass
class Frontier:
    """All that is needed to grow a tree: the hashes of its perfect subtrees."""

    size: int = 0
    peaks: list[bytes] = field(default_factory=list)

    def append(self, leaf: bytes) -> list[bytes]:
        """Returns the hashes of the subtrees that end in this leaf: of 1, 2, 4… leaves."""
        completed = [leaf]
        while self.size >> len(completed) - 1 & 1:
            completed.append(node_hash(self.peaks.pop(), completed[-1]))
        self.peaks.append(completed[-1])
        self.size += 1
        return completed

    @property
    def root(self) -> bytes:
        return root_of(self.peaks)


def inclusion_path(position: int, size: int) -> list[range]:
    """The subtrees whose hashes lead from a leaf to the root, nearest first."""
    path, tree = [], range(size)
    while tree.stop - tree.start > 1:
        left, right = _halves(tree)
        tree, sibling = (left, right) if position in left else (right, left)
        path.append(sibling)
    return path[::-1]


def consistency_path(old: int, new: int) -> list[range]:
    """The subtrees whose hashes show that a tree of `new` leaves begins with one of `old`."""
    path, tree = [], range(new)
    while tree.stop != old:
        left, right = _halves(tree)
        tree, sibling = (left, right) if old <= left.stop else (right, left)
        path.append(sibling)
    # A subtree that starts at 0 is the old tree itself, whose root the verifier has.
    return [*([tree] if tree.start else []), *path[::-1]]


def proves_inclusion(
    proof: Sequence[bytes], *, leaf: bytes, position: int, size: int, root: bytes
) -> bool:
    path = inclusion_path(position, size)
    if not 0 <= position < size or len(proof) != len(path) or len(leaf) != HASH_SIZE:
        return False
    found = leaf
    for sibling, its in zip(path, proof, strict=True):
        found = node_hash(found, its) if sibling.start > position else node_hash(its, found)
    return found == root


def proves_consistency(
    proof: Sequence[bytes], *, old: int, old_root: bytes, new: int, new_root: bytes
) -> bool:
    if not 0 < old <= new or len(proof) != len(path := consistency_path(old, new)):
        return False
    steps = list(zip(path, proof, strict=True))
    before = after = steps.pop(0)[1] if path and path[0].stop == old else old_root
    for sibling, its in steps:
        if sibling.start >= old:
            after = node_hash(after, its)
        else:
            before, after = node_hash(its, before), node_hash(its, after)
    return (before, after) == (old_root, new_root)


def _halves(tree: range) -> tuple[range, range]:
    middle = tree.start + (1 << (tree.stop - tree.start - 1).bit_length() - 1)
    return range(tree.start, middle), range(middle, tree.stop)
