"""Why too few people can vote on an approval, for those who may not read its card as well."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.console import page, render_page, viewer
from accounts.roles import Role
from approvals.eligibility import visible_to, voters_of
from approvals.shortfalls import in_words, known_to


@page()
def shortfall(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    approval = get_object_or_404(known_to(person), pk=id, by_requester=False)
    voters = voters_of(approval)
    return render_page(
        request,
        "away/shortfall.html",
        title=_("Too few reviewers"),
        approval=approval,
        voters=voters,
        sentence=voters.available < approval.quorum and in_words(approval, voters.available),
        sees_card=visible_to(person).filter(pk=id).exists(),
        sees_absences=person.has_role(Role.REVIEWER, Role.ADMIN, Role.AUDITOR),
        is_administrator=person.has_role(Role.ADMIN),
    )
