"""A range of dates in an address, which means the same to everyone who opens it."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.db.models import Q
from django.utils import timezone
from django.utils.dateparse import parse_date
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from skills.console.viewers import known_zones

RANGE = ("since", "until", "zone")
# A query string turns the + of an unescaped +08:00 into a space.
LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (\d\d:?\d\d)$")


def days_in_address(first: date, last: date) -> dict[str, str]:
    """The query for these days of the viewer's, both included."""
    return {"since": str(first), "until": str(last), "zone": timezone.get_current_timezone_name()}


class MomentField(forms.DateTimeField):
    """An ISO 8601 time or date. With `ends`, a date means the end of that day."""

    default_error_messages = {
        "invalid": _("Write a date or a time, such as 2026-01-31 or 2026-01-31T09:30+08:00.")
    }
    input_formats = ()  # 01/02/2026 is another day in another country

    def __init__(self, label: StrOrPromise, *, ends: bool = False) -> None:
        widget = forms.TextInput({"placeholder": "2026-01-31 09:30"})
        super().__init__(label=label, required=False, widget=widget)
        self.ends = ends

    def to_python(self, value: Any) -> datetime | None:
        text = LOST_PLUS.sub(r"\1+\2", (value or "").strip())
        # Django would refuse a day on which the clocks skip midnight.
        day = _day_in(text)
        moment = timezone.make_aware(datetime.combine(day, time.min)) if day else None
        moment = moment or super().to_python(text)
        if moment and not 1 < moment.year < 9999:
            raise forms.ValidationError(self.error_messages["invalid"])
        return moment + timedelta(days=1) if moment and day and self.ends else moment


def _day_in(text: str) -> date | None:
    try:
        return parse_date(text.strip())
    except ValueError:
        return None


class RangeForm(forms.Form):
    """`since` and `until`, read in the time `zone` or else the instance's, never the browser's.

    A page includes `console/date_range.html`, which puts the viewer's zone into a new search.
    """

    since = MomentField(_("Since"))
    until = MomentField(_("Until"), ends=True)
    zone = forms.CharField(required=False)

    @property
    def time_zone(self) -> ZoneInfo:
        name = self.data.get("zone")
        return ZoneInfo(name) if name and name in known_zones() else timezone.get_default_timezone()

    @property
    def has_range(self) -> bool:
        return bool(self.data.get("since") or self.data.get("until"))

    @property
    def zone_to_send(self) -> str:
        return self.time_zone.key if self.has_range else timezone.get_current_timezone_name()

    @property
    def is_in_another_zone(self) -> bool:
        return self.zone_to_send != timezone.get_current_timezone_name()

    def full_clean(self) -> None:
        with timezone.override(self.time_zone):
            super().full_clean()

    def clean_zone(self) -> str:
        if (name := self.cleaned_data["zone"]) and name != self.time_zone.key:
            raise forms.ValidationError(_("Name a time zone, such as Asia/Shanghai or UTC."))
        return str(name)

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        # The day before the start ends at the very moment when the start begins.
        if since and until and (until < since or (until == since and _day_in(self.data["until"]))):
            self.add_error("until", _("The end must not come before the start."))

    def within(self, field: str) -> Q:
        bounds = {"gte": self.cleaned_data["since"], "lt": self.cleaned_data["until"]}
        return Q(**{f"{field}__{how}": it for how, it in bounds.items() if it})
