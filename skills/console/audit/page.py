"""The auditor's search page."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _

from accounts.console import page, render_page, viewer
from accounts.roles import Role
from audit.models import Erasure
from audit.proof.verifications import last_verification
from audit.search import Page, Query, search
from countersign.errors import Refused
from skills.console.audit.downloads import FORMATS, export
from skills.console.audit.form import SearchForm
from skills.console.audit.story import Chapter, Highlighter, chapters_of
from skills.console.oversight.sequels import sequels_of


@page(Role.AUDITOR, filters=SearchForm.base_fields)
def audit_log(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    found = _search(form)
    return render_page(
        request,
        "audit/log.html",
        title=_("Audit log"),
        status=200 if found else 400,
        form=form,
        found=found,
        verification=last_verification(),
        chapters=_chapters(found, form.query) if found else [],
        may_miss_erased=found and form.query.terms and Erasure.objects.exclude(payloads=0).exists(),
    )


@page(Role.AUDITOR, filters=SearchForm.base_fields)
def download(request: HttpRequest, format: str) -> HttpResponseBase:
    if format not in FORMATS:
        raise Http404
    form = SearchForm(request.GET)
    return (
        export(form, format, actor=viewer(request).actor) if form.is_valid() else audit_log(request)
    )


def _chapters(found: Page, query: Query) -> list[Chapter]:
    sequels = sequels_of(found.events) if query.exception else {}
    return chapters_of(found.events, Highlighter(query.terms), sequels=sequels)


def _search(form: SearchForm) -> Page | None:
    if not form.is_valid():
        return None
    try:
        return search(form.query, **form.paging)
    except Refused:
        form.add_error("after", _("This link leads to no page of results. Search again."))
        return None
