"""The `countersign` program: Django's commands, with the database made ready around them."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from itertools import pairwise

import django
from django.core.management import execute_from_command_line, get_commands
from django.db import DatabaseError, InterfaceError, OperationalError

from config.operations import database, process
from countersign.errors import CannotStart, Refused

HELP = {"help", "--help", "-h"}
SERVERS = {"web", "worker", "scheduler"}
# `up` checks its port, and `restore` its archive, before they start the database.
WITHOUT_DATABASE = {"up", "restore", "check", "demo_serve", "compilemessages", "makemessages"}
WITHOUT_MIGRATING = {"dbshell", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    process.space_out_rounds()
    arguments = sys.argv[1:] or ["help"]
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    with clean_exit():
        if arguments[0] in ("version", "--version"):
            print(version("countersign"))
        elif _asks_for_help(arguments) or _verifies_an_export(arguments):
            _run_without_an_instance(arguments)
        else:
            _run(arguments)


def _asks_for_help(arguments: list[str]) -> bool:
    return arguments[0] in HELP or bool({"--help", "-h"} & set(arguments))


def _verifies_an_export(arguments: list[str]) -> bool:
    return arguments[:2] == ["audit", "verify"] and any(
        not word.startswith("-") and before not in ("--checkpoint", "--key")
        for before, word in pairwise(arguments[1:])
    )


def _run_without_an_instance(arguments: list[str]) -> None:
    # Loading the settings creates keys, and these commands should leave nothing behind.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COUNTERSIGN_DATA_DIR"] = scratch
        django.setup()
        execute_from_command_line(["countersign", *arguments])


def _run(arguments: list[str]) -> None:
    django.setup()
    name = arguments[0]
    if name in WITHOUT_DATABASE or name not in get_commands():
        execute_from_command_line(["countersign", *arguments])
        return
    with database.available():
        if name not in WITHOUT_MIGRATING:
            database.migrate_if_needed()
        if name in SERVERS:
            _prepare_to_serve(name)
        with database.migration_lock() if name == "migrate" else nullcontext():
            execute_from_command_line(["countersign", *arguments])


def _prepare_to_serve(name: str) -> None:
    """What `up` does once, for a process that runs without it. Models load only after setup."""
    from config.operations import keyring
    from config.operations.backups.guards import guard_if_put_back
    from skills.catalog.environment import apply_default_model

    keyring.check()
    guard_if_put_back()
    if name == "web":
        apply_default_model()


@contextmanager
def clean_exit() -> Iterator[None]:
    """End with one line for a failure that the operator can mend, and none for a signal."""
    # Unwind on SIGTERM too, so that the private cluster's last user still stops it.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (CannotStart, Refused, OSError, DatabaseError, InterfaceError) as error:
        if "--traceback" in sys.argv:
            raise
        sys.exit(_describe(error))
    finally:
        process.remove_handlers()


def _describe(error: Exception) -> str:
    cause = str(error).partition("\n")[0]
    if isinstance(error, OperationalError | InterfaceError):
        source = " at DATABASE_URL" if os.environ.get("DATABASE_URL") else ""
        return f"Cannot use the database{source}: {cause}"
    if isinstance(error, DatabaseError):
        return f"The database refused: {cause}"
    return str(error)
