"""Web, two workers, a scheduler and a private PostgreSQL, each restarted whenever it dies."""

import json
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psycopg
from psycopg.rows import namedtuple_row

from config.operations import postgres
from countersign import instance
from countersign.errors import CannotStart
from tests.faults.soak.credits import caps_for
from tests.faults.soak.plan import DATABASE, PROCESSES
from tests.support.instance import COUNTERSIGN, Instance, wait_for

LEASE_SECONDS = 2
TIMEOUT_SECONDS = 2  # of the connection to the backend
FROZEN_SECONDS = 2 * LEASE_SECONDS


class Rig(Instance):
    def __init__(self, directory, port=None):
        super().__init__(directory, migrated=True, port=port)
        self.env |= {
            # Or each process would look after the cluster itself, and mend it while starting.
            "DATABASE_URL": instance.private_url(self.data_dir),
            "COUNTERSIGN_LEASE_SECONDS": str(LEASE_SECONDS),
            "COUNTERSIGN_LOG_FORMAT": "json",
            "COUNTERSIGN_LOG_LEVEL": "warning",
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or every restart compiles the product
        self.kills, self.freezes = Counter(), Counter()
        self.crashes = []  # exits that nobody asked for
        self._processes, self._thaw_at = {}, {}
        self._lock = threading.Lock()

    def furnish(self, shop, model):
        """Returns everybody's keys."""
        caps = caps_for(shop.ledger.credits.values())
        job = f"furnish({shop.url!r}, {model.url!r}, {TIMEOUT_SECONDS}, {caps})"
        script = f"from tests.faults.soak.furnishing import furnish; {job}"
        return json.loads(self.run("shell", "--no-imports", "--command", script).stdout)

    @contextmanager
    def serving(self):
        with ExitStack() as stack:
            stack.callback(self._kill_processes)
            stack.enter_context(repeating(self._revive_database))
            stack.enter_context(repeating(self._revive_processes))
            self.await_serving(PROCESSES)
            yield

    def await_serving(self, names):
        """A process that is still loading holds no work, so killing it would prove little."""

        def are_serving():
            with suppress(psycopg.OperationalError):
                beating = self.query(
                    """SELECT usename FROM pg_stat_activity WHERE application_name ~ '^countersign '
                       AND datname = current_database()"""
                )
                return set(names) <= {DATABASE, *(it.usename for it in beating)} - {*self._thaw_at}

        wait_for(are_serving, " and ".join(names))

    def kill_now(self, victims):
        self.kills.update(victims)
        with self._lock:
            processes = [self._processes[it] for it in victims if it != DATABASE]
            for process in processes:
                process.kill()
            if DATABASE in victims:
                self.kill_database()
            for process in processes:
                process.wait()

    def freeze(self, victims):
        self.freezes.update(victims)
        with self._lock:
            for name in victims:
                self._processes[name].send_signal(signal.SIGSTOP)
                self._thaw_at[name] = time.monotonic() + FROZEN_SECONDS

    def query(self, statement, *parameters):
        with psycopg.connect(self.database_url, row_factory=namedtuple_row) as database:
            cursor = database.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def create_roles(self):
        """A role for each process, by which the database shows which of them are up."""
        self.query(";".join(f'CREATE ROLE "{it}" LOGIN SUPERUSER' for it in PROCESSES))

    def lines(self, name):
        return (self.directory / f"{name}.log").read_text().splitlines()

    def logs(self):
        database = (self.data_dir / "postgres.log").read_text().splitlines()
        return {name: self.lines(name) for name in PROCESSES} | {DATABASE: database}

    def _revive_database(self):
        with suppress(CannotStart):  # it was killed again while starting
            postgres.ensure_started(self.data_dir)

    def _revive_processes(self):
        with self._lock:
            for name in PROCESSES:
                process = self._processes.get(name)
                if not process or process.poll() is not None:
                    self._note_exit(name, process)
                    self._processes[name] = self._start(name)
                elif self._thaw_at.get(name, float("inf")) < time.monotonic():
                    del self._thaw_at[name]
                    process.send_signal(signal.SIGCONT)

    def _note_exit(self, name, process):
        if process and process.returncode != -signal.SIGKILL:
            last_words = "".join(self.lines(name)[-1:])
            # No process starts without its database.
            if not last_words.startswith("Cannot use the database"):
                self.crashes.append(f"{name} exited with {process.returncode}: {last_words}")

    def _start(self, name):
        command = [name.partition("-")[0], *(self.options if name == "web" else [])]
        url = self.database_url.replace("//countersign@", f"//{name}@")
        with (self.directory / f"{name}.log").open("a") as log:
            return subprocess.Popen(
                [COUNTERSIGN, *command],
                cwd=self.directory,
                env=self.env | {"DATABASE_URL": url},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # as a service is, so Ctrl-C reaches only the soak
            )

    def _kill_processes(self):
        for process in self._processes.values():
            process.kill()
            process.wait()


@contextmanager
def repeating(job, every=0.2):
    """Repeat a job on a thread. If it raises, so does the end of the block."""
    stopped = threading.Event()

    def repeat():
        job()
        while not stopped.wait(every):
            job()

    with ThreadPoolExecutor(1) as thread:
        repeats = thread.submit(repeat)
        try:
            yield
        finally:
            stopped.set()
            repeats.result()
