"""`countersign linkperson`."""

from argparse import ArgumentParser
from typing import Any

from accounts.people import person_named
from accounts.signing_in.identities import link
from audit.actors import OPERATOR
from countersign.commands import PlainCommand


class Command(PlainCommand):
    help = "Has a person sign in through the identity provider, as the subject that it calls them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        choice = parser.add_mutually_exclusive_group(required=True)
        choice.add_argument("--subject", help="the `sub` claim at the provider")
        choice.add_argument("--remove", action="store_true", help="undo the link")

    def handle(self, *, name: str, subject: str | None, **_: Any) -> None:
        link(person_named(name), subject or "", actor=OPERATOR)
        self.stdout.write(f"Linked {name} to {subject}." if subject else f"{name} is not linked.")
