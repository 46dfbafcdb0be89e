"""The form for one step. It can be saved with problems, which block only publishing."""

import copy
from typing import Any, Self

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.forms import Checkboxes
from accounts.models import Group
from accounts.staleness import Unshown
from audit.actors import Actor
from countersign import jsontext
from countersign.errors import Refused
from countersign.typed_numbers import WholeNumberField
from skills.calls.descriptions import label_of
from skills.calls.value_boxes import sensitive_paths_of
from skills.catalog.admin.forms import TextBox
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.parts import checked_duration
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import (
    MOST_ROUNDS,
    Confirmation,
    Delegation,
    Repeat,
    name_and_pin,
)
from skills.catalog.drafts import save_draft
from skills.catalog.models import LanguageModel, Skill
from skills.catalog.models.skills import with_live_versions
from skills.catalog.own_words import of_skill
from skills.catalog.workflows import edits
from skills.catalog.workflows.edits import Data
from skills.catalog.workflows.members import Members
from skills.catalog.workflows.scopes import places_in
from skills.console.authoring.editor.typed_values import length_of_time
from skills.console.authoring.history import DraftEdit
from skills.console.workflows.answers import Answer
from skills.console.workflows.inputs import ConditionInput, Sources, ValueInput

AFTER_A_FAILURE = {
    "stop": gettext_lazy("Stop"),
    "undo": gettext_lazy("Undo the finished steps, last first, and stop"),
    "continue": gettext_lazy("Go on without it"),
}


def usable_skills(workflow: Skill) -> dict[str, str]:
    """The label of each live skill, by NAME@MAJOR."""
    skills = Skill.objects.filter(successor=None).exclude(pk=workflow.pk)
    live = (skill.live for skill in with_live_versions(skills) if skill.live)
    return {
        f"{it.definition.name}@{it.major}": of_skill(it.definition.label, it.definition)
        for it in live
    }


