"""Charts as numbers for a template to draw. They need no script, and read as tables too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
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


class Part(NamedTuple):
    """All text, since a template takes long over each number and date."""

    label: str
    tone: Tone
    number: str
    height: str  # empty if there is nothing to draw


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

    @cached_property
    def highest(self) -> int:
        return max(sum(it.by_day.get(day, 0) for it in self.series) for day in self.days)

    @cached_property
    def stacks(self) -> list[tuple[str, list[Part]]]:
        return [(str(day), [self._part(it, day) for it in self.series]) for day in self.days]

    def _part(self, series: Series, day: date) -> Part:
        count = series.by_day.get(day, 0)
        height = _percent(count, self.highest) if count else ""
        return Part(str(series.label), series.tone, f"{count:,}", height)


def with_widths(bars: Sequence[Bar]) -> list[tuple[Bar, str]]:
    longest = max((bar.value for bar in bars), default=0)
    return [(bar, _percent(bar.value, longest)) for bar in bars] if longest else []


def _percent(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.2%}"
