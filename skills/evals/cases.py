"""The cases in a draft: changing them, and what they lack."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction

from audit.actors import Actor
from countersign.messages import gettext as _
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import Case, SkillDefinition
from skills.catalog.drafts import locked_skill, save_draft

FEWEST = 5


@dataclass(frozen=True)
class Tally:
    added: int
    changed: int
    deleted: int


@transaction.atomic
def change_cases(
    name: str, *, put: Iterable[Case] = (), delete: Collection[str] = (), actor: Actor
) -> Tally:
    """Add, replace and delete cases. One with the same input is replaced; `delete` holds keys."""
    skill = locked_skill(name)
    before, new = {it.key: it for it in skill.draft.cases}, {it.key: it for it in put}
    after = {key: case for key, case in before.items() if key in new or key not in delete} | new
    cases = [case.as_data() for case in after.values()]
    save_draft(parse(SkillDefinition, skill.data | {"cases": cases}), actor=actor)
    return Tally(
        added=len(after.keys() - before.keys()),
        changed=sum(before.get(key, case) != case for key, case in after.items()),
        deleted=len(before.keys() - after.keys()),
    )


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
