"""`countersign token`."""

from argparse import ArgumentParser
from typing import Any

from accounts.commands import PlainCommand
from accounts.keys import issue_key
from accounts.people import person_named
from audit.actors import OPERATOR
from audit.errors import Refused
from skills.catalog.models import Agent


class Command(PlainCommand):
    help = "Prints a new API key for a person or an agent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        holder = parser.add_mutually_exclusive_group(required=True)
        holder.add_argument("--user", metavar="NAME")
        holder.add_argument("--agent", metavar="NAME")

    def handle(self, *, user: str | None, agent: str | None, **_: Any) -> None:
        holder = Agent.objects.filter(name=agent).first() if user is None else person_named(user)
        if not holder:
            raise Refused("not_found", f"There is no agent named {agent}.")
        self.stdout.write(issue_key(holder.actor, actor=OPERATOR))
