"""Keeping a sensitive value masked as it passes from step to step."""

from contextlib import suppress
from typing import Any

from audit import jsontext
from audit.masking import Mask
from skills import expressions
from skills.calls.models import Call
from skills.catalog.workflows.guards import reads_in
from skills.workflows.models import Move


def hide_results(move: Move) -> None:
    """What a step found to be sensitive stays so in every later step, and in the output."""
    made = Call.objects.filter(run_id=move.run_id, parent=move.flow_id) if move.run else [move.call]
    _hide(move.flow.call, {it for call in made if call for it in call.hidden}, move.result)


def hide_derived(workflow: Call, templates: Any, names: expressions.Names) -> None:
    """So is what an expression makes of one, such as 1,200.50 from an amount."""
    derived = set()
    for code in expressions.inside(templates) if workflow.hidden else ():
        read = (_value(str(it), names) for it in reads_in(code) if not it.is_test)
        value = _value(code, names)
        is_plain = jsontext.is_number(value) or (isinstance(value, str) and value != "")
        if is_plain and any(workflow.mask.hide(it) != it for it in read):
            derived.add(jsontext.as_text(value))
    if derived:
        _hide(workflow, derived)


def _value(code: str, names: expressions.Names) -> Any:
    with suppress(expressions.ExpressionError):
        return expressions.evaluate(code, names)
    return None


def _hide(workflow: Call, values: set[str], *data: object) -> None:
    workflow.hide(Mask(values=frozenset(values)), *data)
    workflow.save(update_fields=["hidden"])
