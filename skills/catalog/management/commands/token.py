"""`countersign token`."""

from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from pydantic import TypeAdapter, ValidationError

from accounts.people import person_named
from accounts.scopes import Scope
from audit.actors import OPERATOR
from countersign.commands import PlainCommand
from countersign.errors import Refused
from skills.catalog.definitions.parts import Duration, span
from skills.catalog.grants import issue_key_to
from skills.catalog.models import Agent


class Command(PlainCommand):
    help = "Prints a new API key for a person or an agent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        holder = parser.add_mutually_exclusive_group(required=True)
        holder.add_argument("--user", metavar="NAME")
        holder.add_argument("--agent", metavar="NAME")
        parser.add_argument("--label", default="", help="where it will be used")
        parser.add_argument(
            "--expires", metavar="SPAN", default="90d", help="such as 12h, or never; default: 90d"
        )
        parser.add_argument("--reads-only", action="store_true", help="refuse every write")
        parser.add_argument(
            "--skill",
            action="append",
            default=[],
            metavar="NAME",
            help="limit an agent's key to this skill; repeat it for several",
        )

    def handle(self, *, user: str | None, agent: str | None, **options: Any) -> None:
        holder = Agent.objects.filter(name=agent).first() if user is None else person_named(user)
        if not holder:
            raise Refused("not_found", f"There is no agent named {agent}.")
        scope = Scope(frozenset(options["skill"]), options["reads_only"])
        lifetime = None if options["expires"] == "never" else _lifetime(options["expires"])
        secret = issue_key_to(
            holder, actor=OPERATOR, label=options["label"], scope=scope, lifetime=lifetime
        )
        self.stdout.write(secret)


def _lifetime(text: str) -> timedelta:
    try:
        return span(TypeAdapter(Duration).validate_python(text))
    except ValidationError:
        message = "--expires takes a number and a unit, such as 12h or 90d, up to 3650d, or never."
        raise Refused("invalid_request", message) from None
