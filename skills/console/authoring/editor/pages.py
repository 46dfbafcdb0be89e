"""The editor's pages: choosing a start, the form and the YAML view."""

from contextlib import suppress

from django import forms
from django.contrib import messages
from django.core.signing import BadSignature
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.console import posted, require, viewer
from accounts.forms import FormAdmin
from countersign import jsontext
from countersign.errors import Refused
from skills.catalog.admin.forms import TextBox
from skills.catalog.advice import Advice, advise
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.files import Place, read_documents
from skills.catalog.definitions.problems import Invalid, Problem
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill
from skills.console.authoring.editor.draft_form import DraftForm
from skills.console.authoring.editor.form import SkillForm
from skills.console.authoring.editor.starts import TEMPLATES, Start

SOURCE = "YAML"


def form_page(admin: FormAdmin, request: HttpRequest, id: str | None = None) -> HttpResponse:
    skill = _opened(admin, request, id)
    if request.method != "POST":
        if start := Start.draft_of(skill) if skill else _chosen_start(request):
            start = start if skill else start.for_author(viewer(request))
            return _respond(admin, request, SkillForm(None, skill, start), "skill")
        choices = {"templates": TEMPLATES, "skills": Skill.objects.all()}
        return admin.render(request, "authoring/editor/start.html", None, **choices)
    try:
        form = SkillForm(request.POST, skill, Start.unseal(request.POST.get("start", "")))
    except BadSignature:
        messages.error(request, _("Nothing was saved. That page was incomplete, so start again."))
        return redirect(request.get_full_path())
    if "refresh" in request.POST:
        form.follow_labels()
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


class YamlForm(DraftForm):
    opened = forms.CharField(widget=forms.HiddenInput, required=False)  # a sealed Start
    text = TextBox(
        label=gettext_lazy("Definition"),
        rows=16,
        code=True,
        required=True,
        strip=False,
        help_text=gettext_lazy("One skill, as in a definition file. Comments are not kept."),
    )

    place = Place(SOURCE)

    def prepare(self) -> None:
        self.base = self.row.data if self.row else {}
        self.initial["text"] = yamltext.dump({"kind": "skill", **self.base})
        self.initial["opened"] = Start(self.base).seal()
        with suppress(BadSignature):  # the text then replaces the whole draft
            self.base = Start.unseal(self.data.get("opened", "")).data

    def definition(self) -> SkillDefinition:
        document, *others = read_documents(self.cleaned_data["text"].encode(), SOURCE)
        self.place, skill = document.place, document.definition
        if others or not isinstance(skill, SkillDefinition):
            raise Invalid([Problem(("kind",), str(gettext_lazy("Write exactly one skill here.")))])
        if self.row and skill.name != self.row.name:
            message = gettext_lazy("A name cannot be changed. Copy the skill instead.")
            raise Invalid([Problem(("name",), str(message))])
        return skill

    def show(self, refusal: Refused) -> None:
        if isinstance(refusal, Invalid):
            self.add_error("text", "\n".join(self.place.locate(refusal.problems)))
        elif refusal.code == "invalid_definition":
            self.add_error("text", refusal.message)
        else:
            super().show(refusal)

    def advice(self) -> list[Advice]:
        return advise(self.row.draft) if self.row else []
