"""Adding up: what each call adds to a total, or why it adds nothing."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from countersign.amounts import total
from skills.ledger.models import Stands


class Part(models.TextChoices):
    COUNTED = "counted", _("Counted")
    UNDONE = "undone", _("Undone")
    UNKNOWN = "unknown", _("Outcome unknown")
    NOT_DONE = "not_done", _("Not done, or not yet")
    # These three may have been done, but cannot be added.
    ERASED = "erased", _("Erased")
    NO_NUMBER = "no_number", _("No number to add")
    REPEATED = "repeated", _("Counted in a related call")


UNCOUNTED = (Part.ERASED, Part.NO_NUMBER, Part.REPEATED)


def part_of(stands: Stands, *, is_repeated: bool, has_a_number: bool) -> Part:
    if is_repeated and stands != Stands.NOT_DONE:
        return Part.REPEATED
    if stands == Stands.DONE:
        return Part.COUNTED if has_a_number else Part.NO_NUMBER
    return Part[stands.name]


@dataclass
class Totals:
    path: str = ""  # of the argument that is added up, if any
    counts: dict[Part, int] = field(default_factory=lambda: dict.fromkeys(Part, 0))
    sums: dict[Part, Decimal] = field(default_factory=lambda: dict.fromkeys(Part, Decimal(0)))
    has_numbers: bool = False

    def add(self, part: Part, calls: int, number: Decimal | None) -> None:
        self.counts[part] += calls
        if number is not None:
            self.sums[part] = total(self.sums[part], number)
            self.has_numbers = True

    def add_row(self, row: dict[str, Any]) -> None:
        """One as the API gives it."""
        if self.path:
            self.add(Part(row["in_total"]["part"]), 1, row["in_total"]["number"])
        else:
            self.add(Part.COUNTED, 1, None)

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    def as_data(self) -> dict[str, Any]:
        if not self.path:
            return {"count": self.count}
        apart = {
            it.value: {"count": self.counts[it], "sum": {self.path: self.sums[it]}}
            for it in (Part.UNDONE, Part.UNKNOWN)
        }
        uncounted = {it.value: self.counts[it] for it in UNCOUNTED}
        return {
            "count": self.count,
            "sum": {self.path: self.sums[Part.COUNTED]},
            "counted": self.counts[Part.COUNTED],
            **apart,
            "uncounted": {"count": sum(uncounted.values()), **uncounted},
            "not_done": self.counts[Part.NOT_DONE],
        }
