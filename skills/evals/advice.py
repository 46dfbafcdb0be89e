"""What a set of cases lacks. None of it blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from skills.catalog.definitions.cases import Case

FEWEST = 5


@dataclass(frozen=True)
class Aim:
    label: str
    count: str
    is_met: bool
    how: str


def aims_of(cases: Sequence[Case]) -> list[Aim]:
    def some(label: str, count: int, how: str) -> Aim:
        return Aim(label, str(count), count > 0, how)

    kinds = [case.kind for case in cases]
    real = sum(case.real for case in cases)
    return [
        Aim(_("Cases"), str(len(cases)), len(cases) >= FEWEST, _("Have at least five.")),
        some(
            _("Near misses"),
            sum(not case.trigger for case in cases),
            _("Add a request that sounds alike but is for another skill, or for none."),
        ),
        some(_("Shorthand"), kinds.count("shorthand"), _("Add one as a busy colleague types it.")),
        some(_("Missing details"), kinds.count("missing"), _("Add one that leaves something out.")),
        some(_("Ambiguous"), kinds.count("ambiguous"), _("Add one that can be read in two ways.")),
        some(
            _("With earlier turns"),
            sum(bool(case.history) for case in cases),
            _("Add a follow-up, or stability stays unmeasured."),
        ),
        Aim(
            _("From real traffic"),
            f"{real / (len(cases) or 1):.0%}",
            bool(cases) and 2 * real >= len(cases),
            _("Take at least half from what people really said."),
        ),
    ]
