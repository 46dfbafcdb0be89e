"""The runs and calls behind the dashboard's count of model tokens."""

from typing import Any

from django import forms
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from accounts.console import page, render_page
from accounts.lists import page_of
from accounts.roles import Role
from skills.calls.models import Call
from skills.catalog.models import TokenUse
from skills.console.date_ranges import RangeForm
from skills.runs.models import Run

SPENDERS = {"agents": _("Agents"), "skills": _("Skills that ask a model")}


def spending(by: str) -> QuerySet[Any]:
    """Tries and evaluations cost as much as live work, so they count here."""
    return TokenUse.objects.filter(by=TokenUse.By.CALL if by == "skills" else TokenUse.By.RUN)


class TokenFilters(RangeForm):
    by = forms.ChoiceField(label=_("Used by"), required=False, choices=SPENDERS.items())

    def rows(self) -> QuerySet[Any]:
        """Each with what it `spent` within the range."""
        rows: QuerySet[Any] = Run.objects.prefetch_related("agent", "requester")
        if self.cleaned_data["by"] == "skills":
            rows = Call.objects.select_related("agent", "requester", "version")
        uses = self._spending().values("work_id")
        its_own = uses.filter(work_id=OuterRef("pk")).annotate(spent=Sum("tokens")).values("spent")
        spenders: QuerySet[Any] = rows.filter(pk__in=uses).annotate(spent=Subquery(its_own))
        return spenders

    def total(self) -> int:
        return int(self._spending().aggregate(total=Sum("tokens", default=0))["total"])

    def _spending(self) -> QuerySet[Any]:
        return spending(self.cleaned_data["by"]).filter(self.within("created_at"))


@page(Role.AUDITOR, filters=(*TokenFilters.base_fields, "page"))
def tokens(request: HttpRequest) -> HttpResponse:
    is_valid = (form := TokenFilters(request.GET)).is_valid()
    return render_page(
        request,
        "oversight/tokens.html",
        title=_("Model tokens"),
        status=200 if is_valid else 400,
        form=form,
        shown=is_valid and page_of(request, form.rows().order_by("-spent", "pk")),
        total=is_valid and form.total(),
    )
