"""Totals and caps as they stood at each moment of a replay."""

from collections.abc import Iterator
from datetime import datetime
from decimal import MAX_PREC, Context
from heapq import heappop, heappush
from itertools import count

from countersign.jsontext import Number
from skills.policy.totals import Meter, Share

EXACT = Context(prec=MAX_PREC)
EMPTY = (0, 0)

Group = tuple[str, str]  # a meter's key, and one value of its `by`


class Windows:
    """It holds only the calls that still count, and time never goes back."""

    def __init__(self) -> None:
        self._tallies: dict[Group, tuple[int, Number]] = {}
        self._due: list[tuple[datetime, int, Group, int, Number]] = []  # a heap of changes
        self._order: Iterator[int] = count()

    def count(self, meter: Meter, share: Share, start: datetime, end: datetime | None) -> None:
        """With no `end`, it counts from then on."""
        if end and end <= start:
            return
        group = (meter.key, share.group)
        heappush(self._due, (start, next(self._order), group, 1, share.amount))
        if end:
            heappush(self._due, (end, next(self._order), group, -1, EXACT.minus(share.amount)))

    def move_to(self, now: datetime) -> None:
        while self._due and self._due[0][0] <= now:
            _time, _order, group, calls, amount = heappop(self._due)
            had_calls, had_amount = self._tallies.pop(group, EMPTY)
            if had_calls + calls:
                self._tallies[group] = (had_calls + calls, EXACT.add(had_amount, amount))

    def tally(self, meter: Meter, share: Share) -> tuple[int, Number]:
        """The number of calls in the share's group, and their amount."""
        return self._tallies.get((meter.key, share.group), EMPTY)
