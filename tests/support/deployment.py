"""Web, two workers and a scheduler, as on four machines: each has a data directory of its own."""

import json
import os
import secrets
import shutil
import subprocess
import time
from base64 import b64encode
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
import redis
from django.conf import settings

from config.operations import launcher
from countersign import instance
from tests.support.instance import COUNTERSIGN, Instance, wait_for

PROCESSES = {"web": "web", "worker-1": "worker", "worker-2": "worker", "scheduler": "scheduler"}


@contextmanager
def new_database():
    """The URL of an empty database whose owner, like a hosted one's, is no superuser."""
    own, name = instance.private_url(settings.DATA_DIR), f"db_{secrets.token_hex(4)}"
    with psycopg.connect(own, autocommit=True) as server:
        server.execute(f"CREATE ROLE {name} LOGIN")
        server.execute(f"CREATE DATABASE {name} OWNER {name}")
    try:
        yield own.replace("countersign@", f"{name}@").removesuffix("countersign") + name
    finally:
        # Not DROP DATABASE, which waits for every session of the cluster. The resting worker's
        # cannot answer once unread notices have filled its socket.
        with psycopg.connect(own, autocommit=True) as server:
            server.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
            )


@contextmanager
def running(command, log, **options):
    with log.open("a") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def redis_server(directory):
    if not shutil.which("redis-server"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Redis is not installed.")
    port = launcher.check(launcher.LOOPBACK, 0)
    options = ["--bind", launcher.LOOPBACK, "--port", str(port), "--save", ""]
    with running(["redis-server", *options], directory / "redis.log", cwd=directory):
        wait_for(lambda: launcher.is_listening(port), "Redis")
        yield f"redis://{launcher.LOOPBACK}:{port}/0"


class Deployment(Instance):
    """Its commands run as on a fifth machine."""

    METRICS_KEY = "a-key-for-prometheus-and-nobody-else"

    def start(self):
        self.key_file = self.directory / "encryption.key"
        self.key_file.write_text(secrets.token_urlsafe(32) + "\n")
        (self.directory / "witness").mkdir()
        with ExitStack() as stack:
            self.env |= {
                "CELERY_BROKER_URL": stack.enter_context(redis_server(self.directory)),
                "DATABASE_URL": stack.enter_context(new_database()),
                "COUNTERSIGN_AUDIT_KEY": b64encode(secrets.token_bytes(32)).decode(),
                "COUNTERSIGN_DJANGO_KEY": secrets.token_urlsafe(48),
                "COUNTERSIGN_ENCRYPTION_KEY_FILE": str(self.key_file),
                "COUNTERSIGN_LOG_FORMAT": "json",
                "COUNTERSIGN_LOG_LEVEL": "debug",
                "COUNTERSIGN_METRICS_KEY": self.METRICS_KEY,
                "COUNTERSIGN_STORAGE": str(self.directory / "files"),
                "COUNTERSIGN_URL": "https://countersign.example",
                "COUNTERSIGN_WITNESS_DIR": str(self.directory / "witness"),
            }
            # All at once, on a database with no tables.
            self.processes = [stack.enter_context(self._process(name)) for name in PROCESSES]
            wait_for(self._is_ready, "every process")
            self._stack = stack.pop_all()
        return self

    def stop(self):
        self._stack.close()

    def _process(self, name):
        command = [COUNTERSIGN, PROCESSES[name], *(self.options if name == "web" else [])]
        env = self.env | {"COUNTERSIGN_DATA_DIR": str(self.directory / name)}
        return running(command, self.directory / f"{name}.log", env=env)

    def _is_ready(self):
        assert all(it.poll() is None for it in self.processes), self.log
        if not launcher.is_listening(self.port):
            return False
        time.sleep(0.2)  # scraping without a pause would slow the others' start
        figures = self.metrics()
        alive = [figures[f'processes{{role="{it}"}}'] for it in ("worker", "scheduler")]
        return alive == [2, 1]

    def metrics(self):
        headers = {"Authorization": f"Bearer {self.METRICS_KEY}"}
        lines = self.request("GET", "/metrics", headers=headers).data.decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name.removeprefix("countersign_"): float(value) for name, _, value in samples}

    def lines(self, name):
        return list(map(json.loads, (self.directory / f"{name}.log").read_text().splitlines()))

    @property
    def log(self):
        return "".join((self.directory / f"{name}.log").read_text() for name in PROCESSES)

    def redis(self):
        return redis.from_url(self.env["CELERY_BROKER_URL"])
