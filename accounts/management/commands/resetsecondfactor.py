"""`countersign resetsecondfactor`."""

from argparse import ArgumentParser
from typing import Any

from accounts.people import person_named
from accounts.signing_in import second_factor
from audit.actors import OPERATOR
from countersign.commands import PlainCommand


class Command(PlainCommand):
    help = "Removes a person's lost second factor and recovery codes, and ends their sessions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        second_factor.remove(person_named(name), actor=OPERATOR)
        self.stdout.write(f"Removed the second factor of {name}.")
