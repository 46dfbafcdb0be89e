"""`countersign demo_setup`: adds the demo's accounts and library, and prints the sign-ins."""

from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from countersign.commands import PlainCommand
from skills.demo import installer, sign_ins


class Command(PlainCommand):
    help = "Adds the demo's accounts and sample library, and prints the sign-ins."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--url", required=True, help="Where demo_serve listens.")

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        with transaction.atomic():
            sign_ins.add_missing_accounts()
            installer.install(url.rstrip("/"))
        self.stdout.write(f"{sign_ins.table()}\n\n")
        if installer.is_connected():
            self.stdout.write("The shop and everyone in it are made up.")
        else:
            self.stdout.write("The connection named shop is not the demo's, so it was left alone.")
        if installer.is_scripted():
            self.stdout.write(
                "The model is a script. For a real one, set OPENAI_BASE_URL, OPENAI_API_KEY "
                "and OPENAI_MODEL."
            )
