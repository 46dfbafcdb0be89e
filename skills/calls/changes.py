"""What a workflow or a run has changed: one list, worked out from its calls as they stand now.

Nothing here is stored, so an undo, a settlement or a late answer corrects every page and result.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.utils.translation import gettext_lazy

from approvals.models import EditRecord
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.sql import Select
from skills.calls.edit_words import edits_in_words
from skills.calls.models import Call, Entrance, State, with_catalog, workflows_around
from skills.catalog.snapshot import MARKER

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
        """The call's summary, masked. It includes a reviewer's edit, so it says what was sent."""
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
    return [
        it for call in distinct for it in _changes_by(call, _states_of_enclosing_workflows(call))
    ]


def changes_inside(call: Call) -> list[Change]:
    """The changes made by a workflow's steps. Any other call has none."""
    return _changes_inside(call, _states_of_enclosing_workflows(call)) if _has_steps(call) else []


def state_of(write: Call) -> ChangeState:
    """Whether a write stands. It can be undone alone, with a workflow around it, or step by step.

    A workflow of which only a part stands is `unknown`.
    """
    return _state_of(write, _states_of_enclosing_workflows(write))


def steps_inside(call: Call) -> Iterator[Call]:
    """The writes of a workflow at any depth, nested workflows included."""
    for step in _children(call, Entrance.STEP) if _has_steps(call) else ():
        yield step
        yield from steps_inside(step)


def undos_of(call: Call) -> list[Call]:
    return _children(call, Entrance.UNDO) if _has_an_undo(call) else []


def load_changes(calls: Iterable[Call]) -> None:
    """Prefetch the steps and undos of many calls, in a few queries for each level of nesting."""
    _load_children(calls := list(calls))
    if steps := [call for call in calls if call.is_write and call.entrance == Entrance.STEP]:
        prefetch_related_objects(steps, Prefetch("parent", _with_versions()))
        load_changes({step.parent for step in steps if step.parent})


def account_of(changes: Sequence[Change]) -> str:
    """Sentences on what was done, undone or is uncertain. Empty if nothing happened."""
    sentences = {
        ChangeState.UNDONE: _("These were undone: %s."),
        ChangeState.DONE: _("These were done, and stay done: %s."),
        ChangeState.UNKNOWN: _("These may or may not be done: %s."),
    }
    said = (
        naming(sentence, [it for it in changes if it.state == state])
        for state, sentence in sentences.items()
    )
    return joined(*said, edits_of(changes))


def full_account_of(changes: Sequence[Change]) -> str:
    """Like `account_of`, plus what was not done. Empty if every write stands as requested."""
    if all(it.state == ChangeState.DONE for it in changes):
        return edits_of(changes)
    left = [it for it in changes if it.state == ChangeState.NOT_DONE]
    return joined(account_of(changes), naming(_("These were not done: %s."), left))


def edits_of(changes: Iterable[Change]) -> str:
    edits = ((it, edit_notice(it.call)) for it in changes if it.state != ChangeState.NOT_DONE)
    words = [{"change": it.summary, "edit": edit} for it, edit in edits if edit]
    return joined(*(_("In “%(change)s”: %(edit)s") % it for it in words))


def naming(sentence: str, changes: Sequence[Change]) -> str:
    names = ["“" + it.summary + "”" for it in changes[:MOST_NAMED]]
    if (more := len(changes) - MOST_NAMED) > 0:
        names.append(_("and %d more") % more)
    return sentence % _("; ").join(names) if names else ""


def quoted(comment: str) -> str:
    """Quote a person's comment as a whole sentence, so that another can follow it."""
    return _("“%s”.") % comment.strip().rstrip(".。") if comment.strip() else ""


