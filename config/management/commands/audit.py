"""The operator's tools for the audit log."""

from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.models import Person
from audit import index
from audit.actors import OPERATOR
from audit.erasure import MOST_DAYS, erase_batch, request_erasure
from audit.models import Verification
from audit.proof import exports
from audit.proof.checkpoints import Altered, PublicKey, own_key
from audit.proof.seals import seal
from audit.proof.verifications import carry_out
from config.operations import follower
from config.operations.backups.guards import accept_put_back
from countersign import jsontext
from countersign.commands import PlainCommand
from countersign.errors import Refused
from skills.ledger import verifier as packs


def days(text: str) -> int:
    if not 1 <= (number := int(text.removesuffix("d"))) <= MOST_DAYS:
        raise ArgumentTypeError(f"it must be from 1 to {MOST_DAYS} days")
    return number


class Command(PlainCommand):
    help = "Exports, verifies, follows and erases the audit log."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(dest="job", required=True).add_parser
        export = add("export", help="Seal, then write events.jsonl, checkpoint and key.pub.")
        export.add_argument("folder", type=Path, metavar="DIR")
        verify = add(
            "verify", help="Check the live log, an export or an evidence pack.", allow_abbrev=False
        )
        verify.add_argument("folder", type=Path, metavar="DIR", nargs="?")
        verify.add_argument("--checkpoint", type=Path, help="One that you kept earlier.")
        verify.add_argument("--key", type=Path, help="The key.pub that you trust.")
        add("checkpoint", help="Seal, then print the newest checkpoint.")
        erase = add("erase", help="Erase payloads and their copies, for good.")
        erase.add_argument("--older-than", type=days, default=0, metavar="DAYS")
        erase.add_argument("--person", metavar="NAME")
        restored = add("restored", help="Go on sealing after a restore from a backup.")
        restored.add_argument("--reason", required=True)
        follower.add_arguments(add("follow", help=follower.HELP))
        add("reindex", help="Rebuild the search index from the events.")

    def handle(self, *args: Any, job: str, **options: Any) -> str:
        return str(getattr(self, job)(**options))

    def export(self, folder: Path, **_: Any) -> str:
        checkpoint = exports.export(folder, actor=OPERATOR)
        return f"Wrote {checkpoint.size} events to {folder}, signed by {own_key().name}."

    def verify(
        self, folder: Path | None, checkpoint: Path | None, key: Path | None, **_: Any
    ) -> str:
        if folder and packs.is_a_pack(folder):
            return _verify_pack(folder, checkpoint, key)
        key = key or (folder and folder / exports.KEY)
        trusted = PublicKey.parse(exports.read_note(key)) if key else own_key()
        earlier = [trusted.open(exports.read_note(checkpoint))] if checkpoint else []
        if folder:
            tally = exports.verify(folder, trusted, earlier)
            return _verified(tally.events, tally.erased, trusted)
        if trusted != own_key():
            raise Altered(f"This instance signs with {own_key().name}, not with {trusted.name}.")
        done = Verification(actor=OPERATOR, earlier="".join(it.note for it in earlier))
        carry_out(done)
        if done.problem:
            raise Altered(done.problem)
        return _verified(done.events, done.erased, trusted)

    def checkpoint(self, **_: Any) -> str:
        return seal().note

    def erase(self, older_than: int, person: str | None, **_: Any) -> str:
        if not (older_than or person):
            raise Refused("invalid", "Say what to erase: --older-than DAYS, --person NAME or both.")
        found = Person.objects.filter(username=person).first()
        if person is not None and not found:  # an empty name must not come to mean everyone
            raise Refused("not_found", f"There is no person named {person}.")
        person_id = found.id if found else ""
        erasure = request_erasure(actor=OPERATOR, days=older_than, person_id=person_id)
        while not erasure.finished_at:
            erasure = erase_batch(erasure.id)
        return (
            f"Erased {erasure.payloads} payloads and {erasure.copies} copies. "
            f"Spared {erasure.spared} events about things that are still open."
            + (" The scheduler erases them once those have ended." if erasure.awaited else "")
        )

    def restored(self, reason: str, **_: Any) -> str:
        accept_put_back(reason, actor=OPERATOR)
        return "The loss is logged, and sealing goes on."

    def follow(self, **options: Any) -> str:
        follower.follow(**options)
        return ""

    def reindex(self, **_: Any) -> str:
        index.rebuild()
        return "The search index is rebuilt."


def _verified(events: int, erased: int, key: PublicKey) -> str:
    return f"Verified {events} events ({erased} erased), signed by {key}"


def _verify_pack(path: Path, checkpoint: Path | None, key: Path | None) -> str:
    if checkpoint:
        raise Refused("invalid", "--checkpoint needs the whole log, which a pack does not hold.")
    pack = packs.verify(path, PublicKey.parse(exports.read_note(key)) if key else None)
    in_part = (
        f"Of these rows, {pack.in_part} are proven only in part, "
        "as events of theirs are erased, withheld or cut."
    )
    lines = [
        f"Verified {pack.totals.count} rows against {pack.events} events, signed by {pack.key}",
        *([in_part] if pack.in_part else []),
        f"Made: {pack.made}",
        f"View: {pack.search}",
        f"Totals: {jsontext.dumps(pack.totals.as_data())}",
        *(f"Warning: {it}" for it in pack.warnings),
        "The pack proves its rows. It does not prove that no call or event is missing.",
    ]
    return "\n".join(lines)
