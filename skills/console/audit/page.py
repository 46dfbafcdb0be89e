"""The auditor's search page."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _

from accounts.console import page, render_page, viewer
from accounts.roles import Role
from audit.proof.verifications import last_verification
from audit.search import Page, search
from countersign.errors import Refused
from skills.console.audit.downloads import FORMATS, export
from skills.console.audit.form import SearchForm
from skills.console.audit.story import Highlighter, chapters_of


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
        chapters=chapters_of(found.events, Highlighter(form.query.terms)) if found else [],
    )


@page(Role.AUDITOR, filters=SearchForm.base_fields)
def download(request: HttpRequest, format: str) -> HttpResponseBase:
    if format not in FORMATS:
        raise Http404
    form = SearchForm(request.GET)
    return (
        export(form, format, actor=viewer(request).actor) if form.is_valid() else audit_log(request)
    )


def _search(form: SearchForm) -> Page | None:
    if not form.is_valid():
        return None
    try:
        return search(form.query, **form.paging)
    except Refused:
        form.add_error("after", _("This link leads to no page of results. Search again."))
        return None
