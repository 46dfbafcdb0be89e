"""A run's badge. That a run finished says nothing of whether it did what was asked, so the words
come from its changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from approvals.cards import Outcome, Tone
from skills.calls.cards import outcome_of
from skills.calls.changes import ChangeState, changes_of, load_changes
from skills.calls.models import Call, State
from skills.calls.settlers import load_settlers
from skills.runs.models import Run, Step

TONES: dict[str, Tone] = {
    Run.State.FAILED: "bad",
    Run.State.NEEDS_ATTENTION: "warn",
    Run.State.CANCELLED: "plain",
}


def with_outcomes(runs: Iterable[Run]) -> list[tuple[Run, Outcome]]:
    """In a number of queries that does not grow with the runs."""
    runs = list(runs)
    steps = Step.objects.filter(run__in=[it.id for it in runs if it.has_ended], call__is_write=True)
    made = defaultdict[str, list[Call]](list)
    for step in steps.select_related("call__version").only("run", "call"):
        assert step.call
        made[step.run_id].append(step.call)
    load_changes(calls := [call for it in made.values() for call in it])
    load_settlers(calls)
    return [(run, outcome_of_run(run, made[run.id])) for run in runs]


def outcome_of_run(run: Run, calls: Sequence[Call]) -> Outcome:
    """`calls` are the run's own, in order."""
    state = Outcome(run.get_state_display(), TONES.get(run.state, "wait"))
    if not run.has_ended:
        return state
    writes = [it for it in calls if it.is_write]
    states = {it.state for it in changes_of(writes)}
    if run.state != Run.State.SUCCEEDED:
        if ChangeState.DONE in states:
            return Outcome(_("%s, after making changes") % state.label, "warn")
        if ChangeState.UNKNOWN in states:
            return Outcome(_("%s, and may have made changes") % state.label, "warn")
        return state
    if ChangeState.UNKNOWN in states:
        return Outcome(_("Outcome unknown"), "warn")
    missed = _missed(writes)
    if ChangeState.DONE in states:
        if missed or ChangeState.NOT_DONE in states:
            return Outcome(_("Part done"), "warn")
        if ChangeState.UNDONE in states:
            return Outcome(_("Part undone"), "warn")
        return Outcome(_("Done"), "good")
    if missed:
        last = outcome_of(missed[-1])
        return Outcome(last.label, last.tone)
    return Outcome(_("Undone") if ChangeState.UNDONE in states else _("Answered"), "plain")


def _missed(writes: Sequence[Call]) -> list[Call]:
    """The writes that came to nothing, but for a refusal that the model went on to correct."""
    accepted = {it.skill_name: at for at, it in enumerate(writes) if it.state != State.REFUSED}
    return [
        it
        for at, it in enumerate(writes)
        if it.state == State.FAILED
        or (it.state == State.REFUSED and accepted.get(it.skill_name, -1) < at)
    ]
