"""The administrator's page for erasing: by age, or for one person."""

from typing import Self

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from accounts.console import page, render_page, viewer
from accounts.models import Person
from accounts.roles import Role
from accounts.staleness import GuardedForm
from audit.actors import Actor
from audit.erasure import (
    MOST_DAYS,
    request_erasure,
    retention_days,
    set_retention,
    unfinished_erasures,
)
from audit.models import Erasure
from countersign.errors import Refused
from countersign.locks import lock
from countersign.typed_numbers import DAYS, WholeNumberField

LISTED = 20
CONFIRMATION = forms.CheckboxInput({"data-unkept": True})  # the browser never ticks it again


class AgeForm(GuardedForm):
    days = WholeNumberField(
        units=DAYS,
        label=_("Days to keep"),
        required=False,
        min_value=1,
        max_value=MOST_DAYS,
        help_text=_("Leave this empty to keep everything. 365 is a year."),
    )
    understood = forms.BooleanField(
        label=_("What is older is erased for good."), required=False, widget=CONFIRMATION
    )

    logged_as = ("log.retention_set",)

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data, initial={"days": retention_days() or None})

    def stored_id(self) -> str:
        return ""  # there is only one setting

    def as_stored(self) -> Self:
        lock("audit.retention")
        return type(self)(None)

    def clean(self) -> None:
        days, before = self.cleaned_data.get("days"), retention_days()
        if days and (not before or days < before) and not self.cleaned_data["understood"]:
            self.add_error("understood", _("Tick this to confirm."))

    @transaction.atomic
    def save(self, actor: Actor) -> bool:
        try:
            self.refuse_if_stale()
        except Refused as refusal:
            self.add_error("days", refusal.message)
            return False
        set_retention(self.cleaned_data["days"], actor=actor)
        return True


class PersonForm(forms.Form):
    person = forms.ModelChoiceField(
        Person.objects.all(),
        to_field_name="username",
        label=_("Their username"),
        widget=forms.TextInput({"autocomplete": "off"}),
        error_messages={"invalid_choice": _("Nobody has this username.")},
    )
    sure = forms.BooleanField(label=_("This cannot be undone."), widget=CONFIRMATION)


@page(Role.ADMIN)
def retention(request: HttpRequest) -> HttpResponse:
    actor, asked = viewer(request).actor, request.POST.get("form")
    by_age = AgeForm(request.POST if asked == "age" else None)
    for_person = PersonForm(request.POST if asked == "person" else None)
    if by_age.is_valid() and by_age.save(actor):
        messages.success(request, _("Saved."))
        return redirect("retention")
    if for_person.is_valid():
        try:
            request_erasure(actor=actor, person_id=for_person.cleaned_data["person"].id)
            return redirect("retention")
        except Refused as refusal:
            for_person.add_error("person", refusal.message)
    # The daily erasures must not push one that still waits off the list.
    listed = {*Erasure.objects.order_by("-created_at")[:LISTED], *unfinished_erasures()}
    erasures = sorted(listed, key=lambda it: it.created_at, reverse=True)
    people = Person.objects.in_bulk([it.person_id for it in erasures])
    return render_page(
        request,
        "audit/retention.html",
        title=_("Retention"),
        days=retention_days(),
        by_age=by_age,
        for_person=for_person,
        erasures=[(it, people.get(it.person_id)) for it in erasures],
        is_working=any(not it.is_done for it in erasures),
    )
