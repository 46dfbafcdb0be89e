"""`countersign demo_serve`: runs the demo shop and the scripted model until stopped."""

from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone
from pydantic import ValidationError

from countersign import instance
from skills.demo.server import TOKEN_NAME, DemoServer
from skills.demo.shop.records import Store


class Command(BaseCommand):
    help = "Serves the made-up demo shop and the scripted model on 127.0.0.1."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, required=True)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        store = _open_store()
        try:
            server = DemoServer(port, store, instance.secret(TOKEN_NAME))
        except (OSError, OverflowError) as error:
            raise CommandError(f"The demo shop cannot listen on port {port}: {error}") from error
        with server, suppress(KeyboardInterrupt):
            server.serve_forever()


def _open_store() -> Store:
    path = settings.DATA_DIR / "demo-shop.json"
    try:
        return Store(path, today=timezone.localdate())
    except OSError as error:
        raise CommandError(f"The demo shop cannot keep its records: {error}") from error
    except ValidationError as error:
        raise CommandError(f"{path} is damaged. Delete it to start with a new shop.") from error
