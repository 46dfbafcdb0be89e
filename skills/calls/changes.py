"""What a workflow or a run has changed: one list, worked out from its calls as they stand now.

Nothing here is stored, so an undo, a settlement or a late answer corrects every page and result.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import models
from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit import jsontext
from skills.calls.models import Call, Entrance, Review, State

MOST_NAMED = 20  # changes in one sentence


class ChangeState(models.TextChoices):
    DONE = "done", gettext_lazy("Done")
    UNDONE = "undone", gettext_lazy("Undone")
    NOT_DONE = "not_done", gettext_lazy("Not done")
    UNKNOWN = "unknown", gettext_lazy("Outcome unknown")


MAY_STAND = (ChangeState.DONE, ChangeState.UNKNOWN)


@dataclass(frozen=True)
class Change:
    call: Call
    state: ChangeState

    @property
    def summary(self) -> str:
        """It follows a reviewer's edit, so it tells what was really sent."""
        return self.call.mask.hide_text(str(self.call))

    @property
    def may_stand(self) -> bool:
        return self.state in MAY_STAND

    def as_data(self) -> dict[str, Any]:
        return {
            "call_id": self.call.id,
            "skill": self.call.skill_name,
            "summary": self.summary,
            "state": self.state.value,
        }


def changes_of(calls: Iterable[Call]) -> list[Change]:
    """Each write that the gate accepted among these calls, or among their steps, in order."""
    distinct = {call.id: call for call in calls}.values()
    return [change for call in distinct for change in _changes_by(call)]


def changes_inside(call: Call) -> list[Change]:
    """Those of a workflow's steps. Any other call has none."""
    if not (call.is_write and call.is_workflow):
        return []
    steps = getattr(call, "loaded_writes", None)
    changes = changes_of(_writes().filter(parent=call) if steps is None else steps)
    # A workflow's own undo takes back all that it did.
    if call.review == Review.UNDONE or call.is_undo_in_doubt:
        now = state_of(call)
        return [replace(it, state=now) if it.state == ChangeState.DONE else it for it in changes]
    return changes


def load_changes(calls: Iterable[Call]) -> None:
    """For a list of calls, so that its workflows cost one query for each level of nesting."""
    if workflows := [call for call in calls if call.is_write and call.is_workflow]:
        prefetch_related_objects(workflows, Prefetch("children", _writes(), "loaded_writes"))
        load_changes(step for workflow in workflows for step in vars(workflow)["loaded_writes"])


def state_of(write: Call) -> ChangeState:
    if write.state == State.SUCCEEDED and not write.is_undo_in_doubt:
        return ChangeState.UNDONE if write.review == Review.UNDONE else ChangeState.DONE
    # With a lease, it has been in a sender's hands, or came from a backup.
    is_unsent = write.state in (State.WAITING, State.QUEUED) and not write.lease
    if is_unsent or write.state in (State.FAILED, State.REFUSED, State.TRIED):
        return ChangeState.NOT_DONE
    return ChangeState.UNKNOWN


def account_of(changes: Sequence[Change]) -> str:
    """What happened, or may have. It is empty if nothing did."""
    sentences = {
        ChangeState.UNDONE: _("Undone: %s."),
        ChangeState.DONE: _("These were done, and stay done: %s."),
        ChangeState.UNKNOWN: _("These may or may not be done: %s."),
    }
    said = (
        naming(sentence, [it for it in changes if it.state == state])
        for state, sentence in sentences.items()
    )
    return joined(*said, edits_of(changes))


def full_account_of(changes: Sequence[Change]) -> str:
    """The same, and what was not done. It is empty if all went as it was asked for."""
    if all(it.state == ChangeState.DONE for it in changes):
        return edits_of(changes)
    left = [it for it in changes if it.state == ChangeState.NOT_DONE]
    return joined(account_of(changes), naming(_("These were not done: %s."), left))


def edits_of(changes: Iterable[Change]) -> str:
    edits = ((it, edit_notice(it.call)) for it in changes if it.state != ChangeState.NOT_DONE)
    said = _("In “%(change)s”: %(edit)s")
    return joined(*(said % {"change": it.summary, "edit": edit} for it, edit in edits if edit))


def naming(sentence: str, changes: Sequence[Change]) -> str:
    names = [it.summary for it in changes[:MOST_NAMED]]
    if (more := len(changes) - MOST_NAMED) > 0:
        names.append(_("and %d more") % more)
    return sentence % "; ".join(names) if names else ""


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def edited_names(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    def spelling(arguments: dict[str, Any], name: str) -> str | None:
        return jsontext.canonical(arguments[name]) if name in arguments else None

    return [name for name in before | after if spelling(before, name) != spelling(after, name)]


def edit_notice(call: Call) -> str:
    if call.unedited is None:
        return ""
    before, after = call.mask.hide(call.unedited), call.mask.hide(call.arguments)
    edits = [
        _("%(name)s from %(before)s to %(after)s")
        % {
            "name": name,
            "before": jsontext.dumps(before.get(name)),
            "after": jsontext.dumps(after.get(name)),
        }
        for name in edited_names(call.unedited, call.arguments)
    ]
    return _("A reviewer changed %s.") % ", ".join(edits) if edits else ""


def _changes_by(call: Call) -> Iterator[Change]:
    if not call.is_write or call.state in (State.REFUSED, State.TRIED):
        return
    yield from changes_inside(call)
    # A workflow stands for itself until it begins, and if a restore may have lost some steps.
    may_lack_steps = call.not_done_after or (call.was_restored and not call.is_settled)
    if not call.is_workflow or call.lease == 0 or may_lack_steps:
        yield Change(call, state_of(call))


def _writes() -> QuerySet[Call]:
    steps: QuerySet[Call] = Call.objects.filter(entrance=Entrance.STEP, is_write=True)
    return steps.select_related("version").defer("version__data").order_by("created_at")
