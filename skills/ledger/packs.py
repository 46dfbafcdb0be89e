"""An evidence pack: a view's rows, their events, and the proof that each event is in the log.

The pack is itself an event, which holds the digests of its files. So no file can be changed, and
no row or event taken out, without breaking a proof. `verifier` reads what this writes.
"""

import hashlib
import tempfile
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Person
from audit.actors import Actor
from audit.index import waiting
from audit.log import OWN_FACTS, Trail
from audit.masking import Mask
from audit.models import Event, Leaf, SearchEntry
from audit.proof.checkpoints import Checkpoint, own_key
from audit.proof.exports import CHECKPOINT, EVENTS, KEY
from audit.proof.seals import seal
from audit.proof.tree import receipts
from audit.proof.verifications import snapshot
from audit.proof.verifier import ERASURE
from audit.tokens import facet
from countersign import jsontext
from countersign.ids import new_id
from skills.calls.changes import ChangeState
from skills.calls.models import LOOKUPS
from skills.ledger import sheets
from skills.ledger.queries import Place, Query
from skills.ledger.records import CHUNK, Record, events_of, records_at
from skills.ledger.rows import Row
from skills.ledger.totals import Totals

MOST_ROWS = 20_000
PACKED = "log.packed"
README, ROWS, TABLE, PROOFS, PACK = (
    "README.txt",
    "rows.jsonl",
    "rows.csv",
    "proofs.jsonl",
    "pack.json",
)
DIGESTED = (README, EVENTS, ROWS, TABLE)
FILES = (*DIGESTED, PROOFS, PACK, CHECKPOINT, KEY)
# No caller writes these, so the log does not mask them either.
NAMES = {"actor", "agent", "client", "requester", "risk", "skill", "team", "version", "wording"}
PIECE = 256 * 1024


def pack(
    places: list[Place],
    query: Query,
    *,
    search: str,
    warnings: list[str],
    table: Callable[[Iterable[list[Record]]], sheets.Chunks],
    actor: Actor,
) -> Iterator[bytes]:
    """As a ZIP file. `table` lays the rows out for people."""
    readme = _(
        "This pack holds calls from Countersign's ledger (rows.csv), the events that tell of them, "
        "and the proof that each event is in the sealed log. To check it, on any machine with "
        "Countersign installed and with the key.pub that you trust:\n\n"
        "    countersign audit verify PACK --key key.pub\n\n"
        "It proves its rows. It does not prove that no call or event is missing.\n"
    )
    readme += "".join(f"\n{it}\n" for it in warnings)
    view = {"search": search, "warnings": warnings}
    return sheets.as_zip(_Packer(places, query, table).files(readme, view, actor), is_large=True)


