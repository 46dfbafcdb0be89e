"""Keeping a sensitive value masked as it passes from step to step."""

from typing import Any

from audit.masking import Mask
from skills.calls.models import Call
from skills.calls.sensitive import derived
from skills.workflows.edits import Scope
from skills.workflows.models import Move


def hide_results(move: Move) -> None:
    """What a step found to be sensitive stays so in every later step, and in the output."""
    mask = Mask()
    for call in move.calls:
        mask |= call.mask.following([call.arguments, call.data])
    _hide(move.flow.call, mask, move.result)


def hide_derived(workflow: Call, templates: Any, scope: Scope, field: str = "") -> None:
    """So is what an expression makes of one, such as 1,200.50 from an amount."""
    for names in [scope.names, scope.followed] if scope.edits else [scope.names]:
        if mask := derived(workflow.mask, templates, names, field):
            _hide(workflow, mask)


def _hide(workflow: Call, mask: Mask, *data: object) -> None:
    workflow.hide(mask, *data)
    workflow.save_mask()
