"""File locks. The kernel frees them when their holders die, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_open: set[int] = set()


class FileLock:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def take(self) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_EX)

    def share(self) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_SH)

    def try_to_take(self) -> bool:
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def release(self) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)


@contextmanager
def opened(path: Path) -> Iterator[FileLock]:
    """Open a lock without taking it. A child that inherits its descriptor keeps it held."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
    _open.add(descriptor)
    try:
        yield FileLock(descriptor)
    finally:
        _open.remove(descriptor)
        os.close(descriptor)


def close_inherited(*, but: FileLock | None) -> None:
    """For a forked child, which would otherwise hold its parent's locks after the parent died."""
    for descriptor in _open - {but and but.descriptor}:
        _open.remove(descriptor)
        os.close(descriptor)


@contextmanager
def held(path: Path) -> Iterator[None]:
    with opened(path) as lock:
        lock.take()
        yield
