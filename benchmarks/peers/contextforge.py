"""IBM ContextForge with the order look-up as a REST tool: as it comes, or on PostgreSQL."""

import os
import secrets
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import urllib3

from benchmarks.peers import python_of
from benchmarks.processes import answers, started, wait_until
from benchmarks.site import CLIENTS, new_site
from config.operations import launcher, postgres
from countersign import instance

Gateway = tuple[list[int], Callable[[int], None]]  # its processes, and how to make one read


@contextmanager
def gateway_on_postgresql(standins: str) -> Iterator[Gateway]:
    """On a cluster of its own, set up as Countersign's is."""
    with new_site() as host, postgres.running(host.folder):
        url = (
            f"postgresql+psycopg://countersign@/countersign?host={instance.socket_dir(host.folder)}"
        )
        with gateway(standins, DATABASE_URL=url) as (pids, read):
            yield [*pids, host.database_pid()], read


@contextmanager
def gateway(standins: str, **settings: str) -> Iterator[Gateway]:
    python, port = python_of("gateway"), launcher.check(launcher.LOOPBACK, 0)
    url, pool = f"http://{launcher.LOOPBACK}:{port}", urllib3.PoolManager(maxsize=CLIENTS)
    env = {
        "PATH": os.defpath,
        "JWT_SECRET_KEY": secrets.token_urlsafe(48),
        "AUTH_ENCRYPTION_SECRET": secrets.token_urlsafe(48),
        "SSRF_ALLOW_LOCALHOST": "true",
        "RATE_LIMITING_ENABLED": "false",
        **settings,
    }
    serve = "-m", "uvicorn", "mcpgateway.main:app", f"--port={port}", "--no-access-log"
    sign = "-m", "mcpgateway.utils.create_jwt_token", "--username=admin@example.com", "--admin"
    with (
        tempfile.TemporaryDirectory() as folder,
        started(python, *serve, env=env, cwd=Path(folder)) as pid,
    ):
        token = subprocess.run([python, *sign], env=env, cwd=folder, capture_output=True, text=True)
        headers = {"Authorization": f"Bearer {token.stdout.split()[-1]}"}

        def post(route: str, body: object) -> Any:
            reply = pool.request("POST", url + route, json=body, headers=headers)
            assert reply.status == 200, reply.data
            return reply.json()

        def read(number: int) -> None:
            params = {"name": name, "arguments": {"order_id": f"A-{number}"}}
            call = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            assert "paid" in str(answer := post("/rpc", call)), answer

        wait_until(lambda: answers(f"{url}/health"))
        tool = {
            "name": "get_order",
            "url": f"{standins}/orders/{{order_id}}",
            "integration_type": "REST",
            "request_type": "GET",
            "input_schema": {"type": "object", "properties": {"order_id": {"type": "string"}}},
        }
        name = post("/tools", {"tool": tool})["name"]
        yield [pid], read
