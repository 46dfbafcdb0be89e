"""`countersign up`: everything that an instance needs, in one command."""

from typing import Any

from django.core.management import BaseCommand, CommandParser

from config.operations import launcher, process


class Command(BaseCommand):
    help = "Starts the database, migrations, web server, worker and scheduler."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        launcher.add_arguments(parser)
        parser.add_argument("--demo", action="store_true", help="Add a made-up shop and people.")

    def handle(self, *args: Any, host: str, port: int, demo: bool, **options: Any) -> None:
        process.exit_when_asked()
        launcher.run(host, port, demo=demo, announce=self.announce)

    def announce(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
