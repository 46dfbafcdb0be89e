"""`countersign createsuperuser`, in place of Django's, which people try out of habit."""

from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.management import CommandError

from countersign.commands import PlainCommand

ADVICE = "There are no superusers. Add an administrator with: countersign adduser NAME --role admin"


class Command(PlainCommand):
    help = ADVICE

    def add_arguments(self, parser: ArgumentParser) -> None:
        # Django's own options, so that a script that passes them gets the advice too.
        parser.add_argument("--username", "--email", "--database", help=SUPPRESS)
        parser.add_argument("--noinput", "--no-input", action="store_true", help=SUPPRESS)

    def handle(self, **_: Any) -> None:
        raise CommandError(ADVICE)
