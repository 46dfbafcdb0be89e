"""Call Countersign's skills from an agent, and carry on after an approval."""

from countersign_client.api import acting_for
from countersign_client.client import AsyncCountersign, Countersign
from countersign_client.errors import (
    ApiError,
    CallFailed,
    Conflict,
    CountersignError,
    InvalidCallback,
    NotFound,
    NothingDone,
    OutcomeUnknown,
    Rejected,
    StillWaiting,
    Unauthorized,
    Unreachable,
)
from countersign_client.results import Result, Skill, Waiting

__all__ = [
    "ApiError",
    "AsyncCountersign",
    "CallFailed",
    "Conflict",
    "Countersign",
    "CountersignError",
    "InvalidCallback",
    "NotFound",
    "NothingDone",
    "OutcomeUnknown",
    "Rejected",
    "Result",
    "Skill",
    "StillWaiting",
    "Unauthorized",
    "Unreachable",
    "Waiting",
    "acting_for",
]
