"""The `countersign` program: Django's commands, with the database made ready around them."""

import atexit
import gc
import os
import sys
import tempfile
from contextlib import nullcontext
from importlib.metadata import version
from itertools import pairwise

import django
import django_stubs_ext
from django.core.management import (
    CommandError,
    execute_from_command_line,
    get_commands,
    load_command_class,
)

from config.operations import database, process

HELP = {"help", "--help", "-h"}
PACKAGES = {"accounts", "config", "skills"}  # that have commands
SERVERS = {"web", "worker", "scheduler", "chat"}
# `restore` checks its archive before it starts the database.
WITHOUT_DATABASE = {"restore", "check", "demo_serve", "compilemessages", "makemessages"}
WITHOUT_MIGRATING = {"dbshell", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    process.space_out_rounds()
    atexit.register(gc.freeze)  # or Python spends half a second freeing memory as it exits
    arguments = sys.argv[1:] or ["help"]
    with process.clean_exit():
        if arguments[0] == "bridge":
            _run_without_settings(arguments)
            return
        if arguments[:2] == ["audit", "follow"]:
            _follow_without_settings(arguments[2:])
            return
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
        if arguments[0] in ("version", "--version"):
            print(version("countersign"))
        elif _asks_for_help(arguments) or _verifies_an_export(arguments):
            _run_without_an_instance(arguments)
        elif arguments[0] == "up":
            # It sets Django up itself, once it knows the address that the settings must name.
            load_command_class("config", "up").run_from_argv(["countersign", *arguments])
        else:
            _run(arguments)


def _asks_for_help(arguments: list[str]) -> bool:
    return arguments[0] in HELP or bool({"--help", "-h"} & set(arguments))


def _verifies_an_export(arguments: list[str]) -> bool:
    return arguments[:2] == ["audit", "verify"] and any(
        not word.startswith("-") and before not in ("--checkpoint", "--key")
        for before, word in pairwise(arguments[1:])
    )


def _run_without_settings(arguments: list[str]) -> None:
    """Django's own way to run a command would load them, and so create keys."""
    django_stubs_ext.monkeypatch()  # as the settings do
    command = load_command_class("config", arguments[0])
    parser = command.create_parser("countersign", arguments[0])
    try:
        command.handle(**vars(parser.parse_args(arguments[1:])))
    except CommandError as error:
        sys.exit(str(error))


def _follow_without_settings(arguments: list[str]) -> None:
    django_stubs_ext.monkeypatch()
    from config.operations import follower

    follower.main(arguments)


def _run_without_an_instance(arguments: list[str]) -> None:
    # Loading the settings creates keys, and these commands should leave nothing behind.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COUNTERSIGN_DATA_DIR"] = scratch
        _set_up_django()
        if HELP.issuperset(arguments):
            _list_commands()
        else:
            execute_from_command_line(["countersign", *arguments])


def _list_commands() -> None:
    """Django's own list would bury these among its libraries' commands, such as `flush`."""
    own = {name: app for name, app in get_commands().items() if app.split(".")[0] in PACKAGES}
    del own["createsuperuser"]  # it only points to adduser
    print("usage: countersign COMMAND [--help]\n")
    for name, app in sorted(own.items()):
        print(f"  {name:<19}{load_command_class(app, name).help.partition('. ')[0].rstrip('.')}")


def _set_up_django() -> None:
    """What it loads lasts as long as the process, so looking for garbage there wastes time."""
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()


def _run(arguments: list[str]) -> None:
    _set_up_django()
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
