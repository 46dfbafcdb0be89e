"""The whole story of one call, run or approval."""

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.console import page, render_page
from accounts.models import Role
from audit.search import Query, search
from skills.console.audit.wording import sentence_of


@page(Role.AUDITOR)
def timeline(request: HttpRequest, id: str) -> HttpResponse:
    if not (events := search(Query(subject=id), limit=500, oldest_first=True).events):
        raise Http404
    lines = [(event, event.label if event.is_erased else sentence_of(event)) for event in events]
    return render_page(request, "oversight/timeline.html", title=_("Timeline"), lines=lines)
