"""`countersign apply`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from audit.actors import OPERATOR
from countersign.commands import PlainCommand
from skills.catalog.definitions.files import read_files
from skills.catalog.library import apply


class Command(PlainCommand):
    help = "Creates or updates the definitions in YAML or JSON files: all of them, or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        how = parser.add_mutually_exclusive_group()
        how.add_argument(
            "--publish", action="store_true", help="publish too, skipping review and evaluation"
        )
        how.add_argument(
            "--review", action="store_true", help="publish as an author would, asking reviewers"
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="say what would change, and change nothing"
        )
        parser.add_argument(
            "--move",
            action="append",
            default=[],
            metavar="NAME",
            help="let the files take this skill or connection from its team",
        )

    def handle(
        self,
        *,
        files: list[Path],
        publish: bool,
        review: bool,
        dry_run: bool,
        move: list[str],
        **_: Any,
    ) -> None:
        documents = read_files(files)
        done = apply(
            documents, actor=OPERATOR, publish=publish, review=review, dry_run=dry_run, move=move
        )
        nothing = "Nothing would change." if dry_run else "Nothing changed."
        self.stdout.write("\n".join(done) or nothing)
