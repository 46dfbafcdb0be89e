"""What keeps a run from spinning. Each count starts afresh when a person steps in."""

from itertools import takewhile
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext
from skills.calls.changes import changes_inside
from skills.calls.models import Review, State
from skills.runs.models import Step
from skills.runs.replies import ToolCall
from skills.runs.transcript import Transcript, Turn, turns_in

MISTAKES_OF_THE_MODEL = {"invalid_arguments", "unknown_skill", "asked_before"}


def limit_reached(transcript: Transcript) -> str:
    """Why the model may not be asked again, if it may not."""
    limits, steps = transcript.stage.terms.limits, _counted(transcript)
    if not (turns := turns_in(steps)):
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
        for turn in turns_in(_counted(transcript))
    ]
    latest = [act.result for acts in same for act in acts][-most:]
    is_stale = len({jsontext.canonical([it.code, it.data]) for it in latest}) == 1
    return len(same[-1]) >= most or (len(latest) == most and is_stale)


def why_not_again(transcript: Transcript, skill: str, arguments: Any) -> str:
    """A write that was done, or that a person turned down, needs the user's word to be repeated."""
    calls = [step.call for step in transcript.since(Step.Kind.USER) if step.call]
    steps = [change.call for call in calls for change in changes_inside(call)]
    asked = jsontext.canonical(arguments)
    for call in (*calls, *steps):
        # What a reviewer edited is the same request, whether it is repeated as asked or as sent.
        spellings = map(jsontext.canonical, (call.arguments, call.unedited or call.arguments))
        if call.skill_name != skill or asked not in spellings:
            continue
        if call.state == State.SUCCEEDED and call.review != Review.UNDONE:
            return _("This was done already, as %s, so it was not done again.") % call.id
        if call.state == State.SUCCEEDED:
            return _("This was done and undone, as %s, so it was not done again.") % call.id
        if call.is_settled and any(it.may_stand for it in changes_inside(call)):
            return _("Part of this was done already, as %s, so it was not done again.") % call.id
        if call.code == "rejected":
            return _("A person has rejected this, so it was not asked for again.")
    return ""


def _counted(transcript: Transcript) -> list[Step]:
    return transcript.since(Step.Kind.USER, Step.Kind.RESUME)


def _is_wasted(turn: Turn) -> bool:
    return all(act.result.code in MISTAKES_OF_THE_MODEL for act in turn.acts)


def _milliseconds(turn: Turn) -> int:
    """Of the model and the slowest backend. Waiting for people is not work."""
    sending = [act.call.duration_ms or 0 for act in turn.acts if act.call]
    return int(turn.plan.facts["ms"]) + max(sending, default=0)
