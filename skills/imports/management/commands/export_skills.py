"""`countersign export_skills`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from countersign.commands import PlainCommand
from countersign.errors import Refused
from skills.imports.skillmd.writer import files_of


class Command(PlainCommand):
    help = "Writes each skill's draft as a SKILL.md folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        parser.add_argument("names", nargs="*", metavar="NAME")

    def handle(self, *, folder: Path, names: list[str], **_: Any) -> None:
        files = dict(files_of(names))
        try:
            for path, text in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text, "utf-8")
        except OSError as error:
            raise Refused("invalid_request", f"{error.filename}: {error.strerror}.") from None
        self.stdout.write(
            f"Wrote {len({it.partition('/')[0] for it in files})} folders in {folder}."
        )
