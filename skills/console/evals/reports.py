"""An evaluation's trials as sentences: expected against actual, live beside draft."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.cards import Outcome
from audit.masking import Mask
from skills.calls.descriptions import label_of, shown
from skills.catalog.definitions.cases import ANY, Case
from skills.catalog.definitions.skill import SkillDefinition
from skills.evals.models import Evaluation, Side, Trial
from skills.evals.scores import WEIGHTS, Marks

PARTS = {
    "trigger": gettext_lazy("Trigger"),
    "arguments": gettext_lazy("Arguments"),
    "result_shape": gettext_lazy("Result shape"),
    "multi_turn": gettext_lazy("Several turns"),
}
FAULTS = {
    "retrieval": gettext_lazy("Not retrieved"),
    "choice": gettext_lazy("Wrong choice"),
    "arguments": gettext_lazy("Wrong arguments"),
    "result": gettext_lazy("Wrong result"),
}


@dataclass(frozen=True)
class Attempts:
    """The trials of one case on one side."""

    marks: list[Marks]
    skill: SkillDefinition

    @property
    def passes(self) -> int:
        return sum(it.passed for it in self.marks)

    @property
    def worst(self) -> Marks:
        return min(self.marks, key=lambda it: it.passed)

    @property
    def outcome(self) -> Outcome:
        if 0 < self.passes < len(self.marks):
            words = {
                "passes": self.passes,
                "all": len(self.marks),
                "fault": FAULTS[self.worst.fault],
            }
            return Outcome(_("Flaky: %(passes)d of %(all)d") % words, "warn", str(words["fault"]))
        return (
            Outcome(_("Passed"), "good")
            if self.passes
            else Outcome(str(FAULTS[self.worst.fault]), "bad")
        )

    @property
    def actual(self) -> list[str]:
        marks = self.worst
        others = [name for name in marks.called if name != self.skill.name]
        said = [_("Search did not put this skill before the model.")] * (marks.fault == "retrieval")
        if others:
            said.append(_("Called %s.") % ", ".join(map(shown, others)))
        if self.skill.name in marks.called:
            given = _arguments(self.skill, marks.given)
            said.append(_("Used this skill, with %s.") % given)
        elif not others or marks.asked:
            said.append(_("Asked a question.") if marks.asked else _("Called no skill."))
        return [*said, *marks.problems, *filter(None, [marks.remark])]


@dataclass(frozen=True)
class Line:
    case: Case
    expected: str
    draft: Attempts
    live: Attempts | None

    @property
    def change(self) -> int:
        return self.draft.passes - self.live.passes if self.live else 0


def lines_of(evaluation: Evaluation, trials: list[Trial]) -> list[Line]:
    """What got worse comes first, and then what else fails."""
    marks: dict[tuple[str, str], list[Marks]] = defaultdict(list)
    for trial in trials:
        marks[trial.side, trial.case.key].append(trial.marks)
    draft, lines = evaluation.draft, []
    for case in draft.all_cases:
        before = marks[Side.LIVE, case.key]
        live = Attempts(before, evaluation.live.definition) if evaluation.live and before else None
        lines.append(
            Line(case, expected_of(draft, case), Attempts(marks[Side.DRAFT, case.key], draft), live)
        )
    return sorted(lines, key=lambda it: (it.change >= 0, it.draft.worst.passed, it.change == 0))


def parts_of(evaluation: Evaluation) -> list[tuple[str, int, float | None, float | None]]:
    """Each part's label and weight, and the live version's and the draft's figures."""
    live, draft = evaluation.live_score.as_data(), evaluation.score.as_data()
    return [(str(PARTS[it]), WEIGHTS[it], live[it], draft[it]) for it in PARTS]


def expected_of(skill: SkillDefinition, case: Case) -> str:
    if case.asks:
        return _("A question, and no guess.")
    if not case.trigger:
        return _("Not this skill.")
    if case.params is None:
        return _("This skill.")
    params = Mask(frozenset(skill.sensitive)).hide(case.params)
    return _("This skill, with %s.") % _arguments(skill, params)


def _arguments(skill: SkillDefinition, arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return shown(arguments)[:200]
    values = {name: _("(any)") if it == ANY else shown(it)[:200] for name, it in arguments.items()}
    said = (f"{label_of(name, skill.inputs.get(name, {}))} {it}" for name, it in values.items())
    return ", ".join(said) or _("no arguments")
