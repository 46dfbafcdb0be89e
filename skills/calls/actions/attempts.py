"""What every action reports about one attempt."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from countersign.messages import gettext as _
from skills.calls.models import State
from skills.calls.verdicts import Verdict


@dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    replies: list[dict[str, Any]] = field(default_factory=list)  # for the log, with no secret
    retry_after: float | None = None  # seconds; None if another attempt would fare no better
    # A write was itself answered 429 with Retry-After, or 401 with a token that can be renewed.
    was_turned_away: bool = False
    # A plug-in passed its time limit and still runs. This is what it comes to in the end.
    overdue: "Future[Attempt] | None" = None


# Asked at the last moment before a write leaves. If it gives False, nothing is sent.
MaySend = Callable[[], bool]
SendOnce = Callable[[MaySend], Attempt]


class NotReady(Exception):
    """Nothing can be sent. The message names the cause, and never a secret."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


def withheld() -> Attempt:
    """The attempt whose `may_send` gave False."""
    message = _("The sender was held up until it was too late to send. Nothing was sent.")
    cause = _("The sender was held up until it was too late to send.")
    return Attempt(Verdict(State.FAILED, "upstream_error", message, retryable=True, cause=cause))
