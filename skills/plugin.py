"""All that a package needs to offer a `python` action. docs/actions.md has an example.

An action is a function of the arguments and the call's id that returns JSON data, registered as an
entry point in the group `countersign.actions`. It counts as a write unless it is marked `@read`.
"""

from collections.abc import Callable
from typing import Any

__all__ = ["Failure", "Function", "read"]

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
