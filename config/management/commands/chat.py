"""`countersign chat`: deciding in Slack and Feishu."""

import sys
import time
from argparse import SUPPRESS
from contextlib import closing
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.db import connections

from approvals.chat import serving
from approvals.chat.models import Service
from config.operations import chat, health, process
from config.operations.supervisor import AFRESH, Supervisor
from countersign import traces


class Command(BaseCommand):
    help = "Sends cards to the Slack and Feishu apps that are set up, and takes their clicks."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        # For a supervisor's child, which is replaced whenever its app changes.
        parser.add_argument("--service", choices=Service.values, help=SUPPRESS)

    def handle(self, *args: Any, service: str | None, **options: Any) -> None:
        process.exit_when_asked()
        if service:
            with traces.exporting(), health.beating("chat"):
                serving.serve(service)
            sys.exit(AFRESH)
        connections.close_all()
        with closing(Supervisor()) as supervisor:
            for name in Service.values:
                supervisor.start(*chat.command_for(name))
            while True:
                time.sleep(1)
                supervisor.restart_the_dead()
