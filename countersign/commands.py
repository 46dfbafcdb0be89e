"""The base of our management commands."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError

from countersign.errors import Refused
from countersign.time_limits import long_job


class PlainCommand(BaseCommand):
    """Reports a refusal as a message and an exit code, without a traceback. It may run long."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            with long_job():
                return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(refusal.message) from None
