"""Keeps an instance's processes running, and stops them together."""

import logging
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from config.operations import file_locks
from countersign.errors import CannotStart

logger = logging.getLogger(__name__)

# Under the ten seconds that container runtimes allow. The sweep recovers what is cut short.
GRACE_SECONDS = 7


class Supervisor:
    def __init__(self, environment: Mapping[str, str], children_lock: file_locks.FileLock) -> None:
        self.environment = environment
        self.children_lock = children_lock
        self.children: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    def start(self, *command: str) -> None:
        self.children[command] = subprocess.Popen(
            [sys.executable, "-m", "config.child", *command],
            # `-m` imports from here first, and the operator's directory may have its own `config`.
            cwd=settings.BASE_DIR,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[self.children_lock.descriptor],
        )

    def require_all_alive(self) -> None:
        for command, child in self.children.items():
            if child.poll() is not None:
                raise CannotStart(f"`{command[0]}` exited with {child.returncode} while starting.")

    def restart_the_dead(self) -> None:
        for command, child in list(self.children.items()):
            if child.poll() is not None:
                logger.warning("`%s` exited with %s. Restarting it.", command[0], child.returncode)
                self.start(*command)

    def close(self) -> None:
        for child in self.children.values():
            child.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self.children.values():
            try:
                child.wait(deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


@contextmanager
def sole_launcher(data_dir: Path) -> Iterator[file_locks.FileLock]:
    """Refuse to be a second launcher. Yield the lock that this one's children must inherit."""
    with (
        file_locks.opened(data_dir / "up.lock") as launcher,
        file_locks.opened(data_dir / "up-children.lock") as children,
    ):
        if not launcher.try_to_take():
            raise CannotStart(f"Countersign is already running on the data directory {data_dir}.")
        # A killed launcher's children take a moment to end and give up their ports.
        children.take()
        yield children
