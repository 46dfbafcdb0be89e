"""A real `countersign up`, on its own data directory and port."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import urllib3

from config.operations import launcher, postgres
from countersign import instance
from tests.support import clusters

COUNTERSIGN = Path(sys.executable).with_name("countersign")
# A developer's own settings must not lead a test to a real database or model.
NOT_INHERITED = ("CELERY_", "COUNTERSIGN_", "DATABASE_URL", "DJANGO_", "OPENAI_", "OTEL_")
PATIENCE_SECONDS = 120
# For an instance that makes many accounts. The tutorial's test signs in with the real hasher.
QUICK_PASSWORDS = {"DJANGO_SETTINGS_MODULE": "tests.support.quick_settings"}


def wait_for(condition, what="the condition"):
    """Return the condition's first true value."""
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(pause := min(2 * pause, 0.05))
    return value


class Instance:
    """Use as `with Instance(tmp_path, demo=True) as site`, or call `start` and `stop`.

    Unless the test is about a first start, `migrated=True` saves several seconds.
    """

    def __init__(self, directory, *, demo=False, migrated=False, env=None, options=(), port=None):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.directory / "data"
        self.port = launcher.check(launcher.LOOPBACK, port or 0)
        self.url = f"http://{launcher.LOOPBACK}:{self.port}"
        self.options = [f"--port={self.port}", *options, *(["--demo"] if demo else [])]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self.env = {**inherited, "COUNTERSIGN_DATA_DIR": str(self.data_dir), **(env or {})}
        self.process = None
        if migrated:
            clusters.copy_migrated(self.data_dir, inherited)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        """Start, or start again on the same port, and wait until `up` says that it is ready."""
        with (
            (self.directory / "up.out").open("w") as output,
            (self.directory / "up.log").open("a") as log,
        ):
            self.process = subprocess.Popen(
                [COUNTERSIGN, "up", *self.options],
                cwd=self.directory,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_for(self._is_ready, "`up` to be ready")
        except BaseException:
            self.kill()
            raise
        return self

    def _is_ready(self):
        assert self.process.poll() is None, f"`up` failed:\n{self.log}"
        return "Ctrl-C" in self.output

    def stop(self):
        """Stop as an operator would, leave nothing running, and return the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.kill()

    def kill(self):
        """`kill -9` everything, the private PostgreSQL included."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.kill_database()

    def kill_database(self):
        postmaster, processes = self.database_pid(), _processes()
        # After a crash the id on file is stale, and may be somebody else's by now.
        if postmaster in processes and processes[postmaster][2].endswith("/postgres"):
            backends = [pid for pid, (parent, *_) in processes.items() if parent == postmaster]
            for pid in [postmaster, *backends]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def database_pid(self):
        with suppress(FileNotFoundError, IndexError):
            return int((self.data_dir / "postgres" / "postmaster.pid").read_text().split()[0])

    def children(self):
        """Map each living child's command, such as `web` or `worker`, to its process id."""
        return {
            match[1]: pid
            for pid, (_, group, command) in _processes().items()
            if group == self.process.pid and (match := re.match(r"countersign (\w+)", command))
        }

    def run(self, *arguments, check=True, env=None):
        """Run a `countersign` command on this instance, and return the finished process."""
        result = subprocess.run(
            [COUNTERSIGN, *map(str, arguments)],
            cwd=self.directory,
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert result.returncode == 0 or not check, result.stderr
        return result

    def request(self, method, path, **options):
        return urllib3.request(method, self.url + path, retries=False, timeout=60, **options)

    def is_healthy(self):
        with suppress(urllib3.exceptions.HTTPError):
            return self.request("GET", "/healthz").status == 200

    @property
    def output(self):
        return (self.directory / "up.out").read_text()

    @property
    def log(self):
        return (self.directory / "up.log").read_text()

    @property
    def sign_ins(self):
        """Map each username that the latest start printed to its password."""
        return dict(re.findall(r"^  ([a-z][\w-]*) +([\w-]{12,})", self.output, re.MULTILINE))

    @property
    def database_url(self):
        return self.env.get("DATABASE_URL") or instance.private_url(self.data_dir)

    @contextmanager
    def database(self):
        """Yield a connection to the private cluster, whether or not `up` is running."""
        with (
            postgres.running(self.data_dir),
            psycopg.connect(self.database_url, autocommit=True) as connection,
        ):
            yield connection


def _processes():
    """Map the id of each living process to its parent, its group and its command line."""
    listing = subprocess.check_output(
        ["ps", "-A", "-ww", "-o", "pid=,ppid=,pgid=,stat=,args="], text=True, errors="replace"
    )
    rows = (line.split(maxsplit=4) for line in listing.splitlines())
    return {
        int(pid): (int(parent), int(group), "".join(command))
        for pid, parent, group, state, *command in rows
        if not state.startswith("Z")
    }
