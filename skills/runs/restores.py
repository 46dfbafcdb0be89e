"""A run from a backup may have gone on since, so it changes nothing without a person's word."""

from countersign.messages import gettext as _
from skills.catalog.references import destination_of
from skills.runs.models import ENDED, Run, Step
from skills.runs.states import fenced, stop
from skills.runs.transcript import Transcript, of_kind


def mark_open_runs() -> int:
    """The mark is on the user's last message, so whatever they say next lifts it.

    An answer to an open question does not: they may have given the same one before.
    """
    runs = Run.objects.exclude(state__in=ENDED)
    asking = set(runs.filter(state=Run.State.WAITING_INPUT).values_list("pk", flat=True))
    said = Step.objects.filter(run__in=runs, kind=Step.Kind.USER)
    last = list(said.order_by("run_id", "-number").distinct("run_id"))
    for step in last:
        step.facts["restored_asking"] = step.run_id in asking
        _mark(step, is_restored=True)
    return len(last)


def may_repeat_a_write(transcript: Transcript) -> bool:
    said = of_kind(Step.Kind.USER, transcript.steps)
    answers_again = len(said) > 1 and said[-2].facts.get("restored_asking")
    if not (said and said[-1].facts.get("restored", answers_again)):
        return False
    skills = map(transcript.skill_index.get, (asked.name for asked in transcript.unsubmitted))
    return any(destination_of(skill).is_write for skill in skills if skill)


def hand_over(transcript: Transcript) -> None:
    """Stop, once. If a person lets the run go on, it does so as any other."""
    message = _(
        "This run was restored from a backup, and may have gone further before. "
        "Check what it has already changed before you let it go on."
    )
    with fenced(transcript.run):
        # A call that settles later wakes the run with nobody asked, so until then the mark stays.
        awaits_more = not all(call.is_settled for call in transcript.awaited)
        _mark(of_kind(Step.Kind.USER, transcript.steps)[-1], is_restored=awaits_more)
        stop(transcript, Run.State.NEEDS_ATTENTION, message=message)


def _mark(step: Step, *, is_restored: bool) -> None:
    step.facts["restored"] = is_restored
    step.save(update_fields=["facts"])
