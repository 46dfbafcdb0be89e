"""`countersign evaluate`."""

import json
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management import CommandError

from audit.actors import OPERATOR
from countersign import jsontext
from countersign.commands import PlainCommand
from countersign.errors import Refused
from skills.catalog.models import Skill
from skills.evals import evaluations
from skills.evals.models import Evaluation, Side
from skills.evals.readiness import readiness_of, why_it_measures_nothing
from skills.evals.runner import carry_out
from skills.evals.scores import Score

FAILED, NO_SCORE = 1, 2


class Command(PlainCommand):
    help = (
        "Scores a skill's draft on its cases. Exits 1 if the publish gate would stop it or it "
        "measured nothing, and 2 if there is no score."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("skill", type=jsontext.storable, metavar="SKILL")
        parser.add_argument("--model", type=jsontext.storable, default="", metavar="NAME")
        parser.add_argument("--repeat", type=int, default=1, metavar="N", help="run each N times")
        parser.add_argument("--min-score", type=float, metavar="N", help="also exit 1 below N")
        parser.add_argument("--json", dest="as_json", action="store_true")

    def handle(self, *, as_json: bool, min_score: float | None, **options: Any) -> None:
        try:
            evaluation = _evaluate(options["skill"], options["model"], options["repeat"])
        except Refused as refusal:
            raise CommandError(refusal.message, returncode=NO_SCORE) from None
        score = evaluation.score
        self.stdout.write(
            json.dumps(score.as_data()) if as_json else "\n".join(_report(evaluation))
        )
        readiness = readiness_of(Skill.objects.get(pk=evaluation.skill_id))
        objections = readiness.objections if readiness.is_blocked else []
        if (nothing := why_it_measures_nothing(evaluation)) and nothing not in objections:
            objections.append(nothing)
        if min_score is not None and not (score.score or 0) >= min_score:
            objections.append(f"The draft scores {_figure(score.score)}, below {min_score:g}.")
        if objections:
            raise CommandError("\n".join(objections), returncode=FAILED)


def _evaluate(name: str, model: str, repeats: int) -> Evaluation:
    evaluation = evaluations.start(name, actor=OPERATOR, model=model, repeats=repeats, here=True)
    try:
        while evaluation.is_open:  # a worker that was free may have taken it first
            carry_out(evaluation.id)
            evaluation.refresh_from_db()
            time.sleep(0.2 if evaluation.is_open else 0)
    finally:
        evaluations.cancel(evaluation, actor=OPERATOR)
    if evaluation.state != Evaluation.State.FINISHED:
        raise Refused("model_error", evaluation.message or "The evaluation was cancelled.")
    return evaluation


def _report(evaluation: Evaluation) -> Iterator[str]:
    draft, live = evaluation.score.as_data(), evaluation.live_score.as_data()
    yield f"{'':14}{'draft':>12}{evaluation.live.number if evaluation.live else '':>12}".rstrip()
    for part in Score().as_data():
        beside = _figure(live[part]) if evaluation.live else ""
        yield f"{part:14}{_figure(draft[part]):>12}{beside:>12}".rstrip()
    lines = []
    for trial in evaluation.trials.exclude(side__in=[Side.LIVE, Side.DROPPED_LIVE]):
        marks, said = trial.marks, jsontext.dumps(str(trial))
        if trial.is_stolen:
            lines.append(f"stolen from {trial.owner}: {said}")
        elif trial.side != Side.NEIGHBOUR and not marks.passed:
            why = " ".join(marks.problems) or f"Called: {', '.join(marks.called) or 'nothing'}."
            lines.append(f"{marks.fault}: {said} {why}")
    yield from ["", *dict.fromkeys(lines)] if lines else []


def _figure(part: float | None) -> str:
    return "unmeasured" if part is None else f"{part:g}"
