"""`countersign adduser`."""

from argparse import ArgumentParser
from typing import Any

from accounts.people import add_person, new_password
from accounts.roles import Role
from audit.actors import OPERATOR
from countersign.commands import PlainCommand


class Command(PlainCommand):
    help = "Adds a person, and any group that is new, and prints their generated password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", action="append", required=True, choices=Role.values)
        parser.add_argument("--group", action="append", default=[])

    def handle(self, *, name: str, role: list[str], group: list[str], **_: Any) -> None:
        password = new_password()
        person = add_person(
            actor=OPERATOR, username=name, roles=role, groups=group, password=password
        )
        self.stdout.write(f"Added {person.username}. Password: {password}")
