"""What a waiting workflow will read from a step's result, should a person have to supply it."""

from skills import expressions
from skills.calls.models import Call, State
from skills.workflows.models import Move


def fields_needed_from(step: Call) -> set[str]:
    waiting = Move.objects.filter(call=step, state=Move.State.OPEN, flow__stopped_by="")
    move = waiting.filter(flow__call__state=State.RUNNING).first()
    if not move or move.is_undoing or not (workflow := move.flow.call.definition.action.workflow):
        return set()
    steps = workflow.every_step
    sources = [*expressions.inside(workflow.as_data()), *(it.condition for it in steps)]
    sources += [it.repeat.until for it in steps if it.repeat]
    reads = (it for code in sources for it in expressions.references_in(expressions.tree_of(code)))
    own = (it for it in reads if it.root in ("steps", "previous") and it.path[:1] == (move.step,))
    paths = [(it.path[1], it.is_test) for it in own if len(it.path) > 1]
    # One that is tested with has() may be absent, and an item of a list is no field.
    needed = {
        name for name, _is_test in paths if isinstance(name, str) and (name, True) not in paths
    }
    may_undo = any(it.on_failure == "undo" for it in steps)
    return needed | fields_read_by_its_undo(step) if may_undo else needed


def fields_read_by_its_undo(call: Call) -> set[str]:
    undo = expressions.inside(call.definition.undo.arguments if call.definition.undo else {})
    return {name for code in undo for name in expressions.fields_read(code, "result") or ()}
