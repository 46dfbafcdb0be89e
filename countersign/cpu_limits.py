"""A limit on work whose cost cannot be told beforehand, such as a schema's check of a value."""

import time
from collections.abc import Mapping
from typing import Any

SECONDS = 2.0
VALUES_A_SECOND = 50_000  # a fraction of what a plain schema gets through
QUIET_SECONDS = 0.005


class TooCostly(Exception):
    pass


class CpuLimit:
    """Seconds of this thread's CPU time, so that a busy machine refuses nothing more.

    Work on a large value is rightly long, so `about` earns more time by its size.
    """

    def __init__(self, seconds: float | None = None, *, about: Any = None) -> None:
        self.seconds = SECONDS if seconds is None else seconds
        self._about = about
        self._next_look = time.monotonic() + QUIET_SECONDS
        self._start: float | None = None

    def check(self) -> None:
        """Raises TooCostly. Short work never reads the CPU clock, which is a system call."""
        if time.monotonic() < self._next_look:
            return
        if self._start is None:
            self.seconds += _count(self._about) / VALUES_A_SECOND
            self._start = time.thread_time()
        if (left := self.seconds - (time.thread_time() - self._start)) <= 0:
            raise TooCostly
        self._next_look = time.monotonic() + left


def _count(value: Any) -> int:
    if isinstance(value, Mapping):
        return 1 + sum(map(_count, value.values()))
    return 1 + sum(map(_count, value)) if isinstance(value, list) else 1
