"""Keeping a sensitive value masked as it passes from step to step."""

from typing import Any

from audit.masking import Mask
from skills import expressions
from skills.calls.models import Call
from skills.calls.sensitive import derived
from skills.workflows.models import Move


def hide_results(move: Move) -> None:
    """What a step found to be sensitive stays so in every later step, and in the output."""
    made = Call.objects.filter(run_id=move.run_id, parent=move.flow_id) if move.run else [move.call]
    mask = Mask()
    for call in filter(None, made):
        mask |= call.mask.following([call.arguments, call.data])
    _hide(move.flow.call, mask, move.result)


def hide_derived(workflow: Call, templates: Any, names: expressions.Names, field: str = "") -> None:
    """So is what an expression makes of one, such as 1,200.50 from an amount."""
    if mask := derived(workflow.mask, templates, names, field):
        _hide(workflow, mask)


def _hide(workflow: Call, mask: Mask, *data: object) -> None:
    workflow.hide(mask, *data)
    workflow.save_mask()
