"""`countersign changepassword`, in place of Django's, which would leave no event."""

from argparse import ArgumentParser
from typing import Any

from accounts.people import new_password, person_named, set_password
from audit.actors import OPERATOR
from countersign.commands import PlainCommand


class Command(PlainCommand):
    help = "Gives a person a new generated password, and prints it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        password = new_password()
        set_password(person_named(name), password, actor=OPERATOR)
        self.stdout.write(f"Password: {password}")
