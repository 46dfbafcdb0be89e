"""Charts as numbers for a template to draw. They need no script, and read as tables too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from django_stubs_ext import StrOrPromise

from approvals.cards import Tone


class Series(NamedTuple):
    label: StrOrPromise
    tone: Tone
    by_day: Mapping[date, int]

    @property
    def total(self) -> int:
        return sum(self.by_day.values())


class Bar(NamedTuple):
    label: StrOrPromise
    value: int
    remark: str = ""
    url: str = ""


@dataclass(frozen=True)
class Columns:
    """One stack for each day."""

    days: Sequence[date]
    series: Sequence[Series]

    @property
    def highest(self) -> int:
        return max(sum(it.by_day.get(day, 0) for it in self.series) for day in self.days)

    @property
    def stacks(self) -> list[tuple[date, list[tuple[Series, int, str]]]]:
        highest = self.highest
        return [
            (day, [(it, n := it.by_day.get(day, 0), _percent(n, highest)) for it in self.series])
            for day in self.days
        ]


def with_widths(bars: Sequence[Bar]) -> list[tuple[Bar, str]]:
    longest = max((bar.value for bar in bars), default=0)
    return [(bar, _percent(bar.value, longest)) for bar in bars] if longest else []


def _percent(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.2%}"
