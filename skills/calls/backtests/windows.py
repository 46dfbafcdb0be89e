"""Totals and caps as they stood at each moment of a replay."""

from collections.abc import Iterator
from datetime import datetime
from decimal import MAX_PREC, Context, Decimal
from heapq import heappop, heappush
from itertools import count

from skills.policy.totals import Meter, Share

EXACT = Context(prec=MAX_PREC)
EMPTY = (0, 0)

Amount = int | Decimal
Group = tuple[str, str]  # a meter's key, and one value of its `by`


class Windows:
    """It holds only the calls that still count, and time never goes back."""

    def __init__(self) -> None:
        self._tallies: dict[Group, tuple[int, Amount]] = {}
        self._due: list[tuple[datetime, int, Group, int, Amount]] = []  # a heap of changes
        self._order: Iterator[int] = count()

    def count(self, meter: Meter, share: Share, start: datetime, end: datetime | None) -> None:
        """With no `end`, it counts from then on."""
        if end and end <= start:
            return
        group, amount = (meter.key, share.group), Decimal(share.amount)
        heappush(self._due, (start, next(self._order), group, 1, amount))
        if end:
            heappush(self._due, (end, next(self._order), group, -1, EXACT.minus(amount)))

    def move_to(self, now: datetime) -> None:
        while self._due and self._due[0][0] <= now:
            _time, _order, group, calls, amount = heappop(self._due)
            had_calls, had_amount = self._tallies.pop(group, EMPTY)
            if had_calls + calls:
                self._tallies[group] = (had_calls + calls, EXACT.add(had_amount, amount))

    def tally(self, meter: Meter, share: Share) -> tuple[int, Amount]:
        """The number of calls in the share's group, and their amount."""
        return self._tallies.get((meter.key, share.group), EMPTY)
