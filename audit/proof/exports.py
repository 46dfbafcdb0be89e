"""The whole log as three files, which verify with no database."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from audit.actors import Actor
from audit.downloads import record_download
from audit.proof import merkle, verifications
from audit.proof.checkpoints import Altered, Checkpoint, PublicKey, own_key
from audit.proof.seals import seal
from audit.proof.tree import newest_checkpoint
from audit.proof.verifier import Entry, Tally, walk
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _

EVENTS, CHECKPOINT, KEY = "events.jsonl", "checkpoint", "key.pub"
FIELDS = {
    "position": int,
    "leaf": str,
    "header": str,
    "salt": str | None,
    "payload": str | None,
}
LONGEST_NOTE = 10_000


def export(folder: Path, *, actor: Actor) -> Checkpoint:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    record_download("proof", actor=actor)
    seal()
    # Write to a temporary file, so that an earlier export stays whole until this one is complete.
    draft = folder / f"{EVENTS}.part"
    with verifications.snapshot(), draft.open("w", encoding="utf-8", newline="\n") as file:
        checkpoint = newest_checkpoint()
        file.writelines(map(_line, verifications.entries()))
    assert checkpoint
    draft.replace(folder / EVENTS)
    (folder / CHECKPOINT).write_text(checkpoint.note, encoding="utf-8")
    (folder / KEY).write_text(f"{own_key()}\n", encoding="utf-8")
    return checkpoint


def verify(folder: Path, key: PublicKey, earlier: Sequence[Checkpoint] = ()) -> Tally:
    """Verify an exported folder. Raises Altered, naming the first bad event."""
    own = key.open(read_note(folder / CHECKPOINT))
    if any(checkpoint.size > own.size for checkpoint in earlier):
        message = _("The export holds %d events, fewer than that checkpoint covers.")
        raise Altered(message % own.size)
    checkpoints = sorted([*earlier, own], key=attrgetter("size"))
    return walk(lambda: _entries(folder / EVENTS), checkpoints)


def read_note(path: Path) -> str:
    """Read a checkpoint or public key file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(LONGEST_NOTE)
    except UnicodeDecodeError:
        raise Refused("invalid", _("%s is not UTF-8 text.") % path) from None


def _line(entry: Entry) -> str:
    leaf = b64encode(entry.hashes[: merkle.HASH_SIZE]).decode()
    values = (entry.position, leaf, entry.header, entry.salt, entry.payload)
    return jsontext.dumps(dict(zip(FIELDS, values, strict=True))) + "\n"


def _entries(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                if line.strip():
                    yield _entry(json.loads(line.decode("utf-8-sig"), object_pairs_hook=tuple))
            except (ValueError, TypeError, RecursionError):
                message = _("Line %(number)d of %(file)s is not a whole event in UTF-8.")
                raise Altered(message % {"number": number, "file": path.name}) from None


def _entry(pairs: tuple[tuple[str, Any], ...]) -> Entry:
    # Refuse a repeated or extra field: people would read it, but no hash covers it.
    fields = dict(pairs)
    if len(pairs) != len(FIELDS) or not all(
        isinstance(fields.get(name, ...), kind) for name, kind in FIELDS.items()
    ):
        raise ValueError
    leaf = b64decode(fields["leaf"], validate=True)
    return Entry(fields["position"], leaf, fields["header"], fields["salt"], fields["payload"])
