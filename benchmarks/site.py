"""A whole Countersign on a throwaway data directory, used as a program would use it."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import psycopg
import urllib3

from benchmarks.measuring import PROGRAM
from benchmarks.processes import answers, started, wait_until
from config.operations import launcher
from countersign import instance

NOT_INHERITED = ("CELERY_", "COUNTERSIGN_", "DATABASE_URL", "OPENAI_")
CLIENTS = 4


class Site:
    def __init__(self, folder: Path, settings: dict[str, str]) -> None:
        self.folder, self.port = folder, launcher.check(launcher.LOOPBACK, 0)
        self.url = f"http://{launcher.LOOPBACK}:{self.port}"
        self.env = {key: it for key, it in os.environ.items() if not key.startswith(NOT_INHERITED)}
        self.env |= {"COUNTERSIGN_DATA_DIR": str(folder), **settings}
        self.database_url = instance.private_url(folder)
        self.pids: list[int] = []  # `up` and PostgreSQL, and so all else
        self.keys: dict[str, str] = {}
        self._pool = urllib3.PoolManager(maxsize=CLIENTS, retries=False)
        self._orders = count(1)
        self._watcher: psycopg.Connection[Any] | None = None

    @contextmanager
    def up(self) -> Iterator[None]:
        with started(PROGRAM, "up", f"--port={self.port}", env=self.env, cwd=self.folder) as pid:
            wait_until(lambda: answers(f"{self.url}/healthz"))
            self.pids = [pid, self.database_pid()]
            try:
                yield
            finally:
                if self._watcher:
                    self._watcher.close()
                self._watcher = None

    def database_pid(self) -> int:
        return int((instance.cluster_dir(self.folder) / "postmaster.pid").read_text().split()[0])

    def run(self, *arguments: str | Path) -> str:
        return subprocess.check_output([PROGRAM, *arguments], env=self.env, text=True).strip()

    def furnish(self, standins: str, *, model_ms: int = 0) -> None:
        library = Path(__file__).with_name("library.yaml").read_text()
        filled = library.replace("STANDINS", standins).replace("DELAY", str(model_ms))
        (self.folder / "library.yaml").write_text(filled)
        with ThreadPoolExecutor() as commands:
            people = commands.map(self.add_person, ("requester", "reviewer"))
            self.run("apply", self.folder / "library.yaml", "--publish")
            self.keys["agent"] = self.run("token", "--agent=support")
            list(people)

    def add_person(self, role: str) -> None:
        self.run("adduser", role, f"--role={role}")
        self.keys[role] = self.run("token", f"--user={role}")

    def request(self, who: str, route: str, body: object = None) -> urllib3.BaseHTTPResponse:
        return self._pool.request(
            "POST" if body else "GET",
            f"{self.url}/api/v1/{route}",
            json=body,
            headers={"Authorization": f"Bearer {self.keys[who]}"},
        )

    def ask(self, who: str, route: str, body: object = None) -> Any:
        reply = self.request(who, route, body)
        assert reply.status < 300, reply.data
        return reply.json()

    def new_order(self) -> str:
        return f"A-{next(self._orders)}"

    def start_runs(self, number: int) -> None:
        asked = [{"agent": "support", "input": f"Refund {self.new_order()}"} for _ in range(number)]
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(lambda body: self.ask("requester", "runs", body), asked))

    def approve(self, approval: dict[str, Any]) -> None:
        vote = {"decision": "approve", "digest": approval["digest"]}
        self.ask("reviewer", f"approvals/{approval['id']}/decisions", vote)

    def approve_all(self) -> None:
        while waiting := self.ask("reviewer", "approvals?state=pending&limit=100")["results"]:
            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(self.approve, waiting))

    def await_none(self, rows: str) -> None:
        """Asks the database, since polling over REST would be counted as work."""
        database = self._watcher or psycopg.connect(self.database_url, autocommit=True)
        self._watcher = database  # and so would PostgreSQL's start of a session for each wait
        wait_until(lambda: not database.execute(f"SELECT FROM {rows} LIMIT 1").rowcount)

    def await_runs(self) -> None:
        self.await_none("runs_run WHERE state IN ('queued', 'running')")

    def carry_runs_through(self, number: int) -> None:
        self.start_runs(number)
        self.await_runs()
        self.approve_all()
        self.await_none("runs_run WHERE state <> 'succeeded'")

    def await_the_log(self) -> None:
        """Sealing and indexing are part of the cost, and so is the ledger."""
        self.await_none("audit_unsealed")
        self.await_none("audit_pending")
        self.await_none("ledger_stale")


@contextmanager
def new_site(**settings: str) -> Iterator[Site]:
    # Unwind on SIGTERM too, which stops the instance and removes its data.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="countersign-bench-") as folder:
        yield Site(Path(folder), settings)
