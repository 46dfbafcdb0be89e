"""`countersign evaluate`."""

import json
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from audit.actors import OPERATOR
from countersign import jsontext
from countersign.commands import PlainCommand
from countersign.errors import Refused
from skills.catalog.definitions.files import read_files
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill
from skills.catalog.releases.from_files import (
    awaits_its_steps,
    is_live,
    is_the_draft,
    is_to_go_live,
)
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
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("skill", nargs="?", type=jsontext.storable, metavar="SKILL")
        which.add_argument(
            "--files",
            nargs="+",
            type=Path,
            metavar="FILE",
            help="each skill of these applied files that must be evaluated to be published",
        )
        parser.add_argument("--model", type=jsontext.storable, default="", metavar="NAME")
        parser.add_argument("--repeat", type=int, default=1, metavar="N", help="run each N times")
        parser.add_argument("--min-score", type=float, metavar="N", help="also exit 1 below N")
        parser.add_argument("--json", dest="as_json", action="store_true")

    def handle(self, *, skill: str | None, files: list[Path] | None, **options: Any) -> None:
        try:
            if files:
                objections = [
                    f"{name}: {it}"
                    for name in list(self._due_in(files))
                    for it in self._score(name, is_one_of_many=True, **options)
                ]
            else:
                objections = self._score(str(skill), is_one_of_many=False, **options)
        except Refused as refusal:
            raise CommandError(refusal.message, returncode=NO_SCORE) from None
        if objections:
            raise CommandError("\n".join(objections), returncode=FAILED)

    def _due_in(self, files: list[Path]) -> Iterator[str]:
        for document in read_files(files):
            given, labels = document.definition, document.labels
            if not isinstance(given, SkillDefinition) or labels.draft or labels.pinned:
                continue
            skill = Skill.objects.filter(name=given.name).first()
            if not (skill and is_the_draft(skill, given)):
                if skill and is_live(skill, given, labels):
                    continue  # the draft is somebody else's work
                raise Refused("conflict", f"Apply the files first: {given.name} is not saved.")
            if not (is_to_go_live(skill, document) and evaluations.is_tested(skill)):
                continue
            if awaits_its_steps(skill):
                self.stderr.write(f"{skill} cannot be evaluated until its steps are published.")
            else:
                yield skill.name

    def _score(
        self,
        name: str,
        *,
        is_one_of_many: bool,
        as_json: bool,
        min_score: float | None,
        **options: Any,
    ) -> list[str]:
        """Print the draft's score, and return the objections to it."""
        evaluation = _evaluate(name, options["model"], options["repeat"])
        score, heading = evaluation.score, {"skill": name} if is_one_of_many else {}
        if as_json:
            self.stdout.write(json.dumps(heading | score.as_data()))
        else:
            self.stdout.write("\n".join([*heading.values(), *_report(evaluation)]))
        readiness = readiness_of(Skill.objects.get(pk=evaluation.skill_id))
        objections = readiness.objections if readiness.is_blocked else []
        if (nothing := why_it_measures_nothing(evaluation)) and nothing not in objections:
            objections.append(nothing)
        if min_score is not None and not (score.score or 0) >= min_score:
            objections.append(f"The draft scores {_figure(score.score)}, below {min_score:g}.")
        return objections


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
