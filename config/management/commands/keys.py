"""`countersign keys`: changing the instance's own keys."""

from typing import Any

from django.core.management import CommandParser
from django.template.defaultfilters import pluralize

from audit.actors import OPERATOR
from config.operations import keyring
from countersign.commands import PlainCommand

LOST = {
    "django": "Everyone must sign in again.",
    "encryption": "Every secret must be entered again.",
    "audit": "Events are still recorded, but only the old key can seal or verify this log.",
}


class Command(PlainCommand):
    help = "Rotates the encryption key, or replaces a key that was lost."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(dest="job", required=True).add_parser
        add("rotate", help="Encrypt every stored secret with a new key.")
        replace = add("replace", help="Take this process's key in place of the database's.")
        replace.add_argument("name", choices=list(LOST))

    def handle(self, *args: Any, job: str, **options: Any) -> str:
        return str(getattr(self, job)(**options))

    def rotate(self, **_: Any) -> str:
        counts = keyring.rotate(actor=OPERATOR)
        done = f"Moved {counts['moved']} secret{pluralize(counts['moved'])} to the new key."
        if counts["unreadable"]:
            done += f" No key opens {counts['unreadable']} more, which must be entered again."
        return done

    def replace(self, name: str, **_: Any) -> str:
        keyring.replace(name, actor=OPERATOR)
        return f"The {name} key is replaced. Restart every process with it. {LOST[name]}"
