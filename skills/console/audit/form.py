"""What an auditor can ask for. The page and the REST route read it with this one form."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from audit.exceptions import KINDS
from audit.search import Query
from audit.types import EVENT_TYPES, OUTCOMES
from skills.console.audit.labels import RISKS

LONGEST = 200
FILTERS = (
    *("since", "until", "person", "actor", "agent", "skill", "version", "risk"),
    *("type", "outcome", "exception", "subject"),
)
# A query string turns the + of an unescaped +08:00 into a space.
LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (\d\d:?\d\d)$")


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
        moment = super().to_python(text)
        if moment and not 1 < moment.year < 9999:
            raise forms.ValidationError(self.error_messages["invalid"])
        if moment and self.ends and len(text) <= len("2026-01-31"):
            return timezone.localtime(moment) + timedelta(days=1)
        return moment


def _type_choices() -> list[tuple[str, Any]]:
    families: dict[str, list[tuple[str, StrOrPromise]]] = {}
    for name, label in EVENT_TYPES.items():
        family = name.partition(".")[0]
        families.setdefault(family, [(family, f"{family}.*")]).append((name, label))
    return [("", _("Any")), *families.items()]


def _name(label: StrOrPromise) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=LONGEST)


def _choice(label: StrOrPromise, choices: Mapping[str, StrOrPromise]) -> forms.ChoiceField:
    message = format_lazy("{} {}.", _("It must be one of:"), ", ".join(choices))
    return forms.ChoiceField(
        label=label,
        required=False,
        choices=[("", _("Any")), *choices.items()],
        error_messages={"invalid_choice": message},
    )


class SearchForm(forms.Form):
    q = forms.CharField(
        required=False,
        max_length=LONGEST,
        widget=forms.SearchInput(
            {"placeholder": _("An order number, a name, any words"), "aria-label": _("Search")}
        ),
    )
    type = forms.ChoiceField(
        label=_("Type"),
        required=False,
        choices=_type_choices,
        error_messages={"invalid_choice": _("It must be a type of event, such as call.refused.")},
    )
    outcome = _choice(_("Outcome"), OUTCOMES)
    exception = _choice(_("Exception"), {name: kind.title for name, kind in KINDS.items()})
    risk = _choice(_("Risk"), RISKS)
    person = _name(_("Done by or for (username)"))
    actor = _name(_("Done by (username or agent)"))
    version = _name(_("Version"))
    skill = _name(_("Skill"))
    agent = _name(_("Agent"))
    subject = _name(_("Id of a call, run or approval"))
    since = MomentField(_("Since"))
    until = MomentField(_("Until"), ends=True)
    order = forms.ChoiceField(
        required=False,
        choices=[("newest", _("Newest first")), ("oldest", _("Oldest first"))],
        error_messages={"invalid_choice": _("It must be newest or oldest.")},
    )
    after = forms.CharField(required=False, max_length=LONGEST)

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("The end must not come before the start."))

    @property
    def filters(self) -> list[forms.BoundField]:
        return [self[name] for name in FILTERS]

    @property
    def is_filtered(self) -> bool:
        return any(field.data for field in self.filters)

    @property
    def query(self) -> Query:
        return Query(self.cleaned_data["q"], **{name: self.cleaned_data[name] for name in FILTERS})

    @property
    def as_typed(self) -> dict[str, str]:
        return {name: self.data[name] for name in ("q", *FILTERS) if self.data.get(name)}

    @property
    def paging(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {"after": data.get("after"), "oldest_first": data["order"] == "oldest"}
