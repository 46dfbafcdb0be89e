"""What every action reports about one attempt."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from countersign.messages import gettext as _
from skills.calls.models import State
from skills.calls.verdicts import Verdict

SHORTEST_WAIT = 1.0  # seconds, for a party that is busy and names no time


@dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    replies: list[dict[str, Any]] = field(default_factory=list)  # for the log, with no secret
    retry_after: float | None = None  # seconds; None if another attempt would fare no better
    # A write was itself answered 429 with Retry-After, or 401 with a token that can be renewed.
    was_turned_away: bool = False
    # It never left, as the token server or an MCP server's handshake had a passing fault.
    was_stopped_early: bool = False
    is_bare_429: bool = False  # with no Retry-After
    job: str = ""  # the address at which a write that was only accepted can be followed
    # A plug-in passed its time limit and still runs. This is what it comes to in the end.
    overdue: "Future[Attempt] | None" = None


# Asked at the last moment before a write leaves. If it gives False, nothing is sent.
MaySend = Callable[[], bool]
SendOnce = Callable[[MaySend], Attempt]


class NotReady(Exception):
    """Nothing can be sent. The message names the cause, and never a secret."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        """With `retry_after`, in seconds, the cause may pass."""
        super().__init__(message)
        self.retry_after = retry_after

    def as_attempt(self) -> Attempt:
        wait, failed = self.retry_after, Verdict(State.FAILED, "upstream_error", str(self))
        if wait is None:
            return Attempt(failed)
        verdict = replace(failed, retryable=True, retry_after=wait or SHORTEST_WAIT)
        return Attempt(verdict, retry_after=wait, was_stopped_early=True)


def withheld() -> Attempt:
    """The attempt whose `may_send` gave False."""
    message = _("The sender was held up until it was too late to send. Nothing was sent.")
    cause = _("The sender was held up until it was too late to send.")
    return Attempt(Verdict(State.FAILED, "upstream_error", message, retryable=True, cause=cause))
