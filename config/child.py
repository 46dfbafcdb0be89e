"""Runs one command under the supervisor, and ends it if the supervisor dies."""

import os
import signal
import sys
import threading
import time

import django
from django.core.management import call_command

from config import cli
from config.operations import database, process
from config.operations.supervisor import GRACE_SECONDS


def main() -> None:
    process.space_out_rounds()
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    with cli.clean_exit():
        django.setup()
        with database.available():
            call_command(*sys.argv[1:])


def _end_with_supervisor() -> None:
    # The supervisor holds the other end of standard input and never writes to it.
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
