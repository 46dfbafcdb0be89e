"""Undoing a change only once, though a workflow and each of its steps may have an undo."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from countersign.errors import Refused
from countersign.locks import lock
from skills.calls.changes import MAY_STAND, state_of, steps_inside, undos_of
from skills.calls.models import Call, Entrance, State, workflows_around


def check_is_the_only_undo(call: Call) -> None:
    if call.entrance == Entrance.UNDO and call.parent:
        # Held until commit, so a step's undo and its workflow's cannot both find the way clear.
        lock(f"undo:{ancestors_of(call)[-1].id}")
        if reason := why_not_undone_again(call.parent):
            raise Refused("held", reason)


def why_not_undone_again(call: Call) -> str:
    """Empty unless an undo has taken back some of the same change, or may yet."""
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
    """What it is a step or an undo of, and so on outwards."""
    return [call.parent, *ancestors_of(call.parent)] if call.parent else []
