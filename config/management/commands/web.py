"""`countersign web`: the web server alone."""

from typing import Any

from django.core.management import BaseCommand, CommandParser

from config import server
from config.operations import health, launcher, process
from countersign import traces


class Command(BaseCommand):
    help = "Serves the console and the API."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        launcher.add_arguments(parser)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        process.exit_when_asked()
        with traces.exporting(), health.beating("web"):
            server.serve(host, launcher.check(host, port))
