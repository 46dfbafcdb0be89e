"""A throwaway instance to measure, and the stopwatch."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import django

from config.operations import database

Item = TypeVar("Item")

PROGRAM = Path(sys.executable).with_name("countersign")


@contextmanager
def scratch_instance(keep: Path | None = None) -> Iterator[None]:
    """Set Django up on a private PostgreSQL of its own. Import models only inside this.

    Its data directory is thrown away afterwards, unless it is the one to `keep`.
    """
    with tempfile.TemporaryDirectory(prefix="countersign-bench-") as scratch:
        folder = str(keep or scratch)
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(COUNTERSIGN_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        with database.available():
            database.migrate_if_needed()
            yield


@contextmanager
def scheduler() -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([PROGRAM, "scheduler"]) as process:
        try:
            yield process
        finally:
            process.terminate()


def p95_ms(action: Callable[[Item], object], items: Iterable[Item]) -> float:
    times = []
    for item in items:
        started = time.perf_counter()
        action(item)
        times.append(1000 * (time.perf_counter() - started))
    return p95(times)


def p95(times: Iterable[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def report(*cells: object) -> None:
    """One row of a Markdown table."""
    shown = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)
