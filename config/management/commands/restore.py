"""`countersign restore`: a backup, into an empty instance."""

from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from audit.actors import OPERATOR
from config.operations.backups.restore import restore
from countersign.commands import PlainCommand


class Command(PlainCommand):
    help = "Restores a backup into a new data directory or an empty database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH")
        parser.add_argument(
            "--nothing-ran-since",
            action="store_true",
            help="The instance was stopped before the backup, so its open work may simply go on.",
        )

    def handle(self, *args: Any, path: Path, nothing_ran_since: bool, **options: Any) -> str:
        restored = restore(path, nothing_ran_since=nothing_ran_since, actor=OPERATOR)
        doubted, since = restored.doubted, restored.made_at
        if restored.withdrawn is not None:
            access = f"Access and pauses withdrawn since, and now again: {restored.withdrawn}"
        elif nothing_ran_since:
            access = ""
        else:
            access = (
                "The old instance left no list of withdrawn access within reach. "
                f"Repeat every revocation, switching off, pause and erasure made after {since}."
            )
        return (
            f"Restored {path}.\n"
            f"Writes that may have been sent, now unknown outcomes: {doubted.unknown}\n"
            f"Waiting approvals, now asked afresh with a warning: {doubted.approvals}\n"
            f"Runs that will ask a person before they write: {doubted.runs}\n"
            f"{access}"
        )
