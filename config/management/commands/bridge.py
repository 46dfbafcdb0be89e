"""`countersign bridge`: a stdio MCP server, served to a connection. It needs no instance."""

import asyncio
import os
import re
import secrets
import socket
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from config.operations import stdio_bridge
from config.operations.stdio_server import StdioServer

LOOPBACK = "127.0.0.1"
TOKEN = "COUNTERSIGN_BRIDGE_TOKEN"


class Command(BaseCommand):
    help = f"Serves a stdio MCP server on loopback, behind the token in {TOKEN} or a new one."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, required=True)
        parser.add_argument(
            "--timeout",
            type=float,
            default=60,
            metavar="SECONDS",
            help="How long the server may take to start, or to answer a ping. 60 by default.",
        )
        parser.add_argument("command", nargs="+", metavar="COMMAND", help="Put -- before it.")

    def handle(
        self, *args: Any, port: int, timeout: float, command: list[str], **options: Any
    ) -> None:
        given = os.environ.get(TOKEN)
        if given is not None and not re.fullmatch(r"[!-~]{16,}", given):
            raise CommandError(f"{TOKEN} must have at least 16 ASCII characters, and no spaces.")
        if not timeout > 0:
            raise CommandError("--timeout must be more than 0.")
        token, listener = given or secrets.token_urlsafe(32), _listen(port)
        notice = f"Serving {command[0]} at http://{LOOPBACK}:{listener.getsockname()[1]}/mcp"
        if not given:
            notice = (
                f"Token: {token}\nIt lasts until this stops. To keep one, set {TOKEN}.\n{notice}"
            )
        # The token may also be in the variable that the connection's `secret_env` names.
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("COUNTERSIGN_") and token not in value
        }
        server = StdioServer(command, env, timeout)
        with listener:
            asyncio.run(stdio_bridge.serve(server, listener, token, notice))


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise CommandError(f"Port {port} is not between 0 and 65535.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise CommandError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}."
        ) from None
