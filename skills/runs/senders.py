"""Sending one turn's calls side by side, unless one may depend on another."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from django.db import connection

from audit import jsontext
from skills.calls.models import Call
from skills.runs.models import Step

# For a whole worker, as each takes a database connection. Past it, a run sends its own in turn.
AT_ONCE = 16

_places = threading.Semaphore(AT_ONCE)


class Senders:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(AT_ONCE, "sender")
        self._sending: dict[Future[Call], Step] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()
        self._finish(list(self._sending))

    def start(self, step: Step, send: Callable[[], Call], *, in_this_thread: bool) -> None:
        if in_this_thread or not _places.acquire(blocking=False):
            step.call = send()
        else:
            self._sending[self._pool.submit(_alone, send)] = step

    def finish_those_before(self, arguments: Any, *, is_write: bool) -> None:
        """Two calls keep their order if either is a write and they may be about the same thing."""
        self._finish(
            [
                sent
                for sent, step in self._sending.items()
                if step.call and (is_write or step.call.is_write)
                if _may_overlap(arguments, step.call.arguments)
            ]
        )

    def _finish(self, sending: list[Future[Call]]) -> None:
        for sent in sending:
            step = self._sending.pop(sent)
            step.call = sent.result()


def _alone(send: Callable[[], Call]) -> Call:
    try:
        return send()
    finally:
        _places.release()
        connection.close()


def _may_overlap(*arguments: Any) -> bool:
    one, other = ({*map(jsontext.as_key, jsontext.leaves(it))} for it in arguments)
    return not (one and other) or not one.isdisjoint(other)
