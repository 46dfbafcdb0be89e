"""A run in a trace: an `invoke_agent` from each of its user's messages until it stops or asks."""

from dataclasses import replace
from datetime import UTC, datetime

from django.utils import timezone

from countersign import jsontext, traces
from countersign.traces import Report
from skills.runs.models import Run, Step
from skills.runs.transcript import Transcript, of_kind

WENT_WRONG = (Run.State.FAILED, Run.State.NEEDS_ATTENTION)


def begin(run: Run) -> None:
    """Before it is queued. A follow-up joins its own caller's trace, or else the run's."""
    if not (traces.is_on() and run.is_live):
        return
    earlier = traces.load(run.trace)
    if earlier and not earlier.ended:
        return
    if earlier and run.state != Run.State.SUCCEEDED:  # nothing waits for a follow-up
        report = Report("wait_for_person", {"gen_ai.conversation.id": run.id})
        traces.note(earlier, report, since=datetime.fromtimestamp(earlier.ended, UTC))
    caller = traces.current()
    run.trace = traces.begin(caller or earlier).linked_to(caller and earlier).stored


def end(transcript: Transcript) -> None:
    """Before its new state is stored."""
    run = transcript.run
    if not (span := traces.load(run.trace)) or span.ended:
        return
    run.trace = replace(span, ended=timezone.now().timestamp()).stored
    if not span.is_sampled:
        return
    model = run.catalog.models.get(transcript.stage.terms.model or "")
    steps = transcript.since(Step.Kind.USER, Step.Kind.RESUME)
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": "countersign",
        "gen_ai.agent.id": run.agent_id,
        "gen_ai.agent.name": run.actor.name,
        "gen_ai.conversation.id": run.id,
        "gen_ai.request.model": model.definition.model if model else None,
        "countersign.run.state": str(run.state),
        "countersign.run.tokens": sum(step.tokens for step in steps),
    }
    # While it waits for an answer, nobody can tell yet which of its words are sensitive.
    if traces.captures_content() and run.state != Run.State.WAITING_INPUT:
        attributes |= _content(transcript)
    error = str(run.state) if run.state in WENT_WRONG else ""
    traces.end(span, Report(f"invoke_agent {run.actor.name}", attributes, error))


def note_own_tools(acts: list[Step]) -> None:
    """Such as `ask_user`. They make no call, and take no time to speak of."""
    if not (span := traces.current()):
        return
    for step in (it for it in acts if not it.call_id):
        name, result = step.facts["tool"], step.facts["result"]
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": "function",
            "gen_ai.conversation.id": step.run_id,
        }
        error = result["code"] if result["status"] == "failed" else ""
        report = Report(f"execute_tool {name}", attributes, error)
        traces.note(span, report, since=step.created_at, until=step.created_at)


def _content(transcript: Transcript) -> dict[str, str]:
    """The user's last message and the answer, masked as the audit log gets them."""
    run, mask = transcript.run, transcript.conversation_mask

    def messages(role: str, text: str, **more: str) -> str:
        part = {"type": "text", "content": traces.content(mask.hide_text(text))}
        return jsontext.dumps([{"role": role, "parts": [part], **more}])

    asked = of_kind(Step.Kind.USER, transcript.steps)[-1]
    said = {"gen_ai.input.messages": messages("user", asked.text)}
    if run.output:
        said["gen_ai.output.messages"] = messages("assistant", run.output, finish_reason="stop")
    return said