def edited_names(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    def spelling(arguments: dict[str, Any], name: str) -> str | None:
        return jsontext.canonical(arguments[name]) if name in arguments else None

    return [name for name in before | after if spelling(before, name) != spelling(after, name)]


def edit_notice(call: Call) -> str:
    if call.unedited is None:
        return ""
    edits = [
        it
        for name in edited_names(call.unedited, call.arguments)
        for it in edits_in_words(call, name)
    ]
    return _("A reviewer changed %s.") % joined(*edits, by=", ") if edits else ""


def edit_reasons(call: Call) -> str:
    """Why reviewers edited it. Never store this, as erasing a reviewer would miss the copy."""
    return joined(*(_("The reason for the change: %s") % it for it in _comments_on_edits(call)))


def edit_reasons_of(changes: Iterable[Change]) -> str:
    """The same for a workflow's steps."""
    sentence = _("The reason for the change to “%(change)s”: %(reason)s")
    return joined(
        *(
            sentence % {"change": it.summary, "reason": reason}
            for it in changes
            if it.state != ChangeState.NOT_DONE
            for reason in _comments_on_edits(it.call)
        )
    )


def _comments_on_edits(call: Call) -> list[str]:
    if call.unedited is None:
        return []
    edits = EditRecord.objects.filter(approval=call.approval_id).exclude(comment="")
    return [quoted(call.mask.hide_text(it)) for it in edits.values_list("comment", flat=True)]


def check_is_the_only_undo(call: Call) -> None:
    if call.entrance == Entrance.UNDO and call.parent:
        # Locked until commit, so that a step's undo and its workflow's cannot both pass this check.
        lock(f"undo:{ancestors_of(call)[-1].id}")
        if reason := why_not_undone_again(call.parent):
            raise Refused("held", reason)


def why_not_undone_again(call: Call) -> str:
    """Why another undo is refused: an earlier one covers some of this change, or may. Else ""."""
    for undo in undos_touching(call):
        if not undo.is_settled:
            return _("An undo that covers this change has not ended yet (%s).") % undo.id
        if state_of(undo) not in MAY_STAND:
            continue
        if undo.state == State.FAILED:
            return (
                _(
                    "An earlier undo stopped part way (%s), and another would repeat that part. "
                    "Finish it in the backend."
                )
                % undo.id
            )
        return _("This change, or a part of it, was undone already (%s).") % undo.id
    return ""


def undos_touching(call: Call) -> list[Call]:
    return [undo for it in sharing_a_change(call) for undo in undos_of(it)]


def sharing_a_change(call: Call) -> Iterator[Call]:
    """The call, its steps and the workflows around it. For a redo, also what it brought back."""
    yield from (call, *steps_inside(call), *workflows_around(call))
    undo = call.parent if call.entrance == Entrance.UNDO else None
    if undo and undo.entrance == Entrance.UNDO and undo.parent:
        yield from sharing_a_change(undo.parent)


def ancestors_of(call: Call) -> list[Call]:
    """The call's parent, that one's parent, and so on."""
    return [call.parent, *ancestors_of(call.parent)] if call.parent else []


def _changes_by(call: Call, around: set[ChangeState]) -> Iterator[Change]:
    if not call.is_write or call.state in (State.REFUSED, State.TRIED):
        return
    yield from _changes_inside(call, around)
    if not (call.is_workflow and _has_all_its_steps(call)):
        yield Change(call, _state_of(call, around))


def _has_all_its_steps(workflow: Call) -> bool:
    """Whether a workflow's steps tell all that it did: not before it begins, nor if a restore may
    have lost some. If not, the workflow itself is listed as a change."""
    was_ever_unknown = workflow.not_done_after is not None  # only a restore makes a workflow so
    may_have_lost_some = was_ever_unknown or (workflow.was_restored and not workflow.is_settled)
    return workflow.was_taken_up and not may_have_lost_some


def _changes_inside(call: Call, around: set[ChangeState]) -> list[Change]:
    if not _has_steps(call):
        return []
    fates = around | {_state_after_undos(call)}  # a workflow's own undo takes back all that it did
    return [it for step in _children(call, Entrance.STEP) for it in _changes_by(step, fates)]


def _state_of(write: Call, around: set[ChangeState]) -> ChangeState:
    changes = _changes_inside(write, around)
    inside = {it.state for it in changes} - {ChangeState.NOT_DONE}
    if write.state == State.SUCCEEDED:
        fates = around | {_state_after_undos(write)}
        if ChangeState.UNDONE in fates or inside == {ChangeState.UNDONE}:
            return ChangeState.UNDONE
        fates |= {it.state for it in changes if it.call.state == State.SUCCEEDED}
        return ChangeState.DONE if fates == {ChangeState.DONE} else ChangeState.UNKNOWN
    is_unsent = write.state in (State.WAITING, State.QUEUED) and not write.was_taken_up
    if is_unsent or write.state in (State.FAILED, State.REFUSED, State.TRIED):
        return ChangeState.UNKNOWN if inside.intersection(MAY_STAND) else ChangeState.NOT_DONE
    return ChangeState.UNKNOWN


def _state_after_undos(call: Call) -> ChangeState:
    """The call's state going by its own undos alone. An undo may itself have been undone."""
    undos = set(map(_effect_of, undos_of(call)))
    if ChangeState.DONE in undos:
        return ChangeState.UNDONE
    return ChangeState.UNKNOWN if ChangeState.UNKNOWN in undos else ChangeState.DONE


def _effect_of(undo: Call) -> ChangeState:
    """An undo's state. It is unknown if a reviewer edited a number, as it may then be partial."""
    state = _state_of(undo, set())
    is_partial = state == ChangeState.DONE and any(
        map(_has_new_numbers, (undo, *steps_inside(undo)))
    )
    return ChangeState.UNKNOWN if is_partial else state


def _has_new_numbers(call: Call) -> bool:
    def numbers(arguments: Any) -> list[Any]:
        return sorted(filter(jsontext.is_number, jsontext.leaves(arguments)))

    return call.unedited is not None and numbers(call.unedited) != numbers(call.arguments)


def _states_of_enclosing_workflows(call: Call) -> set[ChangeState]:
    return {*map(_state_after_undos, workflows_around(call))} if call.is_write else set()


def _has_steps(call: Call) -> bool:
    return call.is_write and call.is_workflow


def _has_an_undo(call: Call) -> bool:
    return call.state == State.SUCCEEDED and call.definition.undo is not None


def _children(call: Call, entrance: Entrance) -> list[Call]:
    if (children := getattr(call, "loaded_children", None)) is None:
        _load_children(children := _steps_and_undos([call.id]))
    return [it for it in children if it.entrance == entrance]


def _load_children(calls: list[Call]) -> None:
    if not (parents := [call for call in calls if _has_steps(call) or _has_an_undo(call)]):
        return
    # A list may hold two objects for one call.
    by_id = {call.id: call for call in parents}
    loaded: dict[str | None, list[Call]] = {id: [] for id in by_id}
    for child in (children := _steps_and_undos(list(by_id))):
        child.parent = by_id[str(child.parent_id)]
        loaded[child.parent_id].append(child)
    for call in parents:
        vars(call)["loaded_children"] = loaded[call.id]
    _load_children(children)


def _steps_and_undos(parent_ids: list[str]) -> list[Call]:
    return [with_catalog(it, vars(it)["marker"]) for it in _with_parents(parent_ids)]


_with_parents = Select(
    Call,
    f"""WHERE it.parent_id = ANY($1)
        AND (it.entrance = '{Entrance.STEP}' AND it.is_write OR it.entrance = '{Entrance.UNDO}')
        ORDER BY it.created_at""",
    marker=MARKER,
)


def _with_versions() -> QuerySet[Call]:
    calls: QuerySet[Call] = Call.objects.select_related("version").defer("version__data")
    return calls
