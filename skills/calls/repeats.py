"""Results that their agent has not collected. It gets one back if it makes the same request again.

An agent that was told to wait, or whose connection dropped, may never have learnt that its refund
was paid. Asking again must then not open a second approval.
"""

from datetime import timedelta

from countersign.sql import execute
from skills.calls.models import Call
from skills.calls.proposals import fingerprint
from skills.calls.waits import is_client_there
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.snapshot import cached_snapshot
from skills.catalog.workflows.members import Members

KEPT_FOR = timedelta(hours=1)  # from the call's end

# A locked row is left as it is. At worst, its result is given once more, marked as repeated.
COLLECT = """
    UPDATE calls_call SET uncollected = '' WHERE id = (
        SELECT id FROM calls_call WHERE id = $1 AND state = $2 FOR NO KEY UPDATE SKIP LOCKED
    )
"""


def expect_collection(call: Call) -> None:
    """For a call that the gate has judged, and not yet stored."""
    if call.is_from_outside and (call.is_write or _may_ask_people(call.definition)):
        call.uncollected = call.fingerprint or fingerprint([call.skill_name, call.arguments])


def _may_ask_people(skill: SkillDefinition) -> bool:
    """A workflow that only reads may too, by a confirmation or a high-risk step."""
    if not skill.action.workflow:
        return skill.risk == "high"
    reached = [skill, *Members(snapshot=cached_snapshot()).reached_by(skill)]
    workflows = (it.action.workflow for it in reached if it.action.workflow)
    confirms = any(step.confirm for it in workflows for step in it.every_step)
    return confirms or any(it.risk == "high" for it in reached)


def collect(call: Call) -> None:
    """Its agent is being given the call's result as it stands. Only a settled one counts."""
    if call.uncollected and call.is_settled and is_client_there():
        execute(COLLECT, call.id, call.state)
