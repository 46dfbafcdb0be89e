"""The ledger's page: a view, its totals and its rows, and saving it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, reporting_refusals, viewer
from accounts.models import Person
from accounts.roles import Role
from countersign.errors import Refused
from countersign.messages import retold
from skills.catalog.conditions.comparisons import COMPARISONS
from skills.catalog.conditions.fields import Kind, told_apart
from skills.catalog.own_words import title_of
from skills.console.ledger.downloads import FORMATS, export
from skills.console.ledger.form import MOST_CONDITIONS, LedgerForm
from skills.console.ledger.found import Found, url_of
from skills.console.names import skill_titles
from skills.console.selects import LongSelect
from skills.ledger import conditions, saved_views
from skills.ledger.entries import Behind, catch_up
from skills.ledger.models import SavedView

TESTS = {
    **{">": "over", ">=": "at_least", "<": "under", "<=": "at_most"},
    **{"=": "is", "!=": "is_not", "~": "contains"},
}
BOXES = ("argument", "test", "value")  # of a condition, which the address holds as one `where`
FIRST, LAST = ("skill", "period", "ending"), ("sum", "group")
MORE = (
    *("since", "until", "dated", "zone", "requester", "approver", "agent", "standing"),
    *("status", "include", "order"),
)
MOST_PEOPLE = 500  # to suggest

for_auditors = page(
    Role.AUDITOR, filters=(*LedgerForm.base_fields, *BOXES), repeatable=("where", *BOXES)
)


class ViewNameForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=100)


@dataclass(frozen=True)
class Boxes:
    argument: str = ""
    test: str = ">"
    value: str = ""
    problem: str = ""
    without: str = ""  # the address of the view without this condition


@for_auditors
def ledger(request: HttpRequest) -> HttpResponse:
    form = _form(request)
    if form.is_valid() and "test" in request.GET:
        return redirect(url_of(form.address))
    naming = ViewNameForm(posted(request))
    if form.is_valid() and naming.is_valid():
        try:
            name, search = naming.cleaned_data["name"], form.address.urlencode()
            saved_views.save_view(name, search, person=viewer(request))
        except Refused as refusal:
            naming.add_error("name", retold(refusal.message))
        else:
            messages.success(request, _("Saved. Every auditor can open this view."))
            return redirect(url_of(form.address))
    return _page(request, form, naming)


@for_auditors
def download(request: HttpRequest, format: str) -> HttpResponseBase:
    if format not in FORMATS:
        raise Http404
    if not (form := _form(request)).is_valid():
        return _page(request, form, ViewNameForm())
    with reporting_refusals(request):
        return export(form, format, actor=viewer(request).actor)
    return redirect(url_of(form.address))


@page(Role.AUDITOR)
@require_POST
def delete_view(request: HttpRequest, id: str) -> HttpResponse:
    view = get_object_or_404(SavedView, pk=id)
    with reporting_refusals(request):
        saved_views.delete_view(view, person=viewer(request))
        messages.success(request, _("The view “%s” was deleted.") % view.name)
    return redirect(f"{reverse('ledger')}?{view.query}")


def _form(request: HttpRequest) -> LedgerForm:
    data = request.GET.copy()
    if not data:  # the zone then goes into every address that leads on from here
        data["zone"] = timezone.get_current_timezone_name()
    data.setdefault("zone", settings.TIME_ZONE)
    for path, test, value in _typed(request):
        if path or value:
            data.appendlist("where", conditions.written(path, test, value))
    return LedgerForm(data)


def _typed(request: HttpRequest) -> list[tuple[str, str, str]]:
    rows = zip(*map(request.GET.getlist, BOXES), strict=False)
    return [(path, test, value.strip()) for path, test, value in rows]


def _page(request: HttpRequest, form: LedgerForm, naming: ViewNameForm) -> HttpResponse:
    context, status = _controls(request, form), 200 if form.is_valid() else 400
    views = list(SavedView.objects.select_related("person"))
    if form.is_valid():
        search = form.address.urlencode()
        saved = next((it for it in views if it.query == search), None)
        context |= {"search": search, "saved": saved}
        context["may_delete"] = saved and saved_views.may_delete(viewer(request), saved)
        try:
            catch_up()
            context["found"] = Found(form)
        except Behind as behind:
            context["behind"] = retold(behind.message)
    context |= {"form": form, "naming": naming, "views": views}
    return render_page(request, "ledger/page.html", title=_("Ledger"), status=status, **context)


def _controls(request: HttpRequest, form: LedgerForm) -> dict[str, Any]:
    snapshot, columns = form.snapshot, form.columns
    labels = told_apart({it.path: columns.label(it.path) for it in columns.usable})
    numbers = [it for it in columns.usable if it.may_be_a_number and not it.is_id]
    numbers.sort(key=lambda it: Kind.NUMBER not in it.kinds)
    _offer(form, "skill", _("Any"), told_apart(skill_titles(snapshot)))
    agents = {name: title_of(it.definition) for name, it in snapshot.agents.items()}
    _offer(form, "agent", _("Any"), agents)
    _offer(form, "sum", _("Nothing"), {it.path: labels[it.path] for it in numbers})
    people = Person.objects.values_list("username", "full_name")[:MOST_PEOPLE]
    boxes = _boxes(request, form)
    named = {it.argument: it.argument for it in boxes if it.argument}
    choices = {"": _("Choose an argument"), **named, **labels}
    arguments = LongSelect({"aria-label": _("Argument")}, [*choices.items()])
    rows = boxes + [Boxes()] * (len(boxes) < MOST_CONDITIONS)
    return {
        "first": [form[it] for it in FIRST],
        "last": [form[it] for it in LAST],
        "more": [form[it] for it in MORE],
        "has_more": any(form[it].errors or (it != "zone" and form[it].data) for it in MORE),
        "boxes": [(it, arguments.render("argument", it.argument)) for it in rows],
        "boxes_explain": any(it.problem for it in boxes),
        "tests": [(sign, COMPARISONS[name].label.strip("… ")) for sign, name in TESTS.items()],
        "people": format_html_join("", '<option value="{}">{}</option>', people),
    }


def _offer(form: LedgerForm, name: str, none: str, choices: dict[str, str]) -> None:
    """What the address says stays in the list, even if it is no choice."""
    typed = form.data.get(name, "")
    listed = {"": none, **choices} | ({} if typed in ("", *choices) else {typed: typed})
    form.fields[name].widget = LongSelect(choices=[*listed.items()])


def _boxes(request: HttpRequest, form: LedgerForm) -> list[Boxes]:
    given = []
    for text in filter(str.strip, request.GET.getlist("where")):
        parts = "", "=", text
        with suppress(forms.ValidationError):
            parts = conditions.parts_of(text)
        given.append(parts)
    boxes: list[Boxes] = []
    for path, test, value in (it for it in (*given, *_typed(request)) if it[0] or it[2]):
        problem = "" if path and value else _("Choose an argument and give a value, or clear both.")
        try:
            if not problem:
                path = form.condition(conditions.written(path, test, value)).column.path
        except forms.ValidationError as error:
            problem = error.messages[0]
        without = ""
        if form.is_valid():
            address, kept = form.address, form.address.getlist("where")
            address.setlist("where", kept[: len(boxes)] + kept[len(boxes) + 1 :])
            without = url_of(address)
        boxes.append(Boxes(path, test, value, problem, without))
    return boxes
