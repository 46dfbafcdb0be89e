"""Writing a workflow, calling it, and taking it forward here as workers would."""

from approvals.models import Approval
from skills.calls.dispatch import send_queued
from skills.calls.models import Call
from skills.runs import loop
from skills.runs.models import Run
from skills.workflows import engine
from skills.workflows.models import Flow
from tests.support.library import SUPPORT, changed, define, marking_unused

LOOK = {"id": "look", "skill": "list_pending_refunds", "with": {"region": "${args.region}"}}
PAY = {"id": "pay", "skill": "issue_refund", "with": {"order_id": "A-1001", "amount": 100}}


def draft_step(id, text="Sorry", **more):
    return {"id": id, "skill": "draft_reply", "with": {"text": text}, **more}


def read(name, returns=None, **parameters):
    """A skill that does GET /NAME."""
    return {
        "kind": "skill",
        "name": name,
        "description": f"Reads {name}.",
        "risk": "low",
        "parameters": {"properties": {it: {"type": kind} for it, kind in parameters.items()}},
        "returns": returns and {"properties": {it: {"type": kind} for it, kind in returns.items()}},
        "action": {"http": {"connection": "shop", "method": "GET", "path": f"/{name}"}},
    }


def workflow(*steps, output=None, **more):
    region = {"type": "string", "default": "华东"}
    definition = {
        "kind": "skill",
        "name": "flow",
        "description": "Does several things.",
        "risk": "low",
        "parameters": {"properties": {"region": region}},
        "action": {"workflow": {"steps": list(steps), "output": output}},
        **more,
    }
    return marking_unused(definition)


def start(cast, *definitions, arguments=None, person="requester"):
    """Publish them, grant only the workflow, call it, and take it as far as it can go."""
    define(*definitions, changed(SUPPORT, skills=["flow"]))
    response = cast.agent.call("flow", arguments or {}, on_behalf_of=person)
    assert response.status_code == 202, response.json()
    return go_on(cast, response.json())


def go_on(cast, call):
    work_off()
    return cast.agent.result(call)


def work_off():
    while True:
        for id in Flow.objects.values_list("pk", flat=True):
            engine.advance(id)
        calls = list(Call.objects.filter(state="queued", retry_at=None))
        runs = list(Run.objects.filter(state="queued"))
        for call in calls:
            send_queued(call.id)
        for run in runs:
            loop.advance(run.id)
        due = Flow.objects.filter(is_due=True, call__state="running")
        if not (calls or runs or due.exists()) and not _has_news():
            return


def _has_news():
    moves = [it for flow in Flow.objects.all() for it in flow.moves.filter(state="open")]
    return any((it.call and it.call.is_settled) or (it.run and it.run.has_ended) for it in moves)


def waiting():
    """The one pending approval, in the form that `Caller.decide` takes."""
    return {"approval_id": Approval.objects.get(state="pending").id}
