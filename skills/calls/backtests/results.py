"""A backtest's findings, added up: only counts and the ids of calls, so nothing to erase."""

from collections import Counter, defaultdict, deque
from enum import StrEnum, auto
from typing import TypedDict

from skills.calls.backtests.replay import Doubt, Fate, Finding

MOST_EXAMPLES = 50  # of each kind: the latest
UNASKED = (Fate.STANDING, Fate.RAN)


class Kind(StrEnum):
    """How a call's fate changes. What matters most comes first."""

    REJECTED = auto()  # by a person, and now nobody would be asked
    EDITED = auto()  # likewise
    REFUSED = auto()
    LET_THROUGH = auto()  # it was refused, or approved by a person
    ASKED = auto()  # it went with nobody asked
    REGROUNDED = auto()  # it needs a standing approval now, or no longer does


class Result(TypedDict):
    calls: int
    undecidable: dict[str, int]  # by doubt
    changed: dict[str, dict[str, int]]  # by kind, and then by cause
    examples: dict[str, list[list[str]]]  # by kind: a call's id, its fate before, and after
    had_another_policy: int  # of those that changed
    uncounted: int


def kind_of(finding: Finding) -> Kind | None:
    """None if it is unchanged or undecidable."""
    if isinstance(finding.after, Doubt) or (after := finding.after.fate) is finding.before:
        return None
    if after is Fate.REFUSED:
        return Kind.REFUSED
    if after in UNASKED and finding.objection:
        return Kind(finding.objection)
    if finding.before not in UNASKED:
        return Kind.LET_THROUGH
    return Kind.ASKED if after is Fate.ASKED else Kind.REGROUNDED


class Summing:
    def __init__(self) -> None:
        self._calls = self._had_another_policy = self._uncounted = 0
        self._doubts = Counter[str]()
        self._causes = defaultdict[str, Counter[str]](Counter)
        self._examples = defaultdict[str, deque[list[str]]](lambda: deque(maxlen=MOST_EXAMPLES))

    def add(self, finding: Finding) -> None:
        self._calls += 1
        self._uncounted += finding.is_uncounted
        if isinstance(after := finding.after, Doubt):
            self._doubts[after.value] += 1
        elif kind := kind_of(finding):
            self._causes[kind.value][after.cause] += 1
            example = [finding.call_id, finding.before.value, after.fate.value]
            self._examples[kind.value].appendleft(example)
            self._had_another_policy += finding.had_another_policy

    def result(self) -> Result:
        return {
            "calls": self._calls,
            "undecidable": dict(self._doubts),
            "changed": {kind: dict(it.most_common()) for kind, it in self._causes.items()},
            "examples": {kind: [*it] for kind, it in self._examples.items()},
            "had_another_policy": self._had_another_policy,
            "uncounted": self._uncounted,
        }
