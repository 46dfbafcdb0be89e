"""The list of calls."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from accounts.console import page, render_page, viewer
from accounts.lists import page_of
from skills.calls import access
from skills.calls.models import LOOKUPS, Mode, State
from skills.console.lists import FILTERS, filtered, with_outcomes


@page(filters=FILTERS)
def calls(request: HttpRequest) -> HttpResponse:
    asked = access.visible_to(viewer(request)).exclude(
        Q(entrance__in=LOOKUPS) | Q(mode=Mode.EVALUATION)
    )
    shown = page_of(request, filtered(request, asked, text_field="summary"))
    return render_page(
        request,
        "console/calls.html",
        title=_("Calls"),
        shown=shown,
        calls=with_outcomes(shown),
        states=State.choices,
    )
