"""Task context: what a run is for and how far it has come, however its history is trimmed."""

from dataclasses import asdict, dataclass
from typing import Any

from django.utils.text import Truncator

from skills.calls.cards import outcome_of_change
from skills.runs.changes import changes_in
from skills.runs.questions import answered
from skills.runs.transcript import Transcript

LONGEST_GOAL, LONGEST_LINE, MOST_LINES = 500, 200, 12


@dataclass(frozen=True)
class Task:
    # As the model noted them. Until it notes a goal, that is the user's first message.
    goal: str
    constraints: list[str]
    progress: list[str]
    facts: list[str]
    # As Countersign saw them, so no model can forget or invent one.
    request: str  # a later message of the user's that is now being worked on
    changes: list[str]
    answers: list[str]

    def as_data(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def task_of(transcript: Transcript) -> Task:
    run, steps = transcript.run, transcript.steps
    request = next(iter(transcript.request), "")
    changes = [f"{it.summary}: {outcome_of_change(it).label}" for it in changes_in(steps)]
    answers = [
        f"{asked} → {Truncator(said).chars(LONGEST_LINE)}" for asked, said in answered(steps)
    ]
    return Task(
        goal=run.task.get("goal") or Truncator(run.input).chars(LONGEST_GOAL),
        constraints=run.task.get("constraints", []),
        progress=run.task.get("progress", []),
        facts=run.task.get("facts", []),
        request="" if request == steps[0].text else Truncator(request).chars(LONGEST_GOAL),
        changes=changes[-MOST_LINES:],
        answers=answers[-MOST_LINES:],
    )
