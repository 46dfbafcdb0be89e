"""Limits on an expression's time, memory and output.

All the expressions of one template share an allowance, or a thousand fields could each use one up.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from countersign import jsontext
from countersign.cpu_limits import CpuLimit
from countersign.messages import gettext as _

MOST_MEGABYTES = 64  # of text, numbers, lists and maps made along the way
MOST_GIVEN = 16_000_000  # characters, as JSON


class TooLarge(Exception):
    """A size limit was passed. Unlike an ExpressionError, `|| true` does not absorb this."""


class Allowance:
    def __init__(self, names: Mapping[str, Any]) -> None:
        self.time = CpuLimit(about=names)
        self._bytes, self._characters = MOST_MEGABYTES * 2**20, MOST_GIVEN

    def make(self, size: int) -> None:
        """Charge for allocated bytes. None is refunded, as nothing says when it is freed."""
        self._bytes -= size
        if self._bytes < 0:
            raise TooLarge(_("it needs more than %d MB of memory") % MOST_MEGABYTES)
        self.time.check()

    def give(self, value: Any) -> None:
        """Charge for a value's size as JSON. A list can hold one large value many times over."""
        is_container = isinstance(value, list | Mapping)
        self._characters -= 2 if is_container else _length(value) + 1
        if self._characters < 0:
            raise TooLarge(_("it gives more than %d characters") % MOST_GIVEN)
        if is_container:
            for item in value if isinstance(value, list) else (*value, *value.values()):
                self.give(item)


_shared: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def allowance_for(names: Mapping[str, Any]) -> Allowance:
    return _shared.get() or Allowance(names)


@contextmanager
def together(names: Mapping[str, Any]) -> Iterator[None]:
    """Make all the expressions evaluated in this block share one allowance."""
    token = _shared.set(allowance_for(names))
    try:
        yield
    finally:
        _shared.reset(token)


def _length(value: Any) -> int:
    if isinstance(value, str):
        return len(value) if value.isprintable() else len(jsontext.dumps(value))
    return len(str(value) if isinstance(value, int | None) else jsontext.as_text(value))
