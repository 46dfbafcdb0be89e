"""The form for one case."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.editing import EditForm
from accounts.stale_forms import SeenField, Values, refuse_if_stale
from audit.actors import Actor
from audit.errors import Refused
from skills.calls.describing import label_of
from skills.catalog.admin.fields import TextBox
from skills.catalog.definitions.cases import Case
from skills.catalog.definitions.parsing import parse
from skills.catalog.models import Skill
from skills.catalog.own_words import of_skill
from skills.console.evals import notation
from skills.evals.cases import change_cases


class CaseForm(EditForm[Skill]):
    seen = SeenField()
    user_input = TextBox(label=_("What the user says"), required=True, max_length=2000)
    history = TextBox(
        label=_("Earlier turns"),
        help_text=_("If it is a follow-up. Start each turn with “User:” or “Agent:”."),
    )
    expectation = forms.ChoiceField(
        label=_("The agent should"),
        choices=notation.EXPECTATIONS.items(),
        initial="use",
        widget=forms.RadioSelect({"class": "cs-choices"}),
    )
    checks_arguments = forms.BooleanField(
        label=_("Check the arguments"),
        required=False,
        initial=True,
        help_text=_(
            "* stands for any value. An optional one that is left empty must not be given."
        ),
    )
    result = TextBox(
        label=_("The result should have"),
        help_text=_("Names of fields, between commas, or a whole example in JSON."),
    )
    kind = forms.ChoiceField(label=_("Kind"), choices=notation.KINDS.items())
    real = forms.BooleanField(label=_("Someone really said this"), required=False)

    def __init__(self, data: QueryDict | None, skill: Skill, case: Case | None) -> None:
        self.skill, self.case = skill, case
        super().__init__(data, skill)

    def prepare(self) -> None:
        draft, case = self.skill.draft, self.case
        expected = (case and case.params) or {}
        for name, schema in draft.inputs.items():
            choices = " / ".join(map(notation.spell_argument, schema.get("enum", [])))
            self.fields[f"for-{name}"] = forms.CharField(
                label=of_skill(label_of(name, schema), draft),
                required=False,
                initial=notation.spell_argument(expected[name]) if name in expected else "",
                widget=forms.TextInput({"placeholder": choices}),
            )
        if case:
            self.initial = {
                **dict(case),
                "history": notation.spell_history(case),
                "expectation": notation.expectation_of(case),
                "checks_arguments": case.params is not None,
                "result": notation.spell_result(case, draft),
            }
            self.initial["seen"] = self._stored_values()

    def _stored_values(self) -> Values:
        shown = {name: self[name].initial for name in self.fields if name != "seen"}
        return {name: it if isinstance(it, bool) else str(it or "") for name, it in shown.items()}

    @property
    def arguments(self) -> list[forms.BoundField]:
        return [self[f"for-{name}"] for name in self.skill.draft.inputs]

    def clean_history(self) -> Any:
        return notation.read_history(self.cleaned_data["history"])

    def clean_result(self) -> Any:
        return notation.read_result(self.cleaned_data["result"], self.skill.draft)

    def clean(self) -> None:
        typed, params = self.cleaned_data, {}
        is_used = typed.get("expectation") == "use"
        for name, schema in self.skill.draft.inputs.items() if is_used else ():
            field = self[f"for-{name}"]
            try:
                if text := typed.get(field.name):
                    params[name] = notation.read_argument(text, schema, str(field.label))
            except forms.ValidationError as error:
                self.add_error(field.name, error)
        # What was typed is never dropped just because the box was left unticked.
        typed["params"] = params if is_used and (params or typed["checks_arguments"]) else None
        typed["result"] = typed.get("result") if is_used else None

    def save(self, actor: Actor) -> Skill:
        typed = self.cleaned_data
        if self.case and typed["seen"]:
            refuse_if_stale(self, self._stored_values())
        data = {
            it: typed[it] for it in ("user_input", "history", "params", "result", "kind", "real")
        }
        case = parse(Case, data | notation.expecting(typed["expectation"]))
        was = [self.case.key] if self.case else []
        if case.key not in was and any(it.key == case.key for it in self.skill.draft.cases):
            raise Refused(
                "conflict", gettext("Another case says the same. Change that one instead.")
            )
        change_cases(self.skill.name, put=[case], delete=was, actor=actor)
        return self.skill
