"""Adding, changing and deleting the cases in a draft."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db import transaction

from audit.actors import Actor
from skills.catalog.definitions.cases import Case
from skills.catalog.definitions.parsing import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafting import save_draft
from skills.catalog.holding import locked_skill


@dataclass(frozen=True)
class Tally:
    added: int
    changed: int
    deleted: int


@transaction.atomic
def change_cases(
    name: str, *, put: Iterable[Case] = (), delete: Collection[str] = (), actor: Actor
) -> Tally:
    """A case takes the place of one that says the same. `delete` holds keys."""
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
