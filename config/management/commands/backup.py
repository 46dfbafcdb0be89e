"""`countersign backup`: the database, keys, files and witness, in one file."""

from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from audit.actors import OPERATOR
from config.operations.backups.backup import back_up
from countersign.commands import PlainCommand


class Command(PlainCommand):
    help = "Saves the whole instance, its keys included, to a new file. It may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH")

    def handle(self, *args: Any, path: Path, **options: Any) -> str:
        if missing := back_up(path, actor=OPERATOR):
            self.stderr.write(
                f"COUNTERSIGN_STORAGE lacks {len(missing)} files, such as {missing[0]}."
            )
        return f"Wrote {path}. It holds the instance's keys, so guard it as you do them."
