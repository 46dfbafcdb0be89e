"""Who is away, and setting one's own time away or, as an administrator, anyone's."""

from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, require, viewer
from accounts.forms import ChangeForm
from accounts.models import Person
from accounts.people import lock_people
from accounts.roles import Role
from approvals.absences import end_away, present_and_planned, set_away
from approvals.eligibility import reviewers
from approvals.models import Absence
from audit.actors import Actor
from countersign.errors import Refused
from countersign.messages import retold


class Moment(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")


class AbsenceForm(ChangeForm[Person]):
    starts_at = Moment(
        label=_("Away from"), required=False, help_text=_("Leave it empty to start now.")
    )
    ends_at = Moment(label=_("Back on"))
    stand_in = forms.ChoiceField(
        label=_("Stand-in"),
        required=False,
        help_text=_(
            "They get the notices that they could act on anyway, and no new right. "
            "Any other notice stays where it was."
        ),
    )
    zone = forms.CharField(widget=forms.HiddenInput, required=False)

    sections = {"": ["starts_at", "ends_at", "stand_in"]}
    logged_as = ("person.away_set", "person.away_cancelled", "person.back")

    def prepare(self) -> None:
        assert self.row
        others = reviewers().exclude(pk=self.row.pk).prefetch_related("groups")
        self.offer("stand_in", [("", gettext("Nobody")), *((it.id, _named(it)) for it in others)])
        zone = timezone.get_current_timezone_name()
        self.fields["ends_at"].help_text = gettext("Times are in %(zone)s") % {"zone": zone}
        self.initial = {"zone": zone}
        if absence := present_and_planned().filter(person=self.row).first():
            self.initial |= {
                "starts_at": absence.starts_at,
                "ends_at": absence.ends_at,
                "stand_in": absence.stand_in_id,
            }

    def lock(self, row: Person) -> None:
        lock_people()

    def show(self, refusal: Refused) -> None:
        if refusal.code == "invalid_period":
            self.add_error("ends_at", retold(refusal.message))
        else:
            super().show(refusal)

    def save(self, actor: Actor) -> Person:
        assert self.row
        typed = self.cleaned_data
        stand_in = Person.objects.filter(pk=typed["stand_in"]).first()
        period = {name: typed[name] for name in ("starts_at", "ends_at")}
        set_away(self.row, stand_in=stand_in, actor=actor, **period)
        return self.row


@page(Role.REVIEWER, Role.ADMIN, Role.AUDITOR)
def listing(request: HttpRequest) -> HttpResponse:
    person, absences = viewer(request), list(present_and_planned())
    is_administrator = person.has_role(Role.ADMIN)
    present = reviewers().exclude(pk__in=[it.pk for it in absences])
    return render_page(
        request,
        "away/list.html",
        title=_("Away"),
        lines=[_line(it, absences, person) for it in absences],
        may_add_own=present.filter(pk=person.pk).exists(),
        others=present.exclude(pk=person.pk) if is_administrator else [],
    )


@page(Role.REVIEWER, Role.ADMIN)
def edit(request: HttpRequest, id: str) -> HttpResponse:
    require(_may_set(viewer(request), id))
    person = get_object_or_404(reviewers(), pk=id)
    with timezone.override(_zone_of_the_form(request)):
        form = AbsenceForm(posted(request), person)
        if form.is_bound and form.submit(viewer(request).actor):
            messages.success(request, gettext("Saved %s.") % person)
            return redirect("absences")
        title = gettext("Time away for %s") % person
        return render_page(request, "accounts/form.html", title=title, form=form, may_edit=True)


@page(Role.REVIEWER, Role.ADMIN)
@require_POST
def end(request: HttpRequest, id: str) -> HttpResponse:
    require(_may_set(viewer(request), id))
    end_away(person := get_object_or_404(Person, pk=id), actor=viewer(request).actor)
    messages.success(request, gettext("%s is not away.") % person)
    return redirect("absences")


def _may_set(person: Person, whose: str) -> bool:
    return person.id == whose or person.has_role(Role.ADMIN)


def _zone_of_the_form(request: HttpRequest) -> tzinfo:
    """Typed times mean what the form said, even if the browser has told of its own zone since."""
    try:
        return ZoneInfo(request.POST["zone"])
    except (KeyError, OSError, ValueError):
        return timezone.get_current_timezone()


def _named(person: Person) -> str:
    groups = " / ".join(sorted(person.group_names))
    return f"{person} · {groups}" if groups else str(person)


def _line(absence: Absence, absences: list[Absence], reader: Person) -> dict[str, Any]:
    return {
        "absence": absence,
        "name": _named(absence.person),
        "gap": _gap_in(absence, absences),
        "may_set": _may_set(reader, absence.person_id),
    }


def _gap_in(absence: Absence, absences: list[Absence]) -> str:
    """Why some notices will not reach the stand-in."""
    if not (other := absence.stand_in):
        return gettext("Nobody stands in, so no notice is passed on.")
    if not other.has_role(Role.REVIEWER):
        return gettext("%s is no longer a reviewer, so no notice is passed on.") % other
    if missing := sorted(absence.person.group_names - other.group_names):
        said = gettext("%(name)s is not in %(groups)s, so that work is not passed on.")
        return said % {"name": other, "groups": " / ".join(missing)}
    theirs = (it for it in absences if it.person == other)
    if any(it.starts_at < absence.ends_at and absence.starts_at < it.ends_at for it in theirs):
        return gettext("%s is away too for some of that time.") % other
    return ""