class StepForm(DraftEdit):
    """Bind it only to a skill that is locked, as it saves the whole draft."""

    title = forms.CharField(label=gettext_lazy("Title"), required=False, max_length=200)

    def __init__(self, data: QueryDict | None, skill: Skill, definition: Data, id: str) -> None:
        """`definition` is the draft's data, with this step already in its place."""
        self.skill, self._definition, self._posted = skill, definition, data
        self._stored = edits.step_named(definition["action"]["workflow"], id)
        draft = SkillDefinition.model_validate(definition)
        assert draft.action.workflow
        self._place = next(
            it for it in places_in(draft.action.workflow.steps, ())[0] if it.step.id == id
        )
        self.step, self._draft = self._place.step, draft
        self.sources = Sources(draft, self._place.scope)
        super().__init__(data, skill)

    def stored_id(self) -> str | None:
        workflow = self.skill.draft.action.workflow
        is_stored = workflow and any(it.id == self.step.id for it in workflow.every_step)
        return self.step.id if is_stored else None

    def as_stored(self) -> Self | None:
        if not self.stored_id():
            return None
        return type(self)(None, self.skill, copy.deepcopy(self.skill.data), self.step.id)

    def unshown(self) -> dict[str, Unshown]:
        if not self.step.agent:
            return {}
        stored = jsontext.dumps(self.step.agent.returns)
        return {"returns": Unshown(_("It must answer with"), stored)}

    def replaces(self, name: str) -> bool:
        return True  # every row of the answer is posted

    def next_step(self) -> str:
        caveat = _("The fields of its answer are not merged: saving again keeps only yours.")
        return f"{super().next_step()}\n{caveat}" if self.step.agent else super().next_step()

    @property
    def sensitive_boxes(self) -> str:
        """For data-sensitive: the boxes of its skills' sensitive parameters."""
        used = {"with": self.step.skill, "spare": self.step.fallback and self.step.fallback.skill}
        members = {key: it for key, name in used.items() if name and (it := Members().get(name))}
        names = (name for key, it in members.items() for name in sensitive_paths_of(it, f"{key}-"))
        return jsontext.dumps([*names])

    def if_gone(self) -> str:
        return _("This step was deleted after you opened it. Saving again puts it back.")

    def delete(self, actor: Actor) -> bool:
        """False after adding the refusal to the form."""
        try:
            if self.stored_id():
                self.refuse_if_stale()
                data = copy.deepcopy(self.skill.data)
                edits.remove(data["action"]["workflow"], self.step.id)
                save_draft(parse(SkillDefinition, data), actor=actor)
        except Refused as refusal:
            self.show(refusal)
            return False
        return True

    def prepare(self) -> None:
        step, offered = self.step, usable_skills(self.skill)
        self.initial = {
            "title": step.title,
            "on_failure": step.on_failure,
        }
        self.condition = ConditionInput(
            self, "if", _("Run it"), _("Always"), step.condition, self.sources
        )
        self.inputs = self._inputs("with", step.skill, step.arguments)
        self._prepare_for_failure(offered)
        if step.skill:
            self._prepare_skill(step.skill, offered)
        elif step.repeat:
            self._prepare_repeat(step.repeat)
        elif step.agent:
            self._prepare_agent(step.agent, offered)
        elif step.confirm:
            self._prepare_confirm(step.confirm)

    def _prepare_for_failure(self, offered: dict[str, str]) -> None:
        step, spare = self.step, self.step.fallback
        self.spare_inputs = self._inputs("spare", spare.skill, spare.arguments) if spare else {}
        if step.skill or step.agent:
            chosen = spare.skill if spare else ""
            choices = {chosen: chosen} | {"": _("No other skill")} | offered
            field = forms.ChoiceField(label=_("If it fails, try"), choices=choices.items())
            self._add("fallback", field, chosen)
        endings = dict(AFTER_A_FAILURE)
        if step.repeat:
            endings["continue"] = gettext_lazy("Go on, if only its condition never held")
        elif step.kind in ("steps", "parallel"):
            del endings["continue"]
        self.fields["on_failure"] = forms.ChoiceField(
            label=_("After a failure"), choices=endings.items()
        )

    def _prepare_repeat(self, terms: Repeat) -> None:
        self.fields["max"] = WholeNumberField(
            label=_("At most, times"), min_value=1, max_value=MOST_ROUNDS, initial=terms.max
        )
        label, never = _("Stop repeating when"), _("Never: run every round")
        ending = Sources(self._draft, self._place.at_the_end)
        self.until = ConditionInput(self, "until", label, never, terms.until, ending)
        hint = _("Such as 30s or 5m. If this is empty, the next round begins at once.")
        wait = forms.CharField(
            label=_("Wait between rounds"), help_text=hint, validators=[_duration]
        )
        self._add("wait", wait, terms.wait)
        label = _("Gather from each round")
        self.gathering = {"gather": ValueInput(self, "gather", label, {}, terms.gather, ending)}

    def _prepare_agent(self, terms: Delegation, offered: dict[str, str]) -> None:
        self._add("text", TextBox(label=_("Goal"), rows=3), self.sources.brackets.show(terms.goal))
        own = {name_and_pin(it)[0]: it for it in terms.skills}
        choices = {it: it for it in own.values()}
        choices |= {own.get(name_and_pin(it)[0], it): label for it, label in offered.items()}
        skills = Checkboxes(label=_("Skills that it may use"), choices=choices.items())
        self._add("skills", skills, list(terms.skills))
        names = filter(None, [*LanguageModel.objects.values_list("name", flat=True), terms.model])
        models = {"": _("The calling agent's")} | {it: it for it in names}
        self._add("model", forms.ChoiceField(label=_("Model"), choices=models.items()), terms.model)
        self.answer = Answer(self._posted, terms.returns)

    def _prepare_skill(self, pinned: str, offered: dict[str, str]) -> None:
        name, pin = name_and_pin(pinned)
        self._newest = next((it for it in offered if name_and_pin(it)[0] == name), pinned)
        if pin and self._newest != pinned:
            label = _("Move from %(old)s to %(new)s") % {"old": pinned, "new": self._newest}
            self._add("upgrade", forms.BooleanField(label=label), False)

    def _prepare_confirm(self, terms: Confirmation) -> None:
        self._add("text", TextBox(label=_("Question")), self.sources.brackets.show(terms.summary))
        self._shown = {f"${{{it.path}}}": it.label for it in self.sources.all}
        ticked = [it for it in terms.preview.values() if isinstance(it, str) and it in self._shown]
        self._add(
            "preview", Checkboxes(label=_("Show with it"), choices=self._shown.items()), ticked
        )
        groups = [*Group.objects.values_list("name", flat=True), terms.reviewers]
        deciders = {"": _("Whoever approves this skill"), "requester": _("The requester")}
        deciders |= {f"group:{it}": _("A reviewer in %s") % it for it in groups if it}
        group = f"group:{terms.reviewers}" if terms.reviewers else ""
        who = "requester" if terms.by == "requester" else group
        self._add("who", forms.ChoiceField(label=_("Who confirms"), choices=deciders.items()), who)
        hint = _("Such as 30 minutes or 7 days. If this is empty, the skill's own time applies.")
        lasts = forms.CharField(label=_("Expires after"), help_text=hint)
        self._add("expires_after", lasts, terms.expires_after)

    def clean_expires_after(self) -> str | None:
        return length_of_time(text) if (text := self.cleaned_data["expires_after"]) else None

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
                of_skill(label_of(name, schema), member),
                schema,
                stored.get(name),
                self.sources,
                member.parameters if member else None,
            )
            inputs[name].is_required = bool(member and name in member.needed)
        return inputs

    @property
    def wants_more(self) -> bool:
        """Whether another skill was chosen, whose inputs are still to be filled in."""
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
            step["repeat"] |= {
                "wait": typed["wait"] or None,
                "gather": self.gathering["gather"].read(),
            }
        elif self.step.agent:
            step["agent"] |= {
                "goal": self.sources.brackets.read(typed["text"]),
                "skills": typed["skills"],
                "model": typed["model"] or None,
            }
            step["agent"]["returns"] = self.answer.read()
            if self.answer.has_mistakes:
                self.add_error(None, _("Correct what is marked in its answer."))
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
        stored["expires_after"] = typed["expires_after"]
        if "who" in self.changed_data:
            by, _colon, group = typed["who"].partition(":")
            stored |= {"by": "reviewer" if group else by or None, "reviewers": group or None}
        return stored

    def save(self, actor: Actor) -> Skill:
        edits.replace(self._definition["action"]["workflow"], self._written)
        if self.step.agent:
            self.answer.follow_renames(self._definition, self.step.id)
        if by := {"up": -1, "down": 1}.get(self.data.get("move", "")):
            edits.move(self._definition["action"]["workflow"], self.step.id, by)
        draft = parse(SkillDefinition, self._definition)
        return save_draft(draft, actor=actor, revision=self.skill.revision)


def _duration(text: str) -> None:
    try:
        checked_duration(text)
    except ValueError as error:
        raise forms.ValidationError(str(error)) from None


def _read(inputs: dict[str, ValueInput]) -> Data:
    return {name: value for name, it in inputs.items() if (value := it.read()) is not None}


def _shared(arguments: Data, pinned: str) -> Data:
    member = Members().get(pinned)
    return {name: value for name, value in arguments.items() if member and name in member.inputs}
