"""What a waiting workflow will read from a step's result, should a person have to supply it."""

from skills import expressions
from skills.calls.models import Call, State
from skills.workflows.models import Move


def fields_needed_from(call: Call) -> set[str]:
    waiting = Move.objects.filter(call=call, state=Move.State.OPEN, flow__stopped_by="")
    move = waiting.filter(flow__call__state=State.RUNNING).first()
    if not move or move.is_undoing or not (workflow := move.flow.call.definition.action.workflow):
        return set()
    steps = workflow.every_step
    sources = [*expressions.inside(workflow.as_data()), *(step.condition for step in steps)]
    sources += [step.repeat.until for step in steps if step.repeat]
    reads = (it for code in sources for it in expressions.references_in(expressions.tree_of(code)))
    own = (it for it in reads if it.root in ("steps", "previous") and it.path[:1] == (move.step,))
    return {str(it.path[1]) for it in own if len(it.path) > 1 and not it.is_test}
