"""`countersign export`."""

from argparse import ArgumentParser
from typing import Any

from countersign.commands import PlainCommand
from skills.catalog.exports import export


class Command(PlainCommand):
    help = "Prints live definitions as `apply` reads them, without secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("names", nargs="*", metavar="NAME")
        parser.add_argument("--draft", action="store_true", help="print skills' drafts instead")

    def handle(self, *, names: list[str], draft: bool, **_: Any) -> None:
        self.stdout.write(export(names, drafts=draft), ending="")
