"""All that a package needs to offer a `python` action. docs/actions.md has an example.

An action is a function of the arguments and the call's id that returns JSON data, registered as an
entry point in the group `countersign.actions`. It counts as a write unless it is marked `@read`.
"""

from collections.abc import Callable
from typing import Any

__all__ = ["Failure", "Function", "read", "time_limit"]

Function = Callable[[dict[str, Any], str], Any]


class Failure(Exception):
    """Raise it only if nothing happened. The caller sees the message.

    `code` may name one of the skill's declared `errors`.
    """

    def __init__(self, message: str, *, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def read(function: Function) -> Function:
    """Promise that the action changes nothing, so that it may be low risk and run from a draft."""
    function.is_read = True  # type: ignore[attr-defined]
    return function


def time_limit(seconds: float) -> Callable[[Function], Function]:
    """Allow this long in place of 30 seconds. Past it a read fails, and a write is unknown."""
    if not 0 < seconds <= 3600:
        raise ValueError("A time limit is more than 0 and at most 3600 seconds.")

    def limited(function: Function) -> Function:
        function.time_limit = seconds  # type: ignore[attr-defined]
        return function

    return limited
