"""The list of changes on the page of a run or a workflow."""

from collections.abc import Sequence
from dataclasses import replace

from accounts.models import Person
from approvals.cards import Outcome
from skills.calls import access
from skills.calls.cards import outcome_of_change
from skills.calls.changes import Change


def change_lines(changes: Sequence[Change], viewer: Person) -> list[tuple[Change, Outcome]]:
    """Each links to its call, if the viewer may open that."""
    theirs = access.visible_to(viewer).filter(pk__in=[it.call.id for it in changes])
    visible = set(theirs.values_list("pk", flat=True))
    outcomes = ((it, outcome_of_change(it)) for it in changes)
    return [(it, how if it.call.id in visible else replace(how, url="")) for it, how in outcomes]
