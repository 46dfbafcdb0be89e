"""Importing skills: choose a source, look at what it offers, and take some or all of it."""

from collections import Counter
from functools import partial
from itertools import chain
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from accounts.console import page, posted, render_page, viewer
from accounts.models import Person, Role
from audit.errors import Refused
from audit.language.retelling import retold
from audit.language.speaking import in_english
from skills.catalog.admin.fields import TextBox
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.diffs import diff
from skills.catalog.drafting import connections_open_to
from skills.catalog.models import Connection, Skill
from skills.imports import previews
from skills.imports.bundles import LARGEST_FILE, Bundle, members_in
from skills.imports.importing import carry_out
from skills.imports.models import Preview
from skills.imports.planning import Step, plan
from skills.imports.sources import Offer, offer_of_files, offer_of_server

SOURCES = {"files": _("Files"), "text": _("Pasted text"), "server": _("An MCP server")}
NO_CONNECTION = _("Choose where these skills' calls go.")
ORDER = ("rejected", "changed", "new", "unchanged")


class SourceForm(forms.Form):
    source = forms.ChoiceField(
        label=_("Import from"), choices=SOURCES, widget=forms.RadioSelect({"class": "cs-options"})
    )
    text = TextBox(label=_("OpenAPI, function definitions or a SKILL.md"), rows=8, code=True)
    connection = forms.ChoiceField(
        label=_("Connection"),
        required=False,
        help_text=_("Where the skills' calls go. An administrator sets these up."),
    )

    def __init__(self, data: Any, uploads: list["UploadedFile[bytes]"], author: Person) -> None:
        super().__init__(data, initial={"source": "files"})
        self.uploads, self.lacks_connection = uploads, False
        self.connections = {it.name: it for it in connections_open_to(author)}
        field = self.fields["connection"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = {"": _("None, as for a SKILL.md"), **{it: it for it in self.connections}}
        if len(self.connections) == 1:  # a browser forgets the files if the form comes back
            [field.initial] = self.connections

    def read(self) -> tuple[str, Offer] | None:
        """The source's name and what it offers, or None once the form says what is wrong."""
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
            raise Refused("invalid_request", str(_("There is nothing in it to import.")))
        if not self.uploads:
            raise Refused("invalid_request", str(_("Choose a file first.")))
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
        return redirect("import_preview", previews.keep(offer, title, viewer(request)).id)
    return render_page(request, "imports/source.html", title=_("Import skills"), form=form)


@page(Role.AUTHOR)
def preview(request: HttpRequest, id: str) -> HttpResponse:
    kept = get_object_or_404(Preview, pk=id, person=viewer(request))
    taken, actor = set(request.POST.getlist("take")), viewer(request).actor
    with in_english():
        steps = dict(enumerate(plan(previews.items_of(kept))))
        chosen = {number: step for number, step in steps.items() if str(number) in taken}
        done = dict(zip(chosen, carry_out(chosen.values(), actor=actor), strict=True))
    if request.method == "POST" and not done:
        messages.error(request, _("Tick what you want to import."))
    shown = (
        done | {number: step for number, step in steps.items() if step.reason} if done else steps
    )
    return render_page(
        request,
        "imports/preview.html",
        title=_("Import skills"),
        preview=kept,
        is_done=bool(done),
        connections=sorted({it.item.connection for it in shown.values() if not it.reason} - {""}),
        counts=Counter(step.state for step in shown.values()),
        lines=_lines(shown, with_changes=not done),
    )


def _lines(steps: dict[int, Step], *, with_changes: bool) -> list[dict[str, Any]]:
    names = [step.name for step in steps.values()]
    skills = Skill.objects.in_bulk(names, field_name="name")
    lines = []
    for number, step in sorted(steps.items(), key=lambda it: ORDER.index(it[1].state)):
        skill = None if step.reason else skills.get(step.name)
        is_change = with_changes and step.state == "changed"
        changes = (
            diff(skill.data, step.draft.as_data()) if is_change and skill and step.draft else []
        )
        lines.append({"number": number, "step": step, "skill": skill, "changes": changes})
    return lines
