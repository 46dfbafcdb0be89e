"""Which team an import is for, and what it must leave to other teams."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from accounts.models import Person
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.catalog.models import Connection, Skill
from skills.catalog.teams import check_is_open_to, team_for_new_skill, why_not_replaced
from skills.imports.plans import PlannedItem


def for_author(steps: Iterable[PlannedItem], author: Person) -> Iterator[PlannedItem]:
    """A new skill goes to the author's team: its connection's, if they are in several."""
    owned, connections = _owned(), {it.name: it.team for it in Connection.objects.all()}
    teams = {it: team_for_new_skill(author, it) for it in {"", *connections.values()}}
    for step in steps:
        try:
            if stored := owned.get(step.name):
                check_is_open_to(author, stored)
        except Refused as refusal:
            yield _rejected(step, refusal.message)
        else:
            team = teams[connections.get(step.item.connection, "")]
            yield _with_team(step, team) if step.state == "new" else step


def for_team(
    steps: Iterable[PlannedItem], team: str, *, move: Collection[str] = ()
) -> Iterator[PlannedItem]:
    """For the operator. `move` names the skills that may be taken from another team."""
    owned = _owned()
    for step in steps:
        stored = owned.get(step.name)
        if stored and step.name not in move and (why := why_not_replaced(stored, team)):
            advice = _("Add --team %(owner)s to update it, or --move %(name)s to take it.")
            words = {"owner": stored.team, "name": stored.name}
            yield _rejected(step, joined(why, advice % words))
        else:
            yield _with_team(step, team) if team or stored else step


def _owned() -> dict[str, Skill]:
    return {it.name: it for it in Skill.objects.exclude(team="").only("name", "team")}


def _rejected(step: PlannedItem, reason: str) -> PlannedItem:
    return PlannedItem(step.item, "rejected", reason=reason)


def _with_team(step: PlannedItem, team: str) -> PlannedItem:
    if not step.draft or step.draft.team == team:
        return step
    draft = step.draft.model_copy(update={"team": team})
    return replace(step, draft=draft, state="new" if step.state == "new" else "changed")
