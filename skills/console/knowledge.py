"""Knowledge bases: who may query each, its documents, and how well retrieval does."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from accounts.console import reporting_refusals, viewer
from accounts.forms import ChangeForm, Checkboxes, FormAdmin
from accounts.models import Group
from accounts.roles import Role
from audit.actors import Actor
from countersign import jsontext
from countersign.charsets import OFFERED
from countersign.errors import Refused
from countersign.locks import lock
from skills.builtin.knowledge import bases, search
from skills.builtin.models import KnowledgeBase
from skills.catalog.admin.forms import TextBox
from skills.files.sources import Source
from skills.files.storage import check_size


class BaseForm(ChangeForm[KnowledgeBase]):
    name = forms.CharField(label=_("Name"), max_length=64)
    description = TextBox(label=_("Description"), max_length=2000)
    groups = Checkboxes(
        label=_("Groups that may query it"),
        required=False,
        help_text=_("Authors in them may also change its documents."),
    )
    is_for_all = forms.BooleanField(
        label=_("Everyone may, even in a call that is for nobody named"), required=False
    )

    logged_as = ("knowledge.saved",)
    sections = {"": ["name", "description", "groups", "is_for_all"]}

    def prepare(self) -> None:
        self.offer("groups", [(it, it) for it in Group.objects.values_list("name", flat=True)])
        if self.row:
            self.initial = {name: getattr(self.row, name) for name in self.sections[""]}
            self.fields["name"].disabled = True

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if not self.row and KnowledgeBase.objects.filter(name=name).exists():
            raise forms.ValidationError(_("A knowledge base with this name exists already."))
        return name

    def lock(self, row: KnowledgeBase) -> None:
        lock(f"knowledge:{row.name}")

    def save(self, actor: Actor) -> KnowledgeBase:
        typed = {name: it for name, it in self.cleaned_data.items() if name != "seen"}
        return bases.save_base(**typed, actor=actor)


class QuestionForm(forms.Form):
    text = forms.CharField(label=_("Question"), max_length=500)
    expected = forms.CharField(label=_("Words that the right passage holds"), max_length=200)


class KnowledgeAdmin(FormAdmin):
    editor = BaseForm
    readers = (Role.AUTHOR,)
    list_display = ("name", "description")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("add/", self.edit, "add"),
            self.route("<slug:id>/change/", self.documents, "change"),
            self.route("<slug:id>/access/", self.edit, "access"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[KnowledgeBase]:
        return bases.kept_by(viewer(request))

    def edit(self, request: HttpRequest, id: str | None = None) -> HttpResponse:
        if id:
            get_object_or_404(self.get_queryset(request), pk=id)
        return super().edit(request, id)

    def documents(self, request: HttpRequest, id: str) -> HttpResponse:
        base = get_object_or_404(self.get_queryset(request), pk=id)
        form = QuestionForm(request.POST if "question" in request.POST else None)
        if request.method == "POST" and (not form.is_bound or form.is_valid()):
            _handle_button(request, base, form)
            return redirect(self.url("change", id))
        query = jsontext.storable(request.GET.get("q", ""))[:2000]
        context: dict[str, Any] = {
            "documents": base.documents.annotate(size=Count("passages")),
            "encodings": OFFERED,
            "query": query,
            "found": search.search([base], query, search.RECALL_AT) if query else [],
            "recall": search.recall_of(base),
        }
        return self.render(request, "knowledge/base.html", base, form=form, **context)


def _handle_button(request: HttpRequest, base: KnowledgeBase, form: QuestionForm) -> None:
    actor = viewer(request).actor
    removed, forgotten = (
        jsontext.storable(request.POST.get(it, "")) for it in ("remove", "forget")
    )
    for sent in request.FILES.getlist("documents"):
        name = jsontext.storable(sent.name or "")
        try:
            check_size(sent.size or 0)
            source = Source(name, sent.read(), request.POST.get("encoding", ""))
            bases.add_document(base, source, actor=actor)
            messages.success(request, _("Added %s.") % name)
        except Refused as refusal:
            messages.error(request, f"{name}: {refusal.message}")
    if document := base.documents.filter(pk=removed).first():
        bases.remove_document(document, actor=actor)
    with reporting_refusals(request):
        if form.is_bound:
            bases.set_question(base, **form.cleaned_data, actor=actor)
        elif forgotten:
            bases.set_question(base, forgotten, None, actor=actor)
