"""What the server answers with."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from countersign_client import jsontext
from countersign_client.errors import CallFailed, OutcomeUnknown, Rejected, StillWaiting


@dataclass(frozen=True)
class Result:
    """A call as it stood when the server answered. Fractions in `data` are `Decimal`s."""

    status: Literal["success", "needs_confirmation", "running", "failed", "unknown"]
    code: str
    message: str
    call_id: str
    skill: str
    data: Any = None
    usage_notes: str = ""
    retryable: bool = False
    retry_after: int | None = None
    repeated: bool = False
    approval_id: str | None = None
    approval_url: str | None = None
    version: str | None = None
    changes: list[dict[str, Any]] | None = None
    questions: list[dict[str, Any]] | None = None  # from reviewers, each with an `id` and a `text`

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        return cls(**{it.name: body[it.name] for it in fields(cls) if it.name in body})

    @property
    def is_open(self) -> bool:
        """It waits for a person, or is being carried out."""
        return self.status in ("needs_confirmation", "running")

    @property
    def is_ready(self) -> bool:
        """It is a call of a `caller` skill, and may be claimed."""
        return self.status == "running" and self.code == "ready"

    def unwrap(self) -> Any:
        """The `data` of a success. Anything else raises."""
        if self.status == "success":
            return self.data
        if self.is_open:
            raise StillWaiting(self.call_id)
        if self.status == "unknown":
            raise OutcomeUnknown(self)
        raise (Rejected if self.code == "rejected" else CallFailed)(self)

    def to_json(self) -> str:
        """For a model to read, without the fields that are empty."""
        said = {name: it for name, it in vars(self).items() if it is not None and it != ""}
        return jsontext.dumps(said)


@dataclass(frozen=True)
class Skill:
    name: str
    title: str
    description: str
    risk: Literal["low", "medium", "high"]
    parameters: dict[str, Any] = field(repr=False)
    version: str | None = None
    paused: bool = False
    caller: bool = False  # whoever calls it also carries it out

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        return cls(**{it.name: body[it.name] for it in fields(cls) if it.name in body})


@dataclass(frozen=True)
class Waiting:
    """A call that an agent has paused for."""

    call_id: str
    skill: str
    approval_url: str | None

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(result.call_id, result.skill, result.approval_url)
