"""The ledger's page: a view, its totals and its rows, and saving it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, reporting_refusals, viewer
from accounts.lists import PAGE_SIZE
from accounts.models import Person
from accounts.roles import Role
from countersign.errors import Refused
from countersign.messages import retold
from skills.catalog.conditions.comparisons import COMPARISONS
from skills.catalog.conditions.fields import Kind, told_apart
from skills.catalog.own_words import of_skill
from skills.catalog.snapshot import current_snapshot
from skills.console.ledger import wording
from skills.console.ledger.downloads import FORMATS, export
from skills.console.ledger.form import GROUPS, MOST_CONDITIONS, LedgerForm, cursor_of
from skills.ledger import conditions, queries, saved_views
from skills.ledger.entries import Behind, catch_up
from skills.ledger.models import SavedView
from skills.ledger.records import Record, records_at
from skills.ledger.totals import UNCOUNTED, Part, Totals
from skills.ledger.values import by_path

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
MOST_GROUPS = 200
MOST_COLUMNS = 8
LONGEST_VALUE = 120  # the call's timeline and the exports have all of it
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
        return redirect(_url(form.address))
    naming = ViewNameForm(posted(request))
    if form.is_valid() and naming.is_valid():
        try:
            name, search = naming.cleaned_data["name"], form.address.urlencode()
            saved_views.save_view(name, search, person=viewer(request))
        except Refused as refusal:
            naming.add_error("name", retold(refusal.message))
        else:
            messages.success(request, _("Saved. Every auditor can open this view."))
            return redirect(_url(form.address))
    return _page(request, form, naming)


@for_auditors
def download(request: HttpRequest, format: str) -> HttpResponseBase:
    if format not in FORMATS:
        raise Http404
    if not (form := _form(request)).is_valid():
        return _page(request, form, ViewNameForm())
    with reporting_refusals(request):
        return export(form, format, actor=viewer(request).actor)
    return redirect(_url(form.address))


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


def _url(address: QueryDict, **changes: str) -> str:
    address = address.copy()
    for name, value in changes.items():
        address.setlist(name, [value] if value else [])
    return f"{reverse('ledger')}?{address.urlencode(safe='/')}"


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
            context["found"] = _Found(form)
        except Behind as behind:
            context["behind"] = retold(behind.message)
    context |= {"form": form, "naming": naming, "views": views}
    return render_page(request, "ledger/page.html", title=_("Ledger"), status=status, **context)


def _controls(request: HttpRequest, form: LedgerForm) -> dict[str, Any]:
    snapshot, columns = current_snapshot(), form.columns
    labels = told_apart({it.path: columns.label(it.path) for it in columns.usable})
    numbers = [it for it in columns.usable if it.may_be_a_number and not it.is_id]
    numbers.sort(key=lambda it: Kind.NUMBER not in it.kinds)
    published = (name for name, it in snapshot.skills.items() if it.loaded_versions)
    _offer(form, "skill", _("Any"), told_apart({it: _title_of(it) for it in published}))
    _offer(
        form, "agent", _("Any"), {name: it.definition.label for name, it in snapshot.agents.items()}
    )
    _offer(form, "sum", _("Nothing"), {it.path: labels[it.path] for it in numbers})
    boxes = _boxes(request, form)
    return {
        "first": [form[it] for it in FIRST],
        "last": [form[it] for it in LAST],
        "more": [form[it] for it in MORE],
        "has_more": any(form[it].errors or (it != "zone" and form[it].data) for it in MORE),
        "boxes": boxes + [Boxes()] * (len(boxes) < MOST_CONDITIONS),
        "boxes_explain": any(it.problem for it in boxes),
        "arguments": [
            *({it.argument: it.argument for it in boxes if it.argument} | labels).items()
        ],
        "tests": [(sign, COMPARISONS[name].label.strip("… ")) for sign, name in TESTS.items()],
        "people": Person.objects.values_list("username", "full_name")[:MOST_PEOPLE],
    }


def _offer(form: LedgerForm, name: str, none: str, choices: dict[str, str]) -> None:
    """What the address says stays in the list, even if it is no choice."""
    typed = form.data.get(name, "")
    listed = {"": none, **choices} | ({} if typed in ("", *choices) else {typed: typed})
    form.fields[name].widget = forms.Select(choices=[*listed.items()])


def _boxes(request: HttpRequest, form: LedgerForm) -> list[Boxes]:
    given = []
    for text in filter(str.strip, request.GET.getlist("where")):
        parts = "", "=", text
        with suppress(forms.ValidationError):
            parts = conditions.parts_of(text)
        given.append(parts)
    boxes = []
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
            without = _url(address)
        boxes.append(Boxes(path, test, value, problem, without))
    return boxes


def _title_of(name: str) -> str:
    skill = current_snapshot().skills.get(name)
    version = skill and (skill.live or next(iter(skill.loaded_versions or ()), None))
    return of_skill(version.definition.label, version.definition) if version else name


class _Found:
    """What a view finds, in words."""

    def __init__(self, form: LedgerForm) -> None:
        self.form, self.query, self.columns = form, form.query, form.columns
        query, after = self.query, form.cleaned_data["after"]
        totals, groups = queries.add_up(query)
        places = queries.places(query, after, PAGE_SIZE + 1, count=totals.count)
        records = records_at(places[:PAGE_SIZE], query)
        self.has_more_groups, groups = len(groups) > MOST_GROUPS, groups[:MOST_GROUPS]
        usernames = {it.key for it in groups} | {name for it in records for name in it.usernames}
        self.names = {it.username: str(it) for it in Person.objects.filter(username__in=usernames)}
        self._titles: dict[str, str] = {}

        self.zone = query.zone
        self.span, self.warnings = self._span(), form.warnings()
        self.summed = query.sum and self.columns.label(query.sum)
        self.grouped = GROUPS.get(query.group)
        self.totals = _figures(totals)
        self.groups = [self._group(it) for it in groups]
        values = [by_path(it.data["arguments"]) for it in records]
        self.paths = self._paths(values)
        self.headings = [
            (self.columns.label(path), any(_is_a_number(it.get(path, [])) for it in values))
            for path in self.paths
        ]
        self.rows = [self._row(*it) for it in zip(records, values, strict=True)]
        self.has_others = any(it["others"] for it in self.rows)
        self.first_page = after and _url(form.address)
        has_next = len(places) > PAGE_SIZE
        self.next_page = has_next and _url(form.address, after=cursor_of(places[PAGE_SIZE - 1]))

    def _span(self) -> str:
        def said(time: datetime | None, *, ends: bool) -> str:
            if not time:
                return "…"
            time = time.astimezone(self.zone)
            if time.time() != datetime.min.time():
                return f"{time:%Y-%m-%d %H:%M}"
            return f"{time - timedelta(days=ends):%Y-%m-%d}"

        since, until = self.query.since, self.query.until
        return f"{said(since, ends=False)} – {said(until, ends=True)}" if since or until else ""

    def _paths(self, values: list[dict[str, Any]]) -> list[str]:
        """What the view asks about and, for one skill, its other arguments."""
        query = self.query
        asked = [it for it in (*(it.column.path for it in query.conditions), query.sum) if it]
        given = [it for it in self.columns.declared if any(it in its for its in values)]
        chosen = [*dict.fromkeys([*asked, *(given if query.skill else ())])]
        chosen = chosen[: max(MOST_COLUMNS, len(asked))]
        return [*dict.fromkeys([*(it for it in given if it in chosen), *chosen])]

    def _title(self, skill: str) -> str:
        if skill not in self._titles:
            self._titles[skill] = _title_of(skill)
        return self._titles[skill]

    def _row(self, record: Record, values: dict[str, list[Any]]) -> dict[str, Any]:
        data, row = record.data, record.row
        cells = [values.pop(it, []) for it in self.paths]
        notes = list(wording.notes_on(record, self.columns, self.names))
        if self.query.sum and data["in_total"]["part"] == Part.REPEATED:
            notes.append(str(Part.REPEATED.label))
        return {
            "url": reverse("timeline", args=[row.call.id]),
            "time": f"{row.call.created_at.astimezone(self.zone):%Y-%m-%d %H:%M}",
            "skill": self._title(data["skill"]) or "—",
            "cells": [(_short(it), _is_a_number(it)) for it in cells],
            "others": [
                (self.columns.label(path, data["skill"]), _short(its))
                for path, its in [*values.items()][:MOST_COLUMNS]
            ],
            "requester": self.names.get(row.requester, ""),
            "agent": row.call.agent.definition.label if row.call.agent else "",
            "approved_by": wording.approved_by(record, self.names),
            "outcome": wording.outcome_of(record),
            "notes": notes,
        }

    def _group(self, group: queries.Group) -> dict[str, Any]:
        by, key = self.query.group, group.key
        label, narrowed = self.names.get(key, key), {by: key} if key else {}
        if by == "skill":
            label = self._title(key)
        elif by == "agent" and (agent := current_snapshot().agents.get(key)):
            label = agent.definition.label
        elif by == "month":
            label, narrowed = key, self._days_of(key)
        elif group.standing and not key:
            label = _("Standing approval “%s”") % group.standing
            narrowed = {"standing": group.standing}
        url = narrowed and _url(self.form.address, group="", **narrowed)
        return {"label": label or _("None"), "url": url, **_figures(group.totals)}

    def _days_of(self, month: str) -> dict[str, str]:
        start = datetime.strptime(month, "%Y-%m").replace(tzinfo=self.zone)
        stop = (start + timedelta(days=31)).replace(day=1)
        since, until = max(start, self.query.since or start), min(stop, self.query.until or stop)
        return {
            "period": "",
            "since": f"{start:%Y-%m-%d}" if since == start else since.isoformat(),
            "until": f"{stop - timedelta(days=1):%Y-%m-%d}" if until == stop else until.isoformat(),
        }


def _figures(totals: Totals) -> dict[str, Any]:
    return {
        "count": f"{totals.count:,}",
        **{
            it.value: {"count": totals.counts[it], "sum": f"{totals.sums[it]:,f}"}
            for it in (Part.COUNTED, Part.UNDONE, Part.UNKNOWN, Part.NOT_DONE)
        },
        "uncounted": sum(totals.counts[it] for it in UNCOUNTED),
        "reasons": [(it.label, totals.counts[it]) for it in UNCOUNTED if totals.counts[it]],
    }


def _short(values: list[Any]) -> str:
    text = wording.said(values[:LONGEST_VALUE])
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


def _is_a_number(values: list[Any]) -> bool:
    return len(values) == 1 and type(values[0]) in (int, Decimal)
