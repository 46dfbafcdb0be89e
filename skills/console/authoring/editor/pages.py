"""The editor's pages: choosing a start, the form and the YAML view."""

from django.contrib import messages
from django.core.signing import BadSignature
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from accounts.console import posted, require, viewer
from accounts.editing import FormAdmin
from audit import jsontext
from skills.catalog.models import Skill
from skills.console.authoring.editor.draft_form import DraftForm
from skills.console.authoring.editor.form import SkillForm
from skills.console.authoring.editor.starts import TEMPLATES, Start
from skills.console.authoring.editor.yaml_form import YamlForm


def form_page(admin: FormAdmin, request: HttpRequest, id: str | None = None) -> HttpResponse:
    skill = _opened(admin, request, id)
    if request.method != "POST":
        if start := Start.draft_of(skill) if skill else _chosen_start(request):
            return _respond(admin, request, SkillForm(None, skill, start), "skill")
        choices = {"templates": TEMPLATES, "skills": Skill.objects.all()}
        return admin.render(request, "authoring/editor/start.html", None, **choices)
    try:
        form = SkillForm(request.POST, skill, Start.unseal(request.POST.get("start", "")))
    except BadSignature:
        messages.error(request, _("Nothing was saved. That page was incomplete, so start again."))
        return redirect(request.get_full_path())
    if "refresh" in request.POST:
        return render(request, "authoring/editor/fields.html", {"form": form, "may_edit": True})
    return _respond(admin, request, form, "skill")


def yaml_page(admin: FormAdmin, request: HttpRequest, id: str | None = None) -> HttpResponse:
    skill = _opened(admin, request, id)
    form = YamlForm(posted(request), skill)
    return _respond(admin, request, form, "editor/yaml", stay="yaml")


def _opened(admin: FormAdmin, request: HttpRequest, id: str | None) -> Skill | None:
    skill = get_object_or_404(Skill, pk=id) if id else None
    require(admin.has_change_permission(request) or (bool(skill) and request.method != "POST"))
    return skill


def _chosen_start(request: HttpRequest) -> Start | None:
    start = request.GET.get("start", "")
    if start in TEMPLATES:
        return Start.template(start)
    if start == "empty":
        return Start()
    copied = Skill.objects.filter(name=jsontext.storable(request.GET.get("copy", ""))).first()
    return Start.copy_of(copied) if copied else None


def _respond(
    admin: FormAdmin, request: HttpRequest, form: DraftForm, page: str, stay: str = "change"
) -> HttpResponse:
    if not (form.is_bound and (saved := form.submit(viewer(request).actor))):
        return admin.render(request, f"authoring/{page}.html", form.row, form=form)
    if form.row and form.row.revision == saved.revision:
        messages.info(request, _("The draft had no changes to save."))
    else:
        messages.success(request, _("Draft saved. Production is unchanged until you publish."))
    if saved.draft.action.workflow and not saved.draft.action.workflow.steps:
        stay = "steps"
    following = next((name for name in ("publish", "try") if name in request.POST), stay)
    return redirect(admin.url(following, saved.pk))
