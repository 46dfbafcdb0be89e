"""Checking an evidence pack with no database: its files, then its events, then its rows."""

import hashlib
import json
import zipfile
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

from audit.log import salted_digest
from audit.proof import merkle
from audit.proof.checkpoints import Altered, Checkpoint, PublicKey
from audit.proof.exports import CHECKPOINT, EVENTS, KEY, LONGEST_NOTE
from audit.proof.verifier import ERASURE
from countersign import jsontext
from countersign.messages import gettext as _
from skills.ledger.packs import DIGESTED, FILES, PACK, PACKED, PROOFS, ROWS
from skills.ledger.stories import Proven, Stories
from skills.ledger.totals import Totals

LONGEST_LINE = 64 * 1024 * 1024
EVENT = {"header": str, "salt": str | None, "payload": str | None, "withheld": bool}
PROOF = {"position": int, "proof": list}
UNREADABLE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError),
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
)

Opener = Callable[[str], IO[bytes]]


@dataclass(frozen=True)
class Verified:
    key: PublicKey
    search: str
    made: str  # when, and by whom
    events: int
    totals: Totals
    in_part: int  # rows of which something rests on a payload that is erased, withheld or cut
    warnings: list[str]  # of calls that the view missed


def is_a_pack(path: Path) -> bool:
    return path.is_file() or any((path / it).exists() for it in (PACK, ROWS, PROOFS))


def verify(path: Path, trusted: PublicKey | None) -> Verified:
    """The pack may be a ZIP file or unpacked. Raises Altered, naming the first thing wrong."""
    with _reading(path.name), _opened(path) as read:
        key = PublicKey.parse(_note(read, KEY))
        if trusted and key != trusted:
            message = _("The pack is signed by %(key)s, not by %(trusted)s.")
            raise Altered(message % {"key": key.name, "trusted": trusted.name})
        checkpoint = key.open(_note(read, CHECKPOINT))
        if checkpoint.note.split()[3:-1] != ["—", key.name]:  # which its signature does not cover
            raise Altered(_("%s was changed after the pack was made.") % CHECKPOINT)
        own = _own_event(read, checkpoint)
        for name in DIGESTED:
            digest = hashlib.sha256()
            for line in _lines(read, name):
                digest.update(line)
            if digest.hexdigest() != own.facts["digests"][name]:
                raise Altered(_("%s was changed after the pack was made.") % name)
        stories, events = _stories(read, checkpoint)
        totals, in_part = _check_rows(
            read, stories, next(iter(own.facts["totals"].get("sum", [""])))
        )
        if totals.as_data() != own.facts["totals"]:
            raise Altered(_("The rows do not add up to the pack's totals."))
        made = f"{own.header['time']} ({own.facts['actor']['name']})"
        warnings = own.facts["warnings"]
        return Verified(key, own.facts["search"], made, events, totals, in_part, warnings)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE:
        raise Altered(_("%s is damaged, or is not as an evidence pack has it.") % what) from None


@contextmanager
def _opened(path: Path) -> Iterator[Opener]:
    if path.is_dir():
        _check_names([it.name for it in path.iterdir() if not it.name.startswith(".")])
        yield lambda name: (path / name).open("rb")
        return
    with zipfile.ZipFile(path) as archive:
        _check_names(archive.namelist())
        yield archive.open


def _check_names(names: list[str]) -> None:
    """People would read a file that was added, or a second of one name, but no hash covers it."""
    for name in (*FILES, *names):
        if names.count(name) != 1 or name not in FILES:
            message = (
                _("The pack lacks %s.") if name not in names else _("%s was added to the pack.")
            )
            raise Altered(message % name)


def _note(read: Opener, name: str) -> str:
    with _reading(name), read(name) as file:
        return file.read(LONGEST_NOTE).decode("utf-8-sig")


def _lines(read: Opener, name: str) -> Iterator[bytes]:
    with read(name) as file:
        while line := file.readline(LONGEST_LINE):
            yield line


def _own_event(read: Opener, checkpoint: Checkpoint) -> Proven:
    with _reading(PACK):
        [line] = _lines(read, PACK)
        said = _fields(line, {"event": dict, **PROOF})
        own = _proven(_fields(json.dumps(said["event"]), EVENT), said, checkpoint)
        if own.type != PACKED or not own.facts:
            raise ValueError
        return own


def _stories(read: Opener, checkpoint: Checkpoint) -> tuple[Stories, int]:
    stories, seen, lost, erased = Stories(), set[int](), dict[int, str](), list[list[int]]()
    pairs = zip_longest(_lines(read, EVENTS), _lines(read, PROOFS), fillvalue=b"")
    for number, (event_line, proof_line) in enumerate(pairs, start=1):
        with _reading(_("Line %(number)d of %(file)s") % {"number": number, "file": PROOFS}):
            said = _fields(event_line, EVENT)
            event = _proven(said, _fields(proof_line, PROOF), checkpoint)
            if event.position in seen:
                raise ValueError
        seen.add(event.position)
        if event.type == ERASURE:
            erased += event.facts.get("positions", [])
            continue
        stories.add(event)
        if not (event.facts or said["withheld"]):
            lost[event.position] = event.header["id"]
    for first, last in erased:
        for position in range(first, min(last + 1, checkpoint.size)):
            lost.pop(position, None)
    for id in lost.values():
        raise Altered(_("Event %s has lost its payload, and no erasure says why.") % id)
    return stories, len(seen)


def _fields(line: str | bytes, kinds: dict[str, Any]) -> dict[str, Any]:
    def each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) != len(pairs):
            raise ValueError
        return found

    fields: dict[str, Any] = json.loads(line, object_pairs_hook=each_once)
    if fields.keys() != kinds.keys() or not all(isinstance(fields[it], kinds[it]) for it in kinds):
        raise ValueError
    return fields


def _proven(event: dict[str, Any], proof: dict[str, Any], checkpoint: Checkpoint) -> Proven:
    header, payload, salt = json.loads(event["header"]), event["payload"], event["salt"]
    hashes = [b64decode(it) for it in proof["proof"]]
    is_as_written = [b64encode(it).decode() for it in hashes] == proof["proof"]
    if not is_as_written or not merkle.proves_inclusion(
        hashes,
        leaf=merkle.leaf_hash(event["header"].encode()),
        position=proof["position"],
        size=checkpoint.size,
        root=checkpoint.root,
    ):
        raise Altered(_("Event %s is not the one that was sealed there.") % header["id"])
    if payload is None:
        return Proven(proof["position"], header, {})
    # A longer salt could swallow the start of the payload and give the same digest.
    is_whole = len(bytes.fromhex(salt)) == 16 and salted_digest(salt, payload) == header["payload"]
    if not is_whole or event["withheld"]:
        raise Altered(_("The payload of event %s was changed.") % header["id"])
    return Proven(proof["position"], header, jsontext.stored(payload))


def _check_rows(read: Opener, stories: Stories, path: str) -> tuple[Totals, int]:
    totals, in_part, seen = Totals(path), 0, set[str]()
    for line in _lines(read, ROWS):
        row = jsontext.stored(line.decode())
        if row["call_id"] in seen:
            raise Altered(_("The call %s has two rows.") % row["call_id"])
        seen.add(row["call_id"])
        in_part += not stories.check(row, path)
        totals.add_row(row)
    return totals, in_part
