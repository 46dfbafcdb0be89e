"""Holding a write that a model has had done, or turned down, since the user last spoke.

The gate asks this of every call, so it does not matter how deep in a workflow either one lies.
"""

from collections.abc import Iterator

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.sql import Select
from skills.calls.changes import ChangeState, state_of, steps_inside
from skills.calls.models import Call, Entrance, State, with_catalog, workflows_around
from skills.calls.sent import sent_by
from skills.catalog.snapshot import MARKER
from skills.catalog.workflows.members import Members


def check_is_no_repeat(call: Call) -> None:
    choice = _choice_behind(call)
    if not (call.is_write or (choice is call and call.definition.risk != "low")):
        return
    around = [*workflows_around(call)]
    for earlier in _made_for_the_request(around[-1] if around else call):
        # What a workflow's author has it do twice is no model's repeat.
        is_another = earlier.is_settled and _choice_behind(earlier) != choice
        if is_another and (reason := _why_not_again(call, earlier)):
            raise Refused("held", reason)


def _choice_behind(call: Call) -> Call | None:
    """The call that a model asked for: this one, or the nearest workflow around it."""
    for it in (call, *workflows_around(call)):
        # A workflow's own steps inherit its run. An agent step is a run of its own.
        inherited = it.parent.run_id if it.entrance == Entrance.STEP and it.parent else ""
        if it.run_id != inherited:
            return it
    return None


def _made_for_the_request(outermost: Call) -> Iterator[Call]:
    """Without a run, the request is one call of a workflow, whose agent steps may repeat."""
    if not outermost.run_id:
        yield from steps_inside(outermost) if outermost.state == State.RUNNING else ()
        return
    for call in _since_the_user_spoke(outermost.run_id):
        yield with_catalog(call, vars(call)["marker"])
        yield from steps_inside(call)


_since_the_user_spoke = Select(
    Call,
    """JOIN runs_step act ON act.call_id = it.id WHERE act.run_id = $1 AND number > (
        SELECT max(number) FROM runs_step WHERE run_id = $1 AND kind = 'user'
    ) ORDER BY number""",
    marker=MARKER,
)


def _why_not_again(call: Call, earlier: Call) -> str:
    rejected = _("A person has rejected this, so it was not asked for again.")
    if not _is_the_same(call, earlier):
        return rejected if earlier.code == "rejected" and _was_to_follow(call, earlier) else ""
    state = state_of(earlier)
    if state == ChangeState.NOT_DONE:
        return rejected if earlier.code == "rejected" else ""
    if earlier.state != State.SUCCEEDED:
        return _("Part of this was done already, as %s, so it was not done again.") % earlier.id
    if state == ChangeState.UNDONE:
        return _("This was done and undone, as %s, so it was not done again.") % earlier.id
    return _("This was done already, as %s, so it was not done again.") % earlier.id


def _is_the_same(call: Call, earlier: Call) -> bool:
    """What a reviewer edited is the same request, whether it is repeated as asked or as sent."""
    if earlier.skill_name != call.skill_name or earlier.state == State.REFUSED:
        return False
    spellings = (earlier.unedited, earlier.arguments, sent_by(earlier).arguments)
    return jsontext.canonical(call.arguments) in map(jsontext.canonical, spellings)


def _was_to_follow(call: Call, earlier: Call) -> bool:
    """A no to a whole workflow, or to its `confirm`, covers the writes that it never came to."""
    if not earlier.is_workflow or any(it.code == "rejected" for it in steps_inside(earlier)):
        return False
    skills = {it.name for it in Members().reached_by(earlier.definition)}
    objects = [{label.partition("=")[2] for label in it.affects} for it in (call, earlier)]
    return call.skill_name in skills and (not all(objects) or bool(objects[0] & objects[1]))