class _Packer:
    def __init__(
        self,
        places: list[Place],
        query: Query,
        table: Callable[[Iterable[list[Record]]], sheets.Chunks],
    ) -> None:
        self.places, self.query, self.table = places, query, table
        self.digests = {it: hashlib.sha256() for it in DIGESTED}
        self.totals = Totals(query.sum)
        self.numbers: dict[int, None] = {}  # of the events, in the order of their lines
        self.erased: list[int] = []
        self.done: set[str] = set()  # the calls whose rows are written
        self.unwritten: list[bytes] = []  # lines of events

    def files(
        self, readme: str, view: dict[str, Any], actor: Actor
    ) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Each must be read to its end before the next is asked for."""
        yield self._digested(README, [readme.encode()])
        with tempfile.TemporaryFile() as rows, tempfile.TemporaryFile() as table:
            yield self._digested(EVENTS, self._events(rows, table))
            for name, file in {ROWS: rows, TABLE: table}.items():
                file.seek(0)
                yield self._digested(name, iter(partial(file.read, PIECE), b""))
        own = self._log(view, actor)
        checkpoint = seal()
        yield PROOFS, self._proofs(checkpoint)
        [proof] = _proofs_of([own.number], checkpoint)
        yield PACK, [_line({"event": _as_data(own), **proof})]
        yield CHECKPOINT, [checkpoint.note.encode()]
        yield KEY, [f"{own_key()}\n".encode()]

    def _digested(self, name: str, pieces: Iterable[bytes]) -> tuple[str, Iterator[bytes]]:
        def noted(piece: bytes) -> bytes:
            self.digests[name].update(piece)
            return piece

        return name, map(noted, pieces)

    def _events(self, rows: IO[bytes], table: IO[bytes]) -> Iterator[bytes]:
        """The rows are put aside meanwhile, as a ZIP file takes one file at a time."""
        for piece in sheets.as_csv(self.table(self._chunks(rows))):
            table.write(piece)
            yield b"".join(self.unwritten)
            self.unwritten.clear()
        for event in self._erasures():
            self.numbers[event.number] = None
            yield _line(_as_data(event))

    def _chunks(self, rows: IO[bytes]) -> Iterator[list[Record]]:
        for start in range(0, len(self.places), CHUNK):
            with snapshot():  # so that a row and its events are of one moment
                records = records_at(self.places[start : start + CHUNK], self.query)
                told = {it.call.id: it for record in records for it in _telling_of(record.row)}
                events = events_of(told.keys() - self.done, with_payloads=True)
                ids = _ids_by_username(records)
            for event in (it for it in events if it.number not in self.numbers):
                self.numbers[event.number] = None
                self.erased += [event.number] if event.is_erased else []
                is_withheld = _shows_more_than(told[event.subjects["call"]].mask, event)
                self.unwritten.append(_line(_as_data(event, is_withheld=is_withheld)))
            for record in records:
                people = {it: ids[it] for it in record.usernames if it in ids}
                rows.write(_line({**record.data, "people": people}))
                self.done.add(record.data["call_id"])
                self.totals.add_row(record.data)
            yield records

    def _erasures(self) -> Iterator[Event]:
        """Those that account for the payloads which the pack's events have lost."""
        if not self.erased:
            return
        gaps = set(Leaf.objects.filter(event__in=self.erased).values_list("position", flat=True))
        numbers = waiting(2**31)  # first, as they may be indexed in between
        indexed = SearchEntry.objects.filter(facets__contains=[facet("type", ERASURE)])
        numbers = sorted({*numbers, *indexed.values_list("pk", flat=True)})
        for start in range(0, len(numbers), CHUNK):
            events = Event.objects.filter(number__in=numbers[start : start + CHUNK], type=ERASURE)
            for event in events.select_related("payload").order_by("number"):
                spans = event.facts.get("positions", [])
                if any(not gaps.isdisjoint(range(first, last + 1)) for first, last in spans):
                    yield event

    @transaction.atomic
    def _log(self, view: dict[str, Any], actor: Actor) -> Event:
        id = new_id("pack")
        files = {name: it.hexdigest() for name, it in self.digests.items()}
        said = {**view, "count": self.totals.count, "totals": self.totals.as_data()}
        Trail({"pack": id}).record(PACKED, actor=actor, digests=files, **said)
        newest = Event.objects.filter(unsealed__isnull=False, header__contains=id)
        own: Event = newest.select_related("payload").get()
        return own

    def _proofs(self, checkpoint: Checkpoint) -> Iterator[bytes]:
        numbers = list(self.numbers)
        for start in range(0, len(numbers), CHUNK):
            yield b"".join(map(_line, _proofs_of(numbers[start : start + CHUNK], checkpoint)))


def _telling_of(row: Row) -> list[Row]:
    """The calls whose events a row rests on: its own, and any relatives that have changed it."""
    is_plain = row.change in (ChangeState.DONE, ChangeState.NOT_DONE) and not row.repeats
    if is_plain and not row.call.is_workflow:
        return [row]
    return [row, *(it for it in row.family if it.call.entrance not in LOOKUPS)]


def _shows_more_than(mask: Mask, event: Event) -> bool:
    """An event is never rewritten, so it keeps a value that was called sensitive only later."""
    if event.is_erased or not mask:
        return False
    facts = jsontext.stored(event.payload.text)
    said = [it for name, it in facts.items() if name not in NAMES and name not in OWN_FACTS]
    return bool(mask.hide_keys(mask.hide(said)) != said)


def _ids_by_username(records: list[Record]) -> dict[str, str]:
    names = {name for it in records for name in it.usernames}
    return dict(Person.objects.filter(username__in=names).values_list("username", "pk"))


def _as_data(event: Event, *, is_withheld: bool = False) -> dict[str, Any]:
    payload = None if event.is_erased or is_withheld else event.payload
    said = {"salt": payload and payload.salt, "payload": payload and payload.text}
    return {"header": event.header, **said, "withheld": is_withheld}


def _proofs_of(numbers: list[int], checkpoint: Checkpoint) -> list[dict[str, Any]]:
    return [
        {"position": it.position, "proof": [b64encode(hash).decode() for hash in it.proof]}
        for it in receipts([Event(number=it) for it in numbers], checkpoint)
    ]


def _line(data: dict[str, Any]) -> bytes:
    return f"{jsontext.dumps(data)}\n".encode()
