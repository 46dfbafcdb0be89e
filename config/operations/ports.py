"""Checks and chooses the ports that an instance listens on."""

import errno
import socket
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

from countersign.errors import CannotStart

LOOPBACK = "127.0.0.1"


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
