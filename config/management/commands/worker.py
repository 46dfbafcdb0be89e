"""`countersign worker`: the Celery worker."""

from typing import Any

from django.core.management import BaseCommand

from config.operations import worker
from countersign import traces


class Command(BaseCommand):
    help = "Carries out runs and approved calls."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        with traces.exporting():
            raise SystemExit(worker.work())
