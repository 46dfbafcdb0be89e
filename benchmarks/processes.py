"""Starting programs, and what they cost with all that they start."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import urllib3

PATIENCE_SECONDS = 900


@dataclass
class Cost:
    """Of one piece of work, in milliseconds."""

    wall: float = 0
    cpu: float = 0
    database: float = 0  # PostgreSQL's part of the CPU


@contextmanager
def started(*command: str | Path, env: Mapping[str, str], cwd: Path) -> Iterator[int]:
    """Yields the process's id. What it prints goes to a file in `cwd`."""
    with (
        (cwd / "output.log").open("a") as log,
        subprocess.Popen(command, env=env, cwd=cwd, stdout=log, stderr=log) as process,
    ):
        try:
            yield process.pid
        finally:
            process.terminate()


def wait_until(condition: Callable[[], object], *, every: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(every)


def answers(url: str) -> bool:
    with suppress(urllib3.exceptions.HTTPError):
        return urllib3.request("GET", url, retries=False).status == 200
    return False


def family_of(pids: Iterable[int]) -> set[psutil.Process]:
    heads = [psutil.Process(pid) for pid in pids]
    return {*heads, *(child for head in heads for child in head.children(recursive=True))}


def cpu_seconds(pids: Iterable[int]) -> float:
    """Children that have ended count too."""
    total = 0.0
    for process in family_of(pids):
        with suppress(psutil.NoSuchProcess):
            used = process.cpu_times()
            total += used.user + used.system + used.children_user + used.children_system
    return total


def memory_mb(pids: Iterable[int]) -> float:
    """Proportional set size, so that a page which processes share counts once."""
    total = 0
    for process in family_of(pids):
        with suppress(psutil.NoSuchProcess):  # a database session that has just ended
            total += process.memory_full_info().pss
    return total / 1e6


@contextmanager
def costing(pids: list[int], count: int) -> Iterator[Cost]:
    servers = [pid for pid in pids if psutil.Process(pid).name() == "postgres"]
    cost, cpu, database, wall = Cost(), cpu_seconds(pids), cpu_seconds(servers), time.monotonic()
    yield cost
    cost.wall = 1000 * (time.monotonic() - wall) / count
    cost.cpu = 1000 * (cpu_seconds(pids) - cpu) / count
    cost.database = 1000 * (cpu_seconds(servers) - database) / count


def medians(costs: Iterable[Cost]) -> tuple[float, ...]:
    """CPU, PostgreSQL's part of it, and wall time."""
    figures = ((it.cpu, it.database, it.wall) for it in costs)
    return tuple(map(statistics.median, zip(*figures, strict=True)))
