"""How far back a report looks."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import ClassVar, Self

from django.http import HttpRequest
from django.utils import timezone

from skills.console.date_ranges import days_in_address


@dataclass(frozen=True)
class Period:
    """Whole days in the viewer's time zone, today included."""

    LENGTHS: ClassVar[tuple[int, ...]] = (1, 7, 30, 90)
    length: int

    @classmethod
    def asked_for(cls, request: HttpRequest, *, usual: int) -> Self:
        lengths = {str(length): length for length in cls.LENGTHS}
        return cls(lengths.get(request.GET.get("days", ""), usual))

    @cached_property
    def days(self) -> list[date]:
        today = timezone.localdate()
        return [today - timedelta(days=ago) for ago in reversed(range(self.length))]

    @property
    def start(self) -> datetime:
        return self.midnights[0]

    @property
    def in_address(self) -> dict[str, str]:
        return days_in_address(self.days[0], self.days[-1])

    @cached_property
    def midnights(self) -> list[datetime]:
        """When each day begins, and then when the last one ends."""
        days = [*self.days, self.days[-1] + timedelta(days=1)]
        return [timezone.make_aware(datetime.combine(day, time.min)) for day in days]
