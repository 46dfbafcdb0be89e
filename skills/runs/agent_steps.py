"""The run of a workflow's agent step: a goal, a few skills and an output contract."""

from dataclasses import asdict

from audit.actors import SYSTEM
from countersign import jsontext
from skills.calls.models import Call
from skills.runs import spans
from skills.runs.models import Run, Step
from skills.runs.stages import Brief
from skills.runs.states import enqueue
from skills.runs.transcript import Transcript


def start(workflow: Call, goal: str, brief: Brief) -> Run:
    run = Run(
        mode=workflow.mode,
        agent=workflow.agent,
        requester=workflow.requester,
        key=workflow.key,
        parent=workflow,
        brief=asdict(brief),
        started_by=workflow.id,
        input=jsontext.storable(goal),
    )
    transcript = Transcript(run)
    spans.begin(run)
    enqueue(run)
    transcript.add(Step.Kind.USER, {"role": "user", "content": run.input})
    transcript.trail.record("run.started", actor=SYSTEM, model=transcript.stage.terms.model)
    return run
