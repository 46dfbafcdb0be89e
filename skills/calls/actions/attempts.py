"""What every action reports about one attempt."""

from dataclasses import dataclass, field
from typing import Any

from skills.calls.verdicts import Verdict


@dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    replies: list[dict[str, Any]] = field(default_factory=list)  # for the log, with no secret
    retry_after: float | None = None  # seconds; None if another attempt would fare no better


class NotReady(Exception):
    """Nothing can be sent. The message names the cause, and never a secret."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass
