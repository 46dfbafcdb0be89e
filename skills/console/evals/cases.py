"""A skill's cases: the list, one case's form, and the sheet to download."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from accounts.console import posted, require, viewer
from accounts.editing import FormAdmin
from audit import jsontext
from audit.errors import Refused
from skills.catalog.charsets import OFFERED
from skills.catalog.models import Skill
from skills.catalog.tables.writing import XLSX
from skills.console.evals.case_form import CaseForm
from skills.console.evals.reports import expected_of
from skills.console.evals.sheets import LARGEST_SHEET, read_cases, write_cases
from skills.evals.advice import aims_of
from skills.evals.cases import Tally, change_cases
from skills.evals.models import Share
from skills.evals.sharing import as_case

SHARES_SHOWN = 10


def cases_page(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    skill, problem = get_object_or_404(Skill, pk=id), ""
    may_edit, draft = admin.has_change_permission(request), skill.draft
    if request.method == "POST":
        require(may_edit)
        try:
            messages.success(request, _in_words(_carry_out(request, skill)))
            return redirect(admin.url("cases", id))
        except Refused as refusal:
            problem = refusal.message
    own = {case.key for case in draft.cases}
    return admin.render(
        request,
        "evals/cases.html",
        skill,
        problem=problem,
        encodings=OFFERED,
        aims=aims_of(draft.all_cases),
        cases=[(it, expected_of(draft, it), it.key not in own) for it in draft.all_cases],
        shares=_shares_for(skill) if may_edit else [],
    )


def case_page(admin: FormAdmin, request: HttpRequest, id: str, key: str = "") -> HttpResponse:
    require(admin.has_change_permission(request))
    skill = get_object_or_404(Skill, pk=id)
    case = next((it for it in skill.draft.cases if it.key == key), None)
    if key and not case and request.method != "POST":  # what was typed is kept even so
        raise Http404
    form = CaseForm(posted(request), skill, case)
    if form.is_bound and form.submit(viewer(request).actor):
        messages.success(request, _("The case is saved in the draft."))
        return redirect(admin.url("add_case" if "another" in request.POST else "cases", id))
    return admin.render(request, "evals/case.html", skill, form=form, case=case)


def download_cases(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=id)
    name = content_disposition_header(True, f"{skill.name}-cases.xlsx")
    return HttpResponse(write_cases(skill.draft), XLSX, headers={"Content-Disposition": name})


def _carry_out(request: HttpRequest, skill: Skill) -> Tally:
    actor, pressed = viewer(request).actor, request.POST
    if "delete" in pressed:
        return change_cases(skill.name, delete=[pressed["delete"]], actor=actor)
    if share_id := pressed.get("use") or pressed.get("avoid"):
        if not (shared := Share.objects.filter(pk=jsontext.storable(share_id)).first()):
            raise Refused("not_found", _("That run is no longer shared."))
        case = as_case(shared, skill.draft, trigger="use" in pressed)
        return change_cases(skill.name, put=[case], actor=actor)
    if not (sheet := request.FILES.get("sheet")):
        raise Refused("invalid", _("Choose a file first."))
    encoding = pressed.get("encoding", "")
    cases, notes = read_cases(sheet.read(LARGEST_SHEET + 1), skill.draft, encoding)
    tally = change_cases(skill.name, put=cases, actor=actor)
    if notes:
        messages.warning(request, " ".join(notes))
    return tally


def _in_words(tally: Tally) -> str:
    counts = {
        _("Cases added: %d."): tally.added,
        _("Cases changed: %d."): tally.changed,
        _("Cases deleted: %d."): tally.deleted,
    }
    said = " ".join(sentence % count for sentence, count in counts.items() if count)
    return said or _("The draft had no changes to save.")


def _shares_for(skill: Skill) -> list[Share]:
    """The newest that are not cases yet, first those in which this skill was called."""
    known, mine = {case.key for case in skill.draft.all_cases}, {"skills__contains": [skill.name]}
    most = SHARES_SHOWN + len(known)
    shares = [*Share.objects.filter(**mine)[:most], *Share.objects.exclude(**mine)[:most]]
    fresh = {it.words.key: it for it in shares if it.words.key not in known}
    return list(fresh.values())[:SHARES_SHOWN]
