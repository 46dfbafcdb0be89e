"""The tree and the signed notes, against their specifications and other people's vectors."""

import json
from base64 import b64decode
from hashlib import sha256

import pytest

from audit.proof import merkle
from audit.proof.checkpoints import Altered, PublicKey, own_key, sign
from tests.support.data import public_data


def vectors(name):
    """From transparency-dev/merkle, Apache-2.0."""
    cases = [json.loads(it) for it in public_data(f"merkle/{name}.jsonl").read_text().splitlines()]
    assert {case["wantErr"] for case in cases} == {True, False}
    return cases


def hashes(case, *names):
    return [b64decode(it) for it in case["proof"] or []], *(
        b64decode(case[it] or "") for it in names
    )


def test_inclusion_agrees_with_the_public_vectors():
    for case in vectors("inclusion"):
        proof, leaf, root = hashes(case, "leafHash", "root")
        place = {"position": case["leafIdx"], "size": case["treeSize"]}
        assert merkle.proves_inclusion(proof, leaf=leaf, root=root, **place) != case["wantErr"], (
            case
        )


def test_consistency_agrees_with_the_public_vectors():
    for case in vectors("consistency"):
        proof, old_root, new_root = hashes(case, "root1", "root2")
        trees = {"old": case["size1"], "new": case["size2"]}
        holds = merkle.proves_consistency(proof, old_root=old_root, new_root=new_root, **trees)
        assert holds != case["wantErr"], case


def by_the_book(leaves):
    """MTH, as section 2.1 of RFC 6962 defines it."""
    if len(leaves) <= 1:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    split = max(2**power for power in range(10) if 2**power < len(leaves))
    return sha256(b"\1" + by_the_book(leaves[:split]) + by_the_book(leaves[split:])).digest()


def test_a_growing_tree_has_the_roots_and_proofs_of_the_rfc():
    data, tree, roots = [bytes([n]) for n in range(34)], merkle.Frontier(), {}
    assert tree.root == by_the_book([])

    def proof(path):
        return [by_the_book(data[part.start : part.stop]) for part in path]

    for size, item in enumerate(data, start=1):
        tree.append(merkle.leaf_hash(item))
        roots[size] = tree.root
        assert tree.root == by_the_book(data[:size])
        for at in range(size):
            leaf, path = merkle.leaf_hash(data[at]), merkle.inclusion_path(at, size)
            assert merkle.proves_inclusion(
                proof(path), leaf=leaf, position=at, size=size, root=tree.root
            )
            trees = {"old": at + 1, "old_root": roots[at + 1], "new": size, "new_root": tree.root}
            assert merkle.proves_consistency(proof(merkle.consistency_path(at + 1, size)), **trees)


def test_a_key_has_the_id_that_signed_note_gives_it():
    text = (
        "sum.golang.org+033de0ae+Ac4zctda0e5eza+HJyk9SxEdh+s3Ux18htTTAD8OuAn8"  # Go's checksum log
    )
    assert str(PublicKey.parse(text)) == text


@pytest.mark.parametrize(
    "saved",
    [
        lambda note: note.replace("\n", "\r\n"),
        lambda note: note.strip(),
        lambda note: "\n  " + note.replace("\n", " \n  "),
        lambda note: note + "— a-witness AAAA\n",
    ],
)
def test_a_checkpoint_opens_however_it_was_saved(saved):
    opened = own_key().open(saved(sign(7, b"r" * 32).note))
    assert (opened.size, opened.root) == (7, b"r" * 32)


def test_a_checkpoint_with_any_one_character_changed_does_not_open():
    note = sign(7, b"r" * 32).note
    for at in range(note.index("—")):
        with pytest.raises(Altered):
            own_key().open(f"{note[:at]}{'1' if note[at] != '1' else '2'}{note[at + 1 :]}")
