"""From each trial's marks to a skill's score. What no case measures is left out, not assumed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from skills.catalog.definitions.skill import Case

WEIGHTS = {"trigger": 40, "arguments": 25, "result_shape": 20, "multi_turn": 15}
MARKED = ("trigger", "arguments", "result_shape")

Fault = Literal["", "retrieval", "choice", "arguments", "result"]


@dataclass(frozen=True, kw_only=True)
class Marks:
    """How one trial went. A mark is None if its case does not measure that."""

    trigger: bool | None = None
    arguments: bool | None = None
    result_shape: bool | None = None
    fault: Fault = ""  # the first thing that went wrong
    is_broken: bool = False  # the call failed or was refused, though its arguments were not wrong
    is_error: bool = False  # it failed or was refused, and not with one of its declared errors
    is_withheld: bool = False  # the gate kept the call back, so its result is unchecked
    problems: list[str] = field(default_factory=list)
    remark: str = ""  # how the result was checked, or why it could not be
    called: list[str] = field(default_factory=list)  # the skills, in order
    given: Any = None  # the arguments of the skill's own call, masked
    asked: bool = False
    said: str = ""

    @property
    def passed(self) -> bool:
        return not self.fault


@dataclass(frozen=True)
class Score:
    """The total and its parts, each from 0 to 100, or None if unmeasured."""

    score: float | None = None
    trigger: float | None = None
    arguments: float | None = None
    result_shape: float | None = None
    multi_turn: float | None = None

    def as_data(self) -> dict[str, float | None]:
        return asdict(self)

    def is_below(self, other: "Score") -> bool:
        return self.score is not None and other.score is not None and self.score < other.score


Marked = tuple[Case, Marks]


def score_of(trials: Iterable[Marked]) -> Score:
    trials = list(trials)
    marks: dict[str, list[bool | None]] = {
        "trigger": [it.trigger for _case, it in trials],
        "arguments": [it.arguments for _case, it in trials],
        "result_shape": [it.result_shape for _case, it in trials],
        "multi_turn": [it.passed for case, it in trials if case.history],
    }
    parts = {
        name: 100 * sum(measured) / len(measured)
        for name, its in marks.items()
        if (measured := [mark for mark in its if mark is not None])
    }
    if not parts:
        return Score()
    total = sum(WEIGHTS[name] * part for name, part in parts.items())
    parts["score"] = total / sum(WEIGHTS[name] for name in parts)
    return Score(**{name: round(part, 1) for name, part in parts.items()})


def on_common_ground(one: Sequence[Marked], other: Sequence[Marked]) -> tuple[Score, Score]:
    """Two sides' scores on what both measure, so that a new easy part cannot hide a loss."""

    def narrowed(trials: Sequence[Marked], others: Sequence[Marked]) -> Iterator[Marked]:
        for (case, marks), (_case, theirs) in zip(trials, others, strict=True):
            unmeasured: dict[str, Any] = {it: None for it in MARKED if getattr(theirs, it) is None}
            yield case, replace(marks, **unmeasured)

    return score_of(narrowed(one, other)), score_of(narrowed(other, one))
