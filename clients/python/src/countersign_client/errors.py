"""What the client raises, and what a governed function may raise."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from countersign_client.results import Result


class CountersignError(Exception):
    """The base of all that the client raises about a request or a call."""


class Unreachable(CountersignError):
    """No usable answer came in time. The request may have been carried out all the same."""

    idempotency_key: str | None = None  # of a call: ask again with it to learn what happened


class ApiError(CountersignError):
    """The server refused the request itself. A call that the gate refuses is a `Result`."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def __str__(self) -> str:
        return f"{self.message} (HTTP {self.status}, {self.code})"


class Unauthorized(ApiError):
    """The key is wrong, expired or revoked, or may not do this."""


class NotFound(ApiError):
    """It does not exist, or it is someone else's."""


class Conflict(ApiError):
    """It cannot be done as the call stands now."""


class StillWaiting(CountersignError, TimeoutError):
    """The call has not ended yet. It stays open, so wait again or cancel it."""

    def __init__(self, call_id: str) -> None:
        super().__init__(call_id)
        self.call_id = call_id

    def __str__(self) -> str:
        return f"{self.call_id} has not ended yet."


class _Ended(CountersignError):
    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"{self.result.message} ({self.result.code}, {self.result.call_id})"


class CallFailed(_Ended):
    """The call was refused or failed. `result.code` says how."""


class Rejected(CallFailed):
    """A reviewer said no."""


class OutcomeUnknown(_Ended):
    """The write may have happened. Do not repeat it: a reviewer settles it."""


class InvalidCallback(CountersignError):
    """The request is not a fresh callback that was signed with this secret."""


class NothingDone(Exception):
    """Raise this in a governed function that is sure it changed nothing. The call then fails,
    with this message. Any other exception leaves its outcome unknown."""

    def __init__(self, message: str = "", *, code: str | None = None) -> None:
        """`code` is one of the skill's `errors`."""
        super().__init__(message)
        self.code = code
