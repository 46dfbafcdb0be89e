"""The form for one step. It may be saved before it is sound; publishing is what waits for that."""

import copy
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.editing import Checkboxes, EditForm
from accounts.models import Group
from audit.actors import Actor
from skills.calls.describing import label_of
from skills.catalog.admin.fields import TextBox
from skills.catalog.definitions.parsing import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import MOST_ROUNDS, name_and_pin
from skills.catalog.drafting import save_draft
from skills.catalog.models import Skill
from skills.catalog.workflows import editing
from skills.catalog.workflows.editing import Data
from skills.catalog.workflows.members import Members
from skills.catalog.workflows.scopes import places_in
from skills.console.workflows import contracts
from skills.console.workflows.inputs import ConditionInput, Sources, ValueInput

AFTER_A_FAILURE = {
    "stop": gettext_lazy("Stop"),
    "undo": gettext_lazy("Undo the finished steps, last first, and stop"),
    "continue": gettext_lazy("Go on without it"),
}


def usable_skills(workflow: Skill) -> dict[str, str]:
    """Each live skill under the name that pins it to its present major."""
    skills = Skill.objects.filter(successor=None).exclude(pk=workflow.pk).select_related("live")
    live = (skill.live for skill in skills.defer("data") if skill.live)
    return {f"{it.definition.name}@{it.major}": it.definition.label for it in live}


