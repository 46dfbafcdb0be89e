"""The evaluation page, and the publish page's panel that says whether a draft is ready."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.console import reporting_refusals, require, viewer
from accounts.forms import FormAdmin
from accounts.roles import Role
from approvals.cards import Outcome
from audit.masking import Mask
from countersign.errors import Refused
from countersign.messages import retold
from skills.calls.descriptions import in_a_line, label_of, shown
from skills.catalog.definitions.skill import ANY, Case, SkillDefinition
from skills.catalog.models import LanguageModel, Skill
from skills.catalog.own_words import notice_of
from skills.evals import evaluations
from skills.evals.evaluations import evaluations_by_version
from skills.evals.models import OPEN, Evaluation, Side, Trial
from skills.evals.readiness import override, readiness_of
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

EARLIER_SHOWN = VERSIONS_CHARTED = 12


@dataclass(frozen=True)
class Attempts:
    """The trials of one case against either the draft or the live version."""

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
        return [*said, *map(retold, filter(None, [*marks.problems, marks.remark]))]


@dataclass(frozen=True)
class Line:
    case: Case
    expected: str
    draft: Attempts
    live: Attempts | None

    @property
    def change(self) -> int:
        return self.draft.passes - self.live.passes if self.live else 0


class ButtonForm(forms.Form):
    do = forms.ChoiceField(choices=[(it, it) for it in ("start", "cancel", "override")])
    model = forms.CharField(required=False)
    repeats = forms.IntegerField(required=False)
    reason = forms.CharField(required=False, max_length=2000)
    revision = forms.IntegerField(required=False)


def evaluation_panel(skill: Skill) -> dict[str, Any]:
    """What `evals/readiness.html` shows."""
    under_way = skill.evaluations.filter(state__in=OPEN).annotate(
        all=Count("trials"), done=Count("trials__outcome")
    )
    last = skill.evaluations.exclude(state=Evaluation.State.CANCELLED).first()
    return {
        "readiness": readiness_of(skill),
        "under_way": under_way.first(),
        "failure": retold(last.message) if last and last.revision == skill.revision else "",
        "is_tested": evaluations.is_tested(skill),
        "models": evaluations.models_for(skill),
        "repeats": range(1, evaluations.MOST_REPEATS + 1),
    }


def evaluation_page(
    admin: FormAdmin, request: HttpRequest, id: str, evaluation_id: str = ""
) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=id)
    finished = skill.evaluations.filter(state=Evaluation.State.FINISHED)
    shown = get_object_or_404(finished, pk=evaluation_id) if evaluation_id else finished.first()
    panel = evaluation_panel(skill)
    # While an evaluation runs, the page reloads every second, so skip the results it will replace.
    is_replaced = panel["under_way"] and not evaluation_id
    return admin.render(
        request,
        "evals/evaluation.html",
        skill,
        **panel,
        **(_results(shown) if shown and not is_replaced else {}),
        by_version=list(evaluations_by_version(skill).items())[-VERSIONS_CHARTED:],
        earlier=finished.defer("data")[:EARLIER_SHOWN],
    )


def press(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    skill, person, form = get_object_or_404(Skill, pk=id), viewer(request), ButtonForm(request.POST)
    is_override = request.POST.get("do") == "override"
    require(person.has_role(Role.ADMIN) if is_override else admin.has_change_permission(request))
    with reporting_refusals(request):
        if not form.is_valid():
            raise Refused("invalid", _("This page is incomplete. Open it again."))
        typed = form.cleaned_data
        if typed["do"] == "start":
            repeats = typed["repeats"] or 1
            evaluations.start(skill.name, actor=person.actor, model=typed["model"], repeats=repeats)
        elif typed["do"] == "override":
            override(skill.name, typed["reason"], revision=typed["revision"], admin=person)
            messages.success(request, _("An author can now publish this draft."))
        else:
            for evaluation in skill.evaluations.filter(state__in=OPEN):
                evaluations.cancel(evaluation, actor=person.actor)
    return redirect(
        admin.url("publish" if request.POST.get("on") == "publish" else "evaluation", id)
    )


def _results(evaluation: Evaluation) -> dict[str, Any]:
    trials = list(evaluation.trials.all())
    neighbours = [it for it in trials if it.side == Side.NEIGHBOUR]
    model = LanguageModel.named(evaluation.model)
    return {
        "evaluation": evaluation,
        "notice": model and notice_of(model.definition),
        "parts": parts_of(evaluation),
        "lines": lines_of(evaluation, trials),
        "neighbours": list(dict.fromkeys(it.owner for it in neighbours)),
        "neighbour_cases": len(neighbours),
        "stolen": [it for it in neighbours if it.is_stolen],
    }


def lines_of(evaluation: Evaluation, trials: list[Trial]) -> list[Line]:
    """A line for each case: regressions first, then other failures."""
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
    worded = {
        name: in_a_line(it, skill.inputs.get(name, {})) if isinstance(it, dict | list) else it
        for name, it in arguments.items()
    }
    values = {name: _("(any)") if it == ANY else shown(it)[:200] for name, it in worded.items()}
    said = (f"{label_of(name, skill.inputs.get(name, {}))} {it}" for name, it in values.items())
    return ", ".join(said) or _("no arguments")
