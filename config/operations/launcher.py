"""Starts a whole instance in the right order, and keeps it running until it is told to stop."""

import errno
import io
import logging
import os
import socket
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import django
import urllib3
from django.conf import settings
from django.core.management import call_command
from kombu.exceptions import OperationalError

from config.celery import app
from config.environment import as_in_url
from config.operations import chat, database, postgres
from config.operations.supervisor import Supervisor, sole_launcher
from countersign import instance, traces
from countersign.errors import CannotStart

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 120
# Addresses that mean "every interface", and how to reach each from this machine.
WILDCARDS = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}
# Loaded while the database is made ready, and shared by the processes that start then.
PRELOADED = ("config.urls", "config.server", "config.operations.worker")

LOOPBACK = "127.0.0.1"


def run(host: str, port: int, *, demo: bool, announce: Callable[[str], None]) -> NoReturn:
    """Call it before Django is set up. So this module imports models only inside its functions."""
    with sole_launcher(instance.data_dir()) as children_lock:
        port = check(host, port)
        traces.is_wanted()  # to refuse a wrong setting once, and load the SDK before forking
        address = f"http://{as_in_url(WILDCARDS.get(host, host))}:{port}"
        is_public = bool(os.environ.get("COUNTERSIGN_URL"))
        os.environ["COUNTERSIGN_URL"] = os.environ.get("COUNTERSIGN_URL") or address
        os.environ["COUNTERSIGN_HOSTS"] = _host_names(host)
        django.setup()
        with database.available(), closing(Supervisor(children_lock)) as supervisor:
            # The shop needs no tables, so it can load while they are made.
            shop_port = _start_demo_shop(supervisor, web_port=port) if demo else None
            supervisor.call(_prepare, meanwhile=_preload)
            supervisor.start("web", f"--host={host}", f"--port={port}")
            chat.forget_wanted()
            supervisor.start("scheduler")
            demo_sign_ins = _set_up_demo(supervisor, shop_port) if shop_port else ""
            # Last, because /healthz waits for a worker and so also for everything above.
            supervisor.start("worker")
            _wait_until(lambda: _is_healthy(address), supervisor, f"{address}/healthz")
            sign_ins = demo_sign_ins if demo else supervisor.call(_first_administrator)
            announce(_greeting(address, sign_ins, is_public=is_public))
            _keep_running(supervisor)


def _prepare() -> str:
    from config.operations import keyring
    from config.operations.backups.guards import guard_if_put_back
    from skills.catalog.environment import apply_default_model

    database.migrate()
    keyring.check()
    guard_if_put_back()
    _check_broker()
    apply_default_model()
    return ""


def _preload() -> None:
    for module in PRELOADED:
        import_module(module)


def _host_names(host: str) -> str:
    listed = os.environ.get("COUNTERSIGN_HOSTS", "")
    if host in WILDCARDS:
        return listed or "*"
    return f"{listed},{as_in_url(host)}"


def _check_broker() -> None:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except (OperationalError, ImportError, KeyError, ValueError) as error:
        raise CannotStart(f"Cannot use the broker (see CELERY_BROKER_URL): {error}") from error


def _start_demo_shop(supervisor: Supervisor, web_port: int) -> int:
    # A waiting approval is bound to the shop's address, so that should outlast a restart.
    port = remembered(settings.DATA_DIR / "demo-port", other_than=web_port)
    supervisor.start("demo_serve", f"--port={port}")
    return port


def _set_up_demo(supervisor: Supervisor, port: int) -> str:
    """Return the sign-ins."""
    _wait_until(lambda: is_listening(port), supervisor, "The demo shop")
    return supervisor.call(partial(_furnish_demo, port))


def _furnish_demo(port: int) -> str:
    sign_ins = io.StringIO()
    call_command("demo_setup", f"--url=http://{LOOPBACK}:{port}", stdout=sign_ins)
    return sign_ins.getvalue()


def _first_administrator() -> str:
    """Call this only when about to print, since the password cannot be shown again."""
    from accounts.people import ensure_administrator

    created = ensure_administrator()
    if created is None:
        return ""
    username, password = created
    return f"Sign in as the administrator. This password is shown once.\n  {username}  {password}"


def _greeting(address: str, sign_ins: str, *, is_public: bool) -> str:
    ready = f"Countersign is ready at {address}"
    if is_public:
        ready += f" (public address: {settings.PUBLIC_URL})"
    return "\n\n".join(filter(None, [ready, sign_ins.strip("\n"), "Press Ctrl-C to stop."]))


def _is_healthy(address: str) -> bool:
    try:
        with urllib3.PoolManager(retries=False, timeout=10) as pool:
            return pool.request("GET", f"{address}/healthz").status == 200
    except urllib3.exceptions.HTTPError:
        return False


def _wait_until(ready: Callable[[], bool], supervisor: Supervisor, what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not ready():
        supervisor.require_all_alive()
        if time.monotonic() > deadline:
            raise CannotStart(f"{what} was not ready after {PATIENCE_SECONDS} seconds.")
        time.sleep(0.05)


def _keep_running(supervisor: Supervisor) -> NoReturn:
    while True:
        time.sleep(1)
        try:
            if instance.has_private_cluster() and not postgres.is_alive(settings.DATA_DIR):
                postgres.ensure_started(settings.DATA_DIR)
            supervisor.restart_the_dead()
            for command in set(map(chat.command_for, chat.wanted())) - supervisor.children.keys():
                supervisor.start(*command)
        except (CannotStart, OSError) as error:
            # A full disk, say, may pass, and giving up would end the processes that still work.
            logger.error("%s", error)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default=LOOPBACK, help="Address to listen on (%(default)s).")
    parser.add_argument("--port", default=8000, type=int, help="Port to listen on (%(default)s).")


def check(host: str, port: int) -> int:
    """Return the port if it can be listened on. For 0, return any free one."""
    if not 0 <= port <= 65535:
        raise CannotStart(f"Port {port} is not between 0 and 65535.")
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                message = f"Port {port} is already in use on {host}. Choose another with --port."
                raise CannotStart(message) from error
            raise CannotStart(f"Cannot listen on {host} port {port}: {error.strerror}.") from error
        return int(probe.getsockname()[1])


def remembered(memo: Path, *, other_than: int) -> int:
    """Return the loopback port noted in this file, or note a new one if that is taken."""
    port = other_than
    with suppress(FileNotFoundError, ValueError, CannotStart):
        port = check(LOOPBACK, int(memo.read_text()))
    while port == other_than:
        port = check(LOOPBACK, 0)
    memo.write_text(f"{port}\n")
    return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
