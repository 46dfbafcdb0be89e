"""Importing skills, exporting one, and reviewing the MCP tools that their servers changed."""

import io
import zipfile
from collections import Counter
from functools import partial
from itertools import chain
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.console import page, posted, render_page, reporting_refusals, require, viewer
from accounts.models import Person
from accounts.roles import Role
from accounts.submissions import note_done
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import in_english, retold
from skills.catalog.admin.forms import TextBox
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.drafts import connections_open_to
from skills.catalog.models import Connection, Skill
from skills.catalog.releases.changes import diff
from skills.imports import importer, remote_tools
from skills.imports.bundles import LARGEST_FILE, Bundle, members_in
from skills.imports.importer import carry_out
from skills.imports.models import Preview
from skills.imports.plans import PlannedItem, plan
from skills.imports.skillmd.writer import files_of
from skills.imports.sources import Offer, offer_of_files, offer_of_server
from skills.imports.teams import for_author

SOURCES = {
    "files": gettext_lazy("Files"),
    "text": gettext_lazy("Pasted text"),
    "server": gettext_lazy("An MCP server"),
}
NO_CONNECTION = gettext_lazy("Choose where these skills' calls go.")
ORDER = ("rejected", "changed", "new", "unchanged")


class SourceForm(forms.Form):
    source = forms.ChoiceField(
        label=gettext_lazy("Import from"),
        choices=SOURCES,
        widget=forms.RadioSelect({"class": "cs-options"}),
    )
    text = TextBox(
        label=gettext_lazy("OpenAPI, function definitions or a SKILL.md"), rows=8, code=True
    )
    connection = forms.ChoiceField(
        label=gettext_lazy("Connection"),
        required=False,
        help_text=gettext_lazy("Where the skills' calls go. An administrator sets these up."),
    )

    def __init__(self, data: Any, uploads: list["UploadedFile[bytes]"], author: Person) -> None:
        super().__init__(data, initial={"source": "files"})
        self.uploads, self.lacks_connection = uploads, False
        self.connections = {it.name: it for it in connections_open_to(author)}
        field = self.fields["connection"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = {
            "": gettext_lazy("None, as for a SKILL.md"),
            **{it: it for it in self.connections},
        }
        if len(self.connections) == 1:  # a browser forgets the files if the form comes back
            [field.initial] = self.connections

    def read(self) -> tuple[str, Offer] | None:
        """The source's name and offer, or None after adding the errors to the form."""
        try:
            with in_english():
                title, offer = self._read(self.connections.get(self.cleaned_data["connection"]))
        except Refused as refusal:
            self.add_error(None, retold(refusal.message))
            return None
        if self.lacks_connection:
            self.add_error("connection", NO_CONNECTION)
        elif len(offer.items) == 1 and offer.items[0].reason:
            self.add_error(None, f"{offer.items[0].source}: {retold(offer.items[0].reason)}")
        return None if self.errors else (title, offer)

    def _read(self, connection: Connection | None) -> tuple[str, Offer]:
        if self.cleaned_data["source"] == "server":
            if not connection:
                self.lacks_connection = True
                return "", Offer()
            return connection.name, offer_of_server(connection)
        files = self._files()
        bundle = Bundle(chain.from_iterable(members_in(*file) for file in files))
        offer = offer_of_files(bundle, partial(self._connection, connection))
        return ", ".join(name for name, _content in files), offer

    def _files(self) -> list[tuple[str, bytes]]:
        text = self.cleaned_data["text"]
        if self.cleaned_data["source"] == "text" and text:
            is_markdown = text.startswith("---") and "\n---" in text
            return [("SKILL.md" if is_markdown else str(SOURCES["text"]), text.encode())]
        if self.cleaned_data["source"] == "text":
            raise Refused("invalid_request", str(gettext_lazy("There is nothing in it to import.")))
        if not self.uploads:
            raise Refused("invalid_request", str(gettext_lazy("Choose a file first.")))
        return [(file.name or "", file.read(LARGEST_FILE + 1)) for file in self.uploads]

    def _connection(self, chosen: Connection | None, document: Any) -> ConnectionDefinition:
        if chosen:
            return chosen.definition
        self.lacks_connection = True
        raise Refused("invalid_request", str(NO_CONNECTION))


@page(Role.AUTHOR)
def choose_source(request: HttpRequest) -> HttpResponse:
    form = SourceForm(posted(request), request.FILES.getlist("files"), viewer(request))
    if form.is_valid() and (read := form.read()):
        title, offer = read
        return redirect("import_preview", importer.keep(offer, title, viewer(request)).id)
    return render_page(
        request, "imports/source.html", title=gettext_lazy("Import skills"), form=form
    )


@page(Role.AUTHOR)
def preview(request: HttpRequest, id: str) -> HttpResponse:
    kept = get_object_or_404(Preview, pk=id, person=viewer(request))
    taken, actor = set(request.POST.getlist("take")), viewer(request).actor
    with in_english():
        steps = dict(enumerate(for_author(plan(importer.items_of(kept)), viewer(request))))
        chosen = {number: step for number, step in steps.items() if str(number) in taken}
        done = dict(zip(chosen, carry_out(chosen.values(), actor=actor), strict=True))
    if request.method == "POST" and not done:
        messages.error(request, gettext_lazy("Tick what you want to import."))
    elif done:
        # Not back to the preview, which would have all the rest ticked.
        to = reverse("admin:catalog_skill_changelist")
        note_done(request, _("What you ticked has been imported."), to=to)
    shown = (
        done | {number: step for number, step in steps.items() if step.reason} if done else steps
    )
    return render_page(
        request,
        "imports/preview.html",
        title=gettext_lazy("Import skills"),
        preview=kept,
        is_done=bool(done),
        connections=sorted({it.item.connection for it in shown.values() if not it.reason} - {""}),
        counts=Counter(step.state for step in shown.values()),
        lines=_lines(shown, with_changes=not done),
        tags=sorted(
            Counter(tag for step in shown.values() for tag in step.item.tags).items(),
            key=lambda it: it[0].casefold(),
        ),
    )


def _lines(steps: dict[int, PlannedItem], *, with_changes: bool) -> list[dict[str, Any]]:
    names = [step.name for step in steps.values()]
    skills = Skill.objects.in_bulk(names, field_name="name")
    lines = []
    for number, step in sorted(steps.items(), key=lambda it: ORDER.index(it[1].state)):
        skill = None if step.reason else skills.get(step.name)
        is_change = with_changes and step.state == "changed"
        changes = (
            diff(skill.data, step.draft.as_data()) if is_change and skill and step.draft else []
        )
        line = {"number": number, "step": step, "skill": skill, "changes": changes}
        lines.append(line | {"tags": jsontext.dumps(step.item.tags)})
    return lines


@page(Role.AUTHOR, Role.ADMIN, Role.AUDITOR)
def download(request: HttpRequest, id: str) -> FileResponse:
    skill, content = get_object_or_404(Skill, pk=id), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in files_of([skill.name]):
            archive.writestr(path, text)
    content.seek(0)
    return FileResponse(content, as_attachment=True, filename=f"{skill.name}.zip")


@page(Role.AUTHOR, Role.ADMIN, Role.AUDITOR)
def changed_tools(request: HttpRequest) -> HttpResponse:
    may_edit = viewer(request).has_role(Role.AUTHOR)
    if request.method == "POST":
        require(may_edit)
        with reporting_refusals(request):
            return _review(request) if "skill" in request.POST else _check_now(request)
        return redirect("changed_tools")
    return render_page(
        request,
        "imports/changed_tools.html",
        title=_("Changed MCP tools"),
        may_edit=may_edit,
        changes=[
            (it, remote_tools.fingerprint(it), diff(it.accepted, it.seen))
            for it in remote_tools.flagged()
        ],
    )


def _check_now(request: HttpRequest) -> HttpResponse:
    for connection in Connection.objects.filter(name__in=list(remote_tools.watched())):
        with reporting_refusals(request):
            remote_tools.check(connection)
            messages.success(request, _("Checked %s.") % connection.name)
    return redirect("changed_tools")


def _review(request: HttpRequest) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=jsontext.storable(request.POST.get("skill", "")))
    update, seen = "update" in request.POST, request.POST.get("seen", "")
    for note in remote_tools.review(skill, seen, update=update, actor=viewer(request).actor):
        messages.warning(request, note)
    if not update:
        messages.success(request, _("%s stays as it is.") % skill.name)
        return redirect("changed_tools")
    messages.success(request, _("Draft updated. Production is unchanged until you publish."))
    return redirect("admin:catalog_skill_change", skill.id)