class StepForm(EditForm[Skill]):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    title = forms.CharField(label=gettext_lazy("Title"), required=False, max_length=200)

    def __init__(self, data: QueryDict | None, skill: Skill, definition: Data, id: str) -> None:
        """`definition` is the draft's data, with this step already in its place."""
        self.skill, self._definition = skill, definition
        self._stored = editing.step_named(definition["action"]["workflow"], id)
        draft = SkillDefinition.model_validate(definition)
        assert draft.action.workflow
        self._place = next(
            it for it in places_in(draft.action.workflow.steps, ())[0] if it.step.id == id
        )
        self.step, self._draft = self._place.step, draft
        self.sources = Sources(draft, self._place.scope)
        super().__init__(data, skill)

    def prepare(self) -> None:
        step, sources = self.step, self.sources
        self.initial = {
            "revision": self.skill.revision,
            "title": step.title,
            "on_failure": step.on_failure,
        }
        self.condition = ConditionInput(
            self, "if", _("Run it"), _("Always"), step.condition, sources
        )
        self.inputs = self._inputs("with", step.skill, step.arguments)
        self.spare_inputs = (
            self._inputs("spare", step.fallback.skill, step.fallback.arguments)
            if step.fallback
            else {}
        )
        offered = usable_skills(self.skill)
        if step.skill or step.agent:
            spare = step.fallback.skill if step.fallback else ""
            choices = {spare: spare} | {"": _("No other skill")} | offered
            self._add(
                "fallback",
                forms.ChoiceField(label=_("If it fails, try"), choices=choices.items()),
                spare,
            )
        endings = {
            it: label
            for it, label in AFTER_A_FAILURE.items()
            if it != "continue" or step.kind not in ("steps", "parallel")
        }
        if step.repeat:
            endings["continue"] = gettext_lazy("Go on, if only its condition never held")
        self.fields["on_failure"] = forms.ChoiceField(
            label=_("After a failure"), choices=endings.items()
        )
        if step.skill:
            self._prepare_skill(step.skill, offered)
        elif step.repeat:
            label = _("At most, times")
            self.fields["max"] = forms.IntegerField(
                label=label, min_value=1, max_value=MOST_ROUNDS, initial=step.repeat.max
            )
            ending = Sources(self._draft, self._place.at_the_end)
            self.until = ConditionInput(
                self,
                "until",
                _("Stop repeating when"),
                _("Never: run every round"),
                step.repeat.until,
                ending,
            )
        elif step.agent:
            self._add(
                "text", TextBox(label=_("Goal"), rows=3), sources.brackets.show(step.agent.goal)
            )
            own = {name_and_pin(it)[0]: it for it in step.agent.skills}
            choices = {it: it for it in own.values()}
            choices |= {own.get(name_and_pin(it)[0], it): label for it, label in offered.items()}
            self._add(
                "skills",
                Checkboxes(label=_("Skills that it may use"), choices=choices.items()),
                list(step.agent.skills),
            )
            hint = _(
                "One to a line, such as “remedy: refund, apology”, “amount: number” or “reply”."
            )
            self._add(
                "returns",
                TextBox(label=_("It must answer with"), help_text=hint),
                contracts.spell(step.agent.returns),
            )
        elif step.confirm:
            self._prepare_confirm()

    def _prepare_skill(self, pinned: str, offered: dict[str, str]) -> None:
        name, pin = name_and_pin(pinned)
        self._newest = next((it for it in offered if name_and_pin(it)[0] == name), pinned)
        if pin and self._newest != pinned:
            label = _("Move from %(old)s to %(new)s") % {"old": pinned, "new": self._newest}
            self._add("upgrade", forms.BooleanField(label=label), False)

    def _prepare_confirm(self) -> None:
        terms = self.step.confirm
        assert terms
        self._add("text", TextBox(label=_("Question")), self.sources.brackets.show(terms.summary))
        self._shown = {f"${{{it.path}}}": it.label for it in self.sources.all}
        ticked = [it for it in terms.preview.values() if isinstance(it, str) and it in self._shown]
        self._add(
            "preview", Checkboxes(label=_("Show with it"), choices=self._shown.items()), ticked
        )
        groups = [*Group.objects.values_list("name", flat=True), terms.reviewers]
        deciders = {"": _("Whoever approves this skill"), "requester": _("The requester")}
        deciders |= {f"group:{it}": _("A reviewer in %s") % it for it in groups if it}
        who = (
            "requester"
            if terms.by == "requester"
            else f"group:{terms.reviewers}"
            if terms.reviewers
            else ""
        )
        self._add("who", forms.ChoiceField(label=_("Who confirms"), choices=deciders.items()), who)

    def _add(self, name: str, field: forms.Field, initial: Any) -> None:
        field.required, field.initial = name == "text", initial
        self.fields[name] = field

    def _inputs(self, prefix: str, pinned: str | None, stored: Data) -> dict[str, ValueInput]:
        member = Members().get(pinned) if pinned else None
        schemas: Data = (member.inputs if member else {}) | {
            it: {} for it in stored if not (member and it in member.inputs)
        }
        inputs = {}
        for name, schema in schemas.items():
            inputs[name] = ValueInput(
                self,
                f"{prefix}-{name}",
                label_of(name, schema),
                schema,
                stored.get(name),
                self.sources,
            )
            inputs[name].is_required = bool(
                member and name in member.parameters.get("required", []) and "default" not in schema
            )
        return inputs

    @property
    def wants_more(self) -> bool:
        """Another skill was chosen, and its inputs are still to be filled in."""
        return "upgrade" in self.changed_data or (
            "fallback" in self.changed_data and bool(self.cleaned_data["fallback"])
        )

    def clean(self) -> None:
        if self.errors:
            return
        typed, step = self.cleaned_data, copy.deepcopy(self._stored)
        step |= {
            "title": typed["title"],
            "if": self.condition.read(),
            "on_failure": typed["on_failure"],
        }
        step["with"] = _read(self.inputs)
        if spare := typed.get("fallback"):
            kept = (
                _read(self.spare_inputs)
                if "fallback" not in self.changed_data
                else _shared(step["with"], spare)
            )
            step["fallback"] = {"skill": spare, "with": kept}
        else:
            step.pop("fallback", None)
        if typed.get("upgrade"):
            step["skill"] = self._newest
        if self.step.repeat:
            step["repeat"] |= {"max": typed["max"], "until": self.until.read()}
        elif self.step.agent:
            step["agent"] |= {
                "goal": self.sources.brackets.read(typed["text"]),
                "skills": typed["skills"],
            }
            if "returns" in self.changed_data:
                step["agent"]["returns"] = contracts.read(typed["returns"], self.step.agent.returns)
        elif self.step.confirm:
            step["confirm"] = self._confirmation(step["confirm"])
        self._written = step

    def _confirmation(self, stored: Data) -> Data:
        typed = self.cleaned_data
        was = stored.get("preview", {})
        own = {
            label: it
            for label, it in was.items()
            if it in typed["preview"] or str(it) not in self._shown
        }
        added = {self._shown[it]: it for it in typed["preview"] if it not in was.values()}
        stored |= {"summary": self.sources.brackets.read(typed["text"]), "preview": own | added}
        if "who" in self.changed_data:
            by, _colon, group = typed["who"].partition(":")
            stored |= {"by": "reviewer" if group else by or None, "reviewers": group or None}
        return stored

    def save(self, actor: Actor) -> Skill:
        editing.replace(self._definition["action"]["workflow"], self._written)
        if by := {"up": -1, "down": 1}.get(self.data.get("move", "")):
            editing.move(self._definition["action"]["workflow"], self.step.id, by)
        draft = parse(SkillDefinition, self._definition)
        return save_draft(draft, actor=actor, revision=self.cleaned_data["revision"])


def _read(inputs: dict[str, ValueInput]) -> Data:
    return {name: value for name, it in inputs.items() if (value := it.read()) is not None}


def _shared(arguments: Data, pinned: str) -> Data:
    member = Members().get(pinned)
    return {name: value for name, value in arguments.items() if member and name in member.inputs}
