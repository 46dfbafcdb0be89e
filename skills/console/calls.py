"""The list of calls. Each figure on the dashboard is one of its searches."""

from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.console import page, render_page, viewer
from accounts.lists import holding, page_of
from accounts.models import Person
from approvals.models import Vote
from countersign import jsontext
from skills.calls import access
from skills.calls.endings import COUNTS, LIVE_ENDINGS, SENT, WENT_WRONG, ended
from skills.calls.models import LOOKUPS, UNDER_WAY, Call, Mode
from skills.console.date_ranges import RangeForm
from skills.console.lists import with_outcomes
from skills.console.names import person_named, skill_names
from skills.console.oversight.decisions import DECIDER, WAS_VOTED_ON, Decider, Wait, waited

LONGEST = 200
STATES: dict[str, tuple[StrOrPromise, Q]] = {
    "": (_("Any state"), COUNTS),
    **{it.value: (it.label, COUNTS & ended(it)) for it in LIVE_ENDINGS},
    **{it.value: (it.label, COUNTS & Q(state=it)) for it in UNDER_WAY},
    "sent": (_("Calls carried out"), COUNTS & ended(*SENT)),
    "went_wrong": (_("Failed or unknown"), COUNTS & ended(*WENT_WRONG)),
    "tried": (_("Only tried"), Q(mode=Mode.TRY) & ~Q(entrance__in=LOOKUPS)),
}
FOLDED = ("skill", "decided", "reviewer", "waited")


def _choice(label: StrOrPromise, choices: list[Any]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=[("", _("Any")), *choices])


class CallFilters(RangeForm):
    q = forms.CharField(
        required=False,
        strip=False,
        widget=forms.SearchInput({"placeholder": _("Search"), "aria-label": _("Search")}),
    )
    state = forms.ChoiceField(
        required=False,
        choices=[(name, label) for name, (label, _rows) in STATES.items()],
        widget=forms.Select({"aria-label": _("State")}),
    )
    skill = forms.CharField(label=_("Skill"), required=False, max_length=LONGEST)
    decided = _choice(_("Writes, by what decided them"), Decider.choices)
    reviewer = forms.CharField(label=_("Decided by"), required=False, max_length=LONGEST)
    waited = _choice(_("Time to decision"), Wait.choices)

    def __init__(self, query: QueryDict, visible: QuerySet[Call]) -> None:
        super().__init__(query.dict() | {"q": jsontext.storable(query.get("q", ""))})
        self._visible = visible

    def clean_reviewer(self) -> Person | None:
        """Among those whose votes the viewer can see, as anyone may open this page."""
        if not (name := self.cleaned_data["reviewer"]):
            return None
        seen = self._visible.filter(approval__votes__person=OuterRef("pk"))
        return person_named(name, Person.objects.filter(Exists(seen)))

    @property
    def folded(self) -> list[forms.BoundField]:
        return [self[name] for name in FOLDED]

    @property
    def is_unfolded(self) -> bool:
        return self.has_range or bool(self.errors) or any(it.data for it in self.folded)

    def calls(self) -> QuerySet[Call]:
        if not self.is_valid():
            return self._visible.none()
        chosen = self.cleaned_data
        calls = self._visible.filter(STATES[chosen["state"]][1], self.within("created_at"))
        for word in chosen["q"].split():
            calls = calls.filter(holding("summary", word))
        if skill := chosen["skill"]:
            calls = calls.filter(skill_name__in=skill_names(skill))
        if decider := chosen["decided"]:
            calls = calls.alias(decider=DECIDER).filter(decider=decider)
        if person := chosen["reviewer"]:
            votes = Vote.objects.filter(person=person, dropped=False)
            calls = calls.filter(approval__in=votes.values("approval"))
        if wait := chosen["waited"]:
            calls = calls.filter(WAS_VOTED_ON, waited(Wait(wait)))
        return calls


@page(filters=(*CallFilters.base_fields, "page"))
def calls(request: HttpRequest) -> HttpResponse:
    form = CallFilters(request.GET, access.visible_to(viewer(request)))
    shown = page_of(request, (found := form.calls()).order_by("-created_at"))
    # A list counts only so far ahead. A figure that leads here is for a period, and is exact.
    if getattr(shown.paginator, "has_more", False) and form.cleaned_data["since"]:
        vars(shown.paginator).update(count=found.count(), has_more=False)
    return render_page(
        request,
        "console/calls.html",
        title=_("Calls"),
        status=400 if form.errors else 200,
        form=form,
        shown=shown,
        calls=with_outcomes(shown),
    )
