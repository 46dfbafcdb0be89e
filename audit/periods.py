"""Stretches of time that the search index knows by name.

A GIN index returns its matches in no order, and sorting them all would take longer as the log
grows. So an event is also filed under its second, its 16 seconds, its 256 seconds and so on, and a
search reads outwards from where its page starts, one stretch at a time, until the page is full.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from audit.tokens import facet

FAN = 16
LEVELS = 8  # the longest period lasts eight and a half years


@dataclass(frozen=True)
class Stretch:
    """Neighbouring periods of FAN ** level seconds, in the order in which they are read."""

    level: int
    periods: range

    @property
    def facets(self) -> list[int]:
        return [_facet(self.level, period) for period in self.periods]

    def parts(self) -> list["Stretch"]:
        """The nearest quarter, which will often fill a page, and the rest. A second has none."""
        level, periods = self.level, self.periods
        if len(periods) == 1:
            if level == 0:
                return []
            level, periods = level - 1, _children(periods[0], periods.step)
        near = max(len(periods) // 4, 1)
        return [Stretch(level, periods[:near]), Stretch(level, periods[near:])]


def facets_of(time: datetime) -> list[int]:
    second = _second(time)
    return [_facet(level, second // FAN**level) for level in range(LEVELS)]


def outwards(start: datetime, end: datetime, step: int) -> Iterator[Stretch]:
    """Ever longer stretches that cover `start` to `end` once; backwards if `step` is -1."""
    near, far = _second(start), _second(end)
    for level in range(LEVELS):
        if near // FAN == far // FAN or level == LEVELS - 1:
            yield Stretch(level, range(near, far + step, step))
            return
        yield Stretch(level, range(near, _children(near // FAN, step).stop, step))
        near, far = near // FAN + step, far // FAN


def _children(period: int, step: int) -> range:
    return range(period * FAN, (period + 1) * FAN)[::step]


def _second(time: datetime) -> int:
    return math.floor(time.timestamp())


@lru_cache(maxsize=256)
def _facet(level: int, period: int) -> int:
    return facet(f"period{level}", period)
