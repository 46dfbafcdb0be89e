"""Keeps an instance's processes running, and stops them together.

Each is a fork of the launcher, so the code is loaded once and its memory is shared. The launcher
must therefore start no thread and open no database session: `Supervisor.call` does such work.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path

from django.core.management import call_command
from setproctitle import setproctitle

from config.operations import database, file_locks, process
from countersign.errors import CannotStart

logger = logging.getLogger(__name__)

# Under the ten seconds that container runtimes allow. The sweep recovers what is cut short.
GRACE_SECONDS = 7
AFRESH = 75  # the exit status of a child that asks to be replaced


class Supervisor:
    def __init__(self, children_lock: file_locks.FileLock | None = None) -> None:
        self.children: dict[tuple[str, ...], BaseProcess] = {}
        self._children_lock = children_lock
        # Nothing is written to this pipe. A child's read of it returns when the launcher dies.
        self._lifeline, self._launchers_end = os.pipe()

    def start(self, *command: str) -> None:
        self.children[command] = self._fork(command[0], partial(call_command, *command))

    def call(self, job: Callable[[], str], *, meanwhile: Callable[[], None] = lambda: None) -> str:
        """Do a job in a passing child, and return its text. If it fails, it says why, and exits."""
        receiver, sender = multiprocessing.Pipe(duplex=False)
        with receiver:
            with sender:
                child = self._fork("setup", lambda: sender.send(job()))
                self.children["setup",] = child
            meanwhile()
            try:
                text: str = receiver.recv()
            except EOFError:
                child.join()
                sys.exit(child.exitcode if child.exitcode == 1 else _died_starting(child))
        child.join()
        del self.children["setup",]
        return text

    def require_all_alive(self) -> None:
        for child in self.children.values():
            if not child.is_alive():
                raise CannotStart(_died_starting(child))

    def restart_the_dead(self) -> None:
        for command, child in list(self.children.items()):
            if not child.is_alive():
                level = logging.INFO if child.exitcode == AFRESH else logging.WARNING
                logger.log(level, "`%s` exited with %s. Restarting it.", child.name, child.exitcode)
                self.start(*command)

    def close(self) -> None:
        for child in self.children.values():
            child.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self.children.values():
            child.join(max(deadline - time.monotonic(), 0))
            child.kill()
            child.join()

    def _fork(self, name: str, job: Callable[[], object]) -> BaseProcess:
        child = multiprocessing.get_context("fork").Process(target=self._be, args=[job], name=name)
        gc.freeze()  # or the child's first collection would write to every shared page
        # A signal waits until the child has handlers of its own.
        signal.pthread_sigmask(signal.SIG_BLOCK, process.STOPPING)
        try:
            child.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, process.STOPPING)
        return child

    def _be(self, job: Callable[[], object]) -> None:
        setproctitle(f"countersign {multiprocessing.current_process().name}")
        file_locks.close_inherited(but=self._children_lock)
        os.close(self._launchers_end)
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        threading.Thread(target=self._end_with_launcher, daemon=True).start()
        with process.clean_exit():
            signal.pthread_sigmask(signal.SIG_UNBLOCK, process.STOPPING)
            with database.available():
                job()

    def _end_with_launcher(self) -> None:
        os.read(self._lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)


def _died_starting(child: BaseProcess) -> str:
    return f"`{child.name}` exited with {child.exitcode} while starting."


@contextmanager
def sole_launcher(data_dir: Path) -> Iterator[file_locks.FileLock]:
    """Refuse to be a second launcher. Yield the lock that this one's children must keep."""
    with (
        file_locks.opened(data_dir / "up.lock") as launcher,
        file_locks.opened(data_dir / "up-children.lock") as children,
    ):
        if not launcher.try_to_take():
            raise CannotStart(f"Countersign is already running on the data directory {data_dir}.")
        # A killed launcher's children take a moment to end and give up their ports.
        children.take()
        yield children
