"""The administrator's pages for when someone leaves."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from accounts.console import page, posted, render_page, viewer
from accounts.models import Person
from accounts.roles import Role
from approvals import eligibility
from countersign.errors import Refused
from countersign.messages import retold
from skills.calls import access
from skills.console.audit.retention import CONFIRMATION
from skills.leavers.open_work import OpenWork, unfinished_leavers
from skills.leavers.withdrawals import offboard
from skills.runs import requests


class LeaverForm(forms.Form):
    erases = forms.BooleanField(
        label=_("Erase their records too. This cannot be undone."),
        required=False,
        widget=CONFIRMATION,
    )

    def __init__(self, request: HttpRequest, person: Person) -> None:
        super().__init__(posted(request))
        if not person.is_active:
            self.fields["erases"].label = _("This cannot be undone.")
            # Unless the page was opened before somebody else switched them off.
            self.fields["erases"].required = request.POST.get("do") == "erase"


@page(Role.ADMIN)
def leavers(request: HttpRequest) -> HttpResponse:
    works = [OpenWork(person) for person in unfinished_leavers()]
    return render_page(request, "leavers/list.html", title=_("People who have left"), works=works)


@page(Role.ADMIN)
def leaver(request: HttpRequest, id: str) -> HttpResponse:
    person, administrator = get_object_or_404(Person, pk=id), viewer(request)
    if (form := LeaverForm(request, person)).is_valid():
        try:
            offboard(person, erases=form.cleaned_data["erases"], actor=administrator.actor)
            return redirect("leaver", id)
        except Refused as refusal:
            form.add_error(None, retold(refusal.message))
    work = OpenWork(person)
    return render_page(
        request,
        "leavers/leaver.html",
        title=_("When someone leaves"),
        person=person,
        work=work,
        form=form,
        is_self=person == administrator,
        is_erasing=work.erasure and not work.erasure.is_done,
        readable=_readable_by(administrator, work),
    )


def _readable_by(person: Person, work: OpenWork) -> set[str]:
    """The ids of what another of the administrator's roles lets them open."""
    ids = [
        it.row.pk for it in (*work.to_withdraw, *work.must_end, *work.of_others, *work.part_done)
    ]
    kinds = (access.visible_to, requests.visible_to, eligibility.visible_to)
    return {id for it in kinds for id in it(person).filter(pk__in=ids).values_list("pk", flat=True)}
