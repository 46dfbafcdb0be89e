"""A workflow's Steps tab: its diagram, and the pages that add, change and move a step."""

import copy
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from accounts.console import posted, reporting_refusals, require, viewer
from accounts.forms import Checkboxes, FormAdmin
from audit.actors import Actor
from countersign.errors import Refused
from skills.calls.descriptions import label_of
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.drafts import locked_skill, save_draft
from skills.catalog.models import Skill
from skills.catalog.workflows import edits
from skills.catalog.workflows.checks import workflow_problems
from skills.catalog.workflows.edits import Data
from skills.catalog.workflows.scopes import places_in
from skills.console.authoring.history import DraftEdit
from skills.console.workflows.diagram import boxes_of
from skills.console.workflows.inputs import Sources, ValueInput
from skills.console.workflows.step_form import StepForm, usable_skills

SAVES_SEARCHED = 50


def steps_page(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    skill = _workflow(id)
    workflow, problems = skill.draft.action.workflow, list(workflow_problems(skill.draft))
    assert workflow
    return admin.render(
        request,
        "workflows/steps.html",
        skill,
        boxes=boxes_of(workflow.steps, problems),
        is_sound=not problems,
        output=list(workflow.output) if isinstance(workflow.output, dict) else workflow.output,
        output_problems=[
            f"{it.path[-1]}: {it.message}" for it in problems if "output" in it.path[:3]
        ],
    )


@transaction.atomic
def add_step(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    skill, asked = _to_edit(request, id), request.GET
    offered, data = usable_skills(skill), copy.deepcopy(skill.data)
    if not (step := _new_step(asked.get("kind", ""), asked.get("skill", ""), offered)):
        return admin.render(request, "workflows/add_step.html", skill, skills=offered)
    workflow = data["action"]["workflow"]
    step["id"] = edits.free_id(workflow, step["id"])
    try:
        edits.insert(workflow, step, after=asked.get("after", ""), inside=asked.get("inside", ""))
        return _respond(
            admin, request, StepForm(posted(request), skill, data, step["id"]), is_new=True
        )
    except (Refused, ValueError):
        raise Http404 from None


@transaction.atomic
def edit_step(admin: FormAdmin, request: HttpRequest, id: str, step_id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    skill = _to_edit(request, id)
    data = copy.deepcopy(skill.data)
    with reporting_refusals(request):
        if request.method == "POST":
            _put_back_if_deleted(skill, data["action"]["workflow"], step_id)
        return _respond(
            admin, request, StepForm(posted(request), skill, data, step_id), is_new=False
        )
    return redirect(admin.url("steps", id))


@transaction.atomic
def edit_output(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    form = OutputForm(posted(request), skill := _to_edit(request, id))
    if form.is_bound and form.submit(viewer(request).actor):
        return redirect(admin.url("steps", id))
    return admin.render(request, "workflows/output.html", skill, form=form)


def _workflow(id: str) -> Skill:
    skill = get_object_or_404(Skill, pk=id)
    if not skill.draft.action.workflow:
        raise Http404
    return skill


def _to_edit(request: HttpRequest, id: str) -> Skill:
    """Locked for a POST, so that its change is made to the draft as it is by now."""
    skill = _workflow(id)
    if request.method == "POST":
        locked_skill(skill.name)
        return _workflow(id)
    return skill


def _put_back_if_deleted(skill: Skill, workflow: Data, step_id: str) -> None:
    """So that what was typed for the step still has its form."""
    if not edits.has_step(workflow, step_id):
        for record in skill.history.all()[:SAVES_SEARCHED]:
            earlier = record.data["action"].get("workflow")
            if earlier and edits.has_step(earlier, step_id):
                edits.put_back(workflow, earlier, step_id)
                return


def _new_step(kind: str, pinned: str, offered: dict[str, str]) -> Data | None:
    if pinned in offered:
        return {"id": name_and_pin(pinned)[0], "title": offered[pinned], "skill": pinned}
    starts: dict[str, Data] = {
        "steps": {"id": "branch", "steps": []},
        "parallel": {"id": "together", "parallel": []},
        "repeat": {"id": "repeat", "repeat": {"max": 3}},
        # Later steps name its answer's fields after its title.
        "agent": {
            "id": "decide",
            "title": _("A model decides"),
            "agent": {"goal": _("Decide what to do.")},
        },
        "confirm": {"id": "confirm", "confirm": {"summary": _("Go on?")}},
    }
    return starts.get(kind)


def _respond(
    admin: FormAdmin, request: HttpRequest, form: StepForm, *, is_new: bool
) -> HttpResponse:
    id, actor, deletes = form.skill.pk, viewer(request).actor, "delete" in request.POST
    if deletes and form.delete(actor):
        return redirect(admin.url("steps", id))
    if deletes or not (form.is_bound and form.submit(actor)):
        return admin.render(request, "workflows/step.html", form.skill, form=form, is_new=is_new)
    if form.wants_more:
        messages.info(request, _("Saved. Now look over the inputs of the skill that you chose."))
        return redirect(admin.url("step", id, form.step.id))
    return redirect(f"{admin.url('steps', id)}#step-{form.step.id}")


class OutputForm(DraftEdit):
    """A workflow's output: a row for each declared or returned field, and boxes to add more."""

    def prepare(self) -> None:
        assert self.row
        draft, workflow = self.row.draft, self.row.draft.action.workflow
        assert workflow
        self.sources = Sources(draft, places_in(workflow.steps, ())[1])
        stored = workflow.output if isinstance(workflow.output, dict) else {}
        schemas: dict[str, Any] = {name: {} for name in stored} | fields_of(draft.returns)
        self.inputs = {
            name: ValueInput(
                self, f"out-{name}", label_of(name, schema), schema, stored.get(name), self.sources
            )
            for name, schema in schemas.items()
        }
        more = [
            (it.path, it.label)
            for it in self.sources.all
            if f"${{{it.path}}}" not in stored.values()
        ]
        self.fields["more"] = Checkboxes(label=_("Also give back"), choices=more, required=False)

    def clean(self) -> None:
        output: dict[str, Any] = {
            name: value for name, it in self.inputs.items() if (value := it.read()) is not None
        }
        for path in self.cleaned_data.get("more", []):
            name = path.rpartition(".")[2]
            if name in output:
                name = path.partition(".")[2].replace(".", "_")
            output[name] = f"${{{path}}}"
        self._output = output

    def save(self, actor: Actor) -> Skill:
        assert self.row
        data = copy.deepcopy(self.row.data)
        if self._output or self.inputs:  # or it is one expression, written in YAML
            data["action"]["workflow"]["output"] = self._output or None
        return save_draft(parse(SkillDefinition, data), actor=actor, revision=self.row.revision)
