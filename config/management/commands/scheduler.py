"""`countersign scheduler`: the periodic jobs."""

import os
import time
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from config.operations import health, process, scheduler
from countersign import traces


class Command(BaseCommand):
    help = "Finds lost work, expires approvals, and seals and indexes the audit log."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        os.nice(10)  # when the machine is saturated, indexing gives way to calls
        process.exit_when_asked()
        jobs = scheduler.repeating(settings.PERIODIC_JOBS)
        with traces.exporting(), health.beating("scheduler"), jobs:
            process.collect_less()
            while True:
                time.sleep(0.5)  # a signal that another thread gets is handled only on waking
