"""`countersign export`."""

from argparse import ArgumentParser
from typing import Any

from countersign.commands import PlainCommand
from skills.catalog.library import export


class Command(PlainCommand):
    help = "Prints definitions as `apply` reads them, without secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("names", nargs="*", metavar="NAME")

    def handle(self, *, names: list[str], **_: Any) -> None:
        self.stdout.write(export(names), ending="")
