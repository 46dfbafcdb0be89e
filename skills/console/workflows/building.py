"""A workflow's Steps tab: its diagram, and the pages that add, change and move a step."""

import copy

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from accounts.console import posted, posted_number, reporting_refusals, require, viewer
from accounts.editing import FormAdmin
from audit.errors import Refused
from skills.catalog.definitions.parsing import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.drafting import save_draft
from skills.catalog.models import Skill
from skills.catalog.workflows import editing
from skills.catalog.workflows.checking import workflow_problems
from skills.catalog.workflows.editing import Data
from skills.console.workflows.diagram import boxes_of
from skills.console.workflows.output_form import OutputForm
from skills.console.workflows.step_form import StepForm, usable_skills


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


def add_step(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    skill, asked = _workflow(id), request.GET
    offered, data = usable_skills(skill), copy.deepcopy(skill.data)
    if not (step := _new_step(asked.get("kind", ""), asked.get("skill", ""), offered)):
        return admin.render(request, "workflows/add_step.html", skill, skills=offered)
    workflow = data["action"]["workflow"]
    step["id"] = editing.free_id(workflow, step["id"])
    try:
        editing.insert(workflow, step, after=asked.get("after", ""), inside=asked.get("inside", ""))
        return _respond(
            admin, request, StepForm(posted(request), skill, data, step["id"]), is_new=True
        )
    except (Refused, ValueError):
        raise Http404 from None


def edit_step(admin: FormAdmin, request: HttpRequest, id: str, step_id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    skill = _workflow(id)
    data = copy.deepcopy(skill.data)
    with reporting_refusals(request):
        if "delete" in request.POST:
            _delete(request, data, step_id)
            return redirect(admin.url("steps", id))
        return _respond(
            admin, request, StepForm(posted(request), skill, data, step_id), is_new=False
        )
    return redirect(admin.url("steps", id))


def edit_output(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    require(admin.has_change_permission(request))
    form = OutputForm(posted(request), skill := _workflow(id))
    if form.is_bound and form.submit(viewer(request).actor):
        return redirect(admin.url("steps", id))
    return admin.render(request, "workflows/output.html", skill, form=form)


def _workflow(id: str) -> Skill:
    skill = get_object_or_404(Skill, pk=id)
    if not skill.draft.action.workflow:
        raise Http404
    return skill


def _new_step(kind: str, pinned: str, offered: dict[str, str]) -> Data | None:
    if pinned in offered:
        return {"id": name_and_pin(pinned)[0], "title": offered[pinned], "skill": pinned}
    starts: dict[str, Data] = {
        "steps": {"id": "branch", "steps": []},
        "parallel": {"id": "together", "parallel": []},
        "repeat": {"id": "repeat", "repeat": {"max": 3}},
        "agent": {"id": "decide", "agent": {"goal": _("Decide what to do.")}},
        "confirm": {"id": "confirm", "confirm": {"summary": _("Go on?")}},
    }
    return starts.get(kind)


def _respond(
    admin: FormAdmin, request: HttpRequest, form: StepForm, *, is_new: bool
) -> HttpResponse:
    id = form.skill.pk
    if not (form.is_bound and form.submit(viewer(request).actor)):
        return admin.render(request, "workflows/step.html", form.skill, form=form, is_new=is_new)
    if form.wants_more:
        messages.info(request, _("Saved. Now look over the inputs of the skill that you chose."))
        return redirect(admin.url("step", id, form.step.id))
    return redirect(f"{admin.url('steps', id)}#step-{form.step.id}")


def _delete(request: HttpRequest, data: Data, step_id: str) -> None:
    editing.remove(data["action"]["workflow"], step_id)
    revision = posted_number(request, "revision")
    save_draft(parse(SkillDefinition, data), actor=viewer(request).actor, revision=revision)
