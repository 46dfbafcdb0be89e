"""A view of the ledger, as an address spells it. The page and the REST routes read it alike."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.conf import settings
from django.http import QueryDict
from django.utils import timezone
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from countersign import jsontext
from skills.calls.endings import Ending
from skills.catalog.snapshot import Snapshot, current_snapshot
from skills.console.names import only_one, people_named
from skills.console.selects import LongSelect
from skills.ledger import conditions
from skills.ledger.columns import Columns, all_columns
from skills.ledger.queries import Place, Query
from skills.ledger.values import EPOCH, microseconds, moment_in

LONGEST = 200
MOST_CONDITIONS = 10
NAMES = ("skill", "status", "ending", "agent", "requester", "approver", "standing")
PAGING = ("after", "limit")
STATUSES = {
    "success": _("Succeeded"),
    "failed": _("Not done, or part done"),
    "unknown": _("Outcome unknown"),
    "running": _("Under way"),
    "needs_confirmation": _("Waiting for approval"),
}
PERIODS = {
    "today": _("Today"),
    "this_month": _("This month"),
    "last_month": _("Last month"),
    "this_quarter": _("This quarter"),
    "last_quarter": _("Last quarter"),
    "this_year": _("This year"),
    "last_year": _("Last year"),
}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
GROUPS = {
    "skill": _("Skill"),
    "agent": _("Agent"),
    "requester": _("Requester"),
    "approver": _("Approver"),
    "month": _("Month"),
}
INCLUDED = {
    "lookups": _("Reads of facts, previews and checks"),
    "tries": _("Tries and evaluation calls"),
    "all": _("Both of these"),
}
DATED = {"asked": _("When it was asked for"), "sent": _("When it was sent")}
ORDERS = {"newest": _("Newest first"), "oldest": _("Oldest first")}
USUAL = {("dated", "asked"), ("order", "newest")}
CURSOR = re.compile(r"([0-9]{1,17})-([0-9a-z_]{1,60})")


def _text(label: StrOrPromise, **attributes: str) -> forms.CharField:
    widget = forms.TextInput(attributes)
    return forms.CharField(label=label, required=False, max_length=LONGEST, widget=widget)


def _choice(
    label: StrOrPromise, choices: Mapping[str, StrOrPromise], none: StrOrPromise = ""
) -> forms.ChoiceField:
    message = format_lazy("{} {}.", _("It must be one of:"), ", ".join(choices))
    return forms.ChoiceField(
        label=label,
        required=False,
        choices=[*([("", none)] if none else []), *choices.items()],
        widget=LongSelect,
        error_messages={"invalid_choice": message},
    )


class LedgerForm(forms.Form):
    skill = _text(_("Skill"))
    period = _choice(_("Period"), PERIODS, _("Any time"))
    ending = _choice(_("Outcome"), dict(Ending.choices), _("Any"))
    where = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    sum = _text(_("Add up"))
    group = _choice(_("Group by"), GROUPS, _("Nothing"))
    since = _text(_("Since"), placeholder="2026-01-01")
    until = _text(_("Until"), placeholder="2026-01-31")
    dated = _choice(_("Date a call by"), DATED)
    zone = _text(_("Time zone"))
    requester = _text(_("Requester"), list="people")
    approver = _text(_("Approver"), list="people")
    agent = _text(_("Agent"))
    standing = _text(_("Standing approval"))
    status = _choice(_("What the agent was told"), STATUSES, _("Any"))
    include = _choice(_("Also show"), INCLUDED, _("Nothing"))
    order = _choice(_("Sort"), ORDERS)
    after = _text("")

    @cached_property
    def snapshot(self) -> Snapshot:
        return current_snapshot()

    @cached_property
    def columns(self) -> Columns:
        """Those of the skill, or of all if there is no such skill, whose calls were refused."""
        skill, snapshot = self.data.get("skill", "").strip(), self.snapshot
        return Columns([skill], snapshot) if skill in snapshot.skills else all_columns(snapshot)

    @cached_property
    def time_zone(self) -> ZoneInfo:
        """Never the viewer's, so that an address means the same to everyone."""
        name = self.data.get("zone", "").strip()
        return ZoneInfo(name if name in _zones() else settings.TIME_ZONE)

    def clean_zone(self) -> ZoneInfo:
        if self.cleaned_data["zone"] not in ("", self.time_zone.key):
            raise forms.ValidationError(_("Name a time zone, such as Asia/Shanghai or UTC."))
        return self.time_zone

    def clean_requester(self) -> str:
        return _username(self.cleaned_data["requester"])

    def clean_approver(self) -> str:
        return _username(self.cleaned_data["approver"])

    def clean_since(self) -> datetime | None:
        return self._moment(self.cleaned_data["since"], days=0)

    def clean_until(self) -> datetime | None:
        return self._moment(self.cleaned_data["until"], days=1)

    def _moment(self, text: str, *, days: int) -> datetime | None:
        moment = moment_in(text, self.time_zone)
        if text and not (moment and 1 < moment.year < 9999):
            message = _("Write a date or a time, such as 2026-01-31 or 2026-01-31T09:30+08:00.")
            raise forms.ValidationError(message)
        if moment is None or isinstance(moment, datetime):
            return moment
        return self._midnight(moment + timedelta(days))

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time.min, self.time_zone)

    def clean_where(self) -> list[conditions.Condition]:
        texts = [it for it in self.cleaned_data["where"] or () if it.strip()]
        if len(texts) > MOST_CONDITIONS:
            raise forms.ValidationError(_("Give at most %d conditions.") % MOST_CONDITIONS)
        found, problems = [], []
        for text in texts:
            try:
                found.append(self.condition(text))
            except forms.ValidationError as error:
                problems.append(f"“{jsontext.storable(text[:LONGEST])}”: {error.messages[0]}")
        if problems:
            raise forms.ValidationError(problems)
        return found

    def condition(self, text: str) -> conditions.Condition:
        if len(text) > 2 * LONGEST:
            raise forms.ValidationError(_("Write at most %d characters.") % (2 * LONGEST))
        parts = conditions.parts_of(jsontext.storable(text))
        return conditions.condition(*parts, self.columns, self.time_zone)

    def clean_sum(self) -> str:
        if not (path := self.cleaned_data["sum"]):
            return ""
        if not (column := conditions.column_at(path, self.columns)).may_be_a_number:
            raise forms.ValidationError(_("%s is not a number.") % column.label)
        return column.path

    def clean_after(self) -> Place | None:
        if not (text := self.cleaned_data["after"]):
            return None
        if not (found := CURSOR.fullmatch(text)):
            raise forms.ValidationError(_("This link leads to no page of results. Search again."))
        return Place(EPOCH + timedelta(microseconds=int(found[1])), found[2])

    def clean(self) -> None:
        data = self.cleaned_data
        since, until = data.get("since"), data.get("until")
        if data.get("period") and (since or until):
            self.add_error("period", _("Choose a period or give dates, but not both."))
        elif data.get("period"):
            data["since"], data["until"] = self._span_of(data["period"])
        elif since and until and until <= since:
            self.add_error("until", _("The end must not come before the start."))

    def _span_of(self, period: str) -> tuple[datetime, datetime]:
        today = timezone.localdate(timezone=self.time_zone)
        if period == "today":
            return self._midnight(today), self._midnight(today + timedelta(1))
        which, unit = period.split("_")
        length = MONTHS_IN[unit]
        first = ((12 * today.year + today.month - 1) // length - (which == "last")) * length
        start, stop = (date(it // 12, it % 12 + 1, 1) for it in (first, first + length))
        return self._midnight(start), self._midnight(stop)

    @cached_property
    def query(self) -> Query:
        data = self.cleaned_data
        return Query(
            **{name: data[name] for name in (*NAMES, "since", "until", "zone", "sum", "group")},
            conditions=data["where"],
            by_sending=data["dated"] == "sent",
            with_lookups=data["include"] in ("lookups", "all"),
            with_tries=data["include"] in ("tries", "all"),
            oldest_first=data["order"] == "oldest",
        )

    @property
    def address(self) -> QueryDict:
        """The view, without its page, its empty fields and those that say what is usual."""
        address = QueryDict(mutable=True)
        for name in LedgerForm.base_fields:
            is_a_person = name in ("requester", "approver")  # a namesake may join later
            value = self.cleaned_data[name] if is_a_person else self.data.get(name, "").strip()
            if name == "where":
                address.setlist(name, [str(it) for it in self.cleaned_data[name]])
            elif value and name not in PAGING and (name, value) not in USUAL:
                address[name] = value
        address["zone"] = self.time_zone.key
        return address


def _username(text: str) -> str:
    """Pages show full names. A name that is nobody's finds nothing, with a warning."""
    return only_one(people).username if text and (people := people_named(text)) else text


def cursor_of(place: Place) -> str:
    return f"{microseconds(place.time)}-{place.call_id}"


def problems_of(form: forms.Form) -> dict[str, Any]:
    return {name: list(errors) for name, errors in form.errors.items()}


@cache
def _zones() -> set[str]:
    return available_timezones() - {"localtime", "Factory"}
