"""What a workflow has changed so far."""

from collections.abc import Iterator

from skills.calls.models import Call, Entrance, State


def writes_of(workflow: Call) -> Iterator[Call]:
    """Its changes in the order in which they ended. A workflow with an undo counts as one."""
    made = workflow.children.filter(entrance=Entrance.STEP, is_write=True).select_related("version")
    for call in made.filter(version__isnull=False).order_by("finished_at"):
        is_done = call.state == State.SUCCEEDED
        if call.definition.action.workflow and not (is_done and call.definition.undo):
            yield from writes_of(call)
        elif is_done:
            yield call
