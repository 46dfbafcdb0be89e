"""What an auditor can ask for. The page and the REST route read it with this one form."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.signing_in.identities import PROVIDER
from audit.exceptions import KINDS
from audit.search import Names, Query
from audit.types import EVENT_TYPES, OUTCOME_SYNONYMS, OUTCOMES
from skills.console.audit.labels import NOBODY_IN_PERSON, RISKS
from skills.console.date_ranges import RANGE, RangeForm
from skills.console.names import (
    agents_named,
    each_language,
    only_one,
    people_named,
    person_named,
    skill_names,
)

LONGEST = 200
FILTERS = (
    *("person", "actor", "agent", "skill", "version", "risk"),
    *("type", "outcome", "exception", "subject"),
)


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


class SearchForm(RangeForm):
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
    person = _name(_("Done by or for"))
    actor = _name(_("Done by (person or agent)"))
    version = _name(_("Version"))
    skill = _name(_("Skill"))
    agent = _name(_("Agent"))
    subject = _name(_("Id of a call, run or approval"))
    order = forms.ChoiceField(
        required=False,
        choices=[("newest", _("Newest first")), ("oldest", _("Oldest first"))],
        error_messages={"invalid_choice": _("It must be newest or oldest.")},
    )
    after = forms.CharField(required=False, max_length=LONGEST)

    def __init__(self, data: QueryDict) -> None:
        if outcome := OUTCOME_SYNONYMS.get(data.get("outcome", "")):
            data = data.copy()
            data["outcome"] = outcome
        super().__init__(data)

    def clean_person(self) -> Names:
        """By id as well as by name, since an erased event holds only the id."""
        if not (text := self.cleaned_data["person"]):
            return ""
        person = person_named(text)
        return person.id, person.username

    def clean_actor(self) -> Names:
        if not (text := self.cleaned_data["actor"]):
            return ""
        others = [it.id for it in agents_named(text)] + [
            id
            for _language in each_language()
            for id, label in {**NOBODY_IN_PERSON, PROVIDER.id: PROVIDER.name}.items()
            if text.casefold() in (id, str(label).casefold())
        ]
        people = people_named(text)
        return (*others, only_one(people).id) if people or not others else tuple(others)

    def clean_agent(self) -> Names:
        text = self.cleaned_data["agent"]
        return (text, *(it.name for it in agents_named(text))) if text else ""

    def clean_skill(self) -> Names:
        return skill_names(text) if (text := self.cleaned_data["skill"]) else ""

    @property
    def filters(self) -> list[forms.BoundField]:
        return [self[name] for name in FILTERS]

    @property
    def is_filtered(self) -> bool:
        return self.has_range or bool(self.errors) or any(field.data for field in self.filters)

    @property
    def query(self) -> Query:
        chosen = {name: self.cleaned_data[name] for name in ("since", "until", *FILTERS)}
        return Query(self.cleaned_data["q"], **chosen)

    @property
    def as_typed(self) -> dict[str, str]:
        names = ("q", *(RANGE if self.has_range else ()), *FILTERS)
        return {name: self.data[name] for name in names if self.data.get(name)}

    @property
    def paging(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {"after": data.get("after"), "oldest_first": data["order"] == "oldest"}
