"""What keeps a run from spinning. Each count starts afresh when a person steps in."""

from itertools import takewhile

from countersign import jsontext
from countersign.messages import gettext as _
from skills.runs.models import Step
from skills.runs.replies import ToolCall
from skills.runs.transcript import Transcript, Turn

MISTAKES_OF_THE_MODEL = {"invalid_arguments", "unknown_skill", "asked_before"}


def limit_reached(transcript: Transcript) -> str:
    """Why the model may not be asked again, if it may not."""
    limits, steps = transcript.stage.terms.limits, _counted(transcript)
    if not (turns := transcript.turns_among(steps)):
        return ""
    if len(list(takewhile(_is_wasted, reversed(turns)))) >= limits.corrections:
        invalid = _("The model made %d invalid calls in a row.") % limits.corrections
        return str(steps[-1].facts.get("cause", invalid))
    if repeat := next((act for act in turns[-1].acts if act.facts["repeat"]), None):
        words = {"name": repeat.facts["tool"], "times": limits.repeats}
        return (
            _("The model called %(name)s %(times)d times with the same result, and again.") % words
        )
    if len(turns) >= limits.steps:
        return _("The model took %d turns without finishing.") % limits.steps
    if sum(step.tokens for step in steps) >= limits.tokens:
        return _("The model used its %d tokens without finishing.") % limits.tokens
    if sum(map(_milliseconds, turns)) >= 1000 * limits.seconds:
        return _("The run worked for %d seconds without finishing.") % limits.seconds
    return ""


def is_one_repeat_too_many(transcript: Transcript, asked: ToolCall) -> bool:
    """Asking again is fine while the answer changes, as when waiting for a job."""
    most = transcript.stage.terms.limits.repeats
    same = [
        [act for act in turn.acts if act.facts["key"] == asked.key and not act.facts["repeat"]]
        for turn in transcript.turns_among(_counted(transcript))
    ]
    latest = [act.result for acts in same for act in acts][-most:]
    is_stale = len({jsontext.canonical([it.code, it.data]) for it in latest}) == 1
    return len(same[-1]) >= most or (len(latest) == most and is_stale)


def _counted(transcript: Transcript) -> list[Step]:
    return transcript.since(Step.Kind.USER, Step.Kind.RESUME)


def _is_wasted(turn: Turn) -> bool:
    return all(act.result.code in MISTAKES_OF_THE_MODEL for act in turn.acts)


def _milliseconds(turn: Turn) -> int:
    """Of the model and the slowest backend. Waiting for people is not work.

    A workflow's duration includes such waits, and it has limits of its own.
    """
    calls = [act.call for act in turn.acts if act.call]
    sending = [it.duration_ms for it in calls if it.duration_ms and not it.is_workflow]
    return int(turn.plan.facts["ms"]) + max(sending, default=0)
