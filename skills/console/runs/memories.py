"""A person's own memories. Nobody else has a page that shows them."""

from datetime import date, datetime, time
from typing import Self

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.console import page, posted, render_page, viewer
from accounts.models import Person
from accounts.roles import ASKING_ROLES
from accounts.staleness import GuardedForm
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from skills.runs import memories
from skills.runs.models import Memory


class MemoryForm(GuardedForm):
    topic = forms.CharField(
        label=_("Topic"), max_length=memories.LONGEST_TOPIC, help_text=_("Such as: address")
    )
    text = forms.CharField(
        label=_("What to remember"),
        max_length=memories.LONGEST_TEXT,
        widget=forms.Textarea({"rows": 2}),
    )
    priority = forms.TypedChoiceField(
        label=_("Priority"),
        choices=Memory.Priority.choices,
        coerce=int,
        initial=Memory.Priority.NORMAL,
        help_text=_("When not all of them fit, agents are told the higher ones first."),
    )
    expires_at = forms.DateField(
        label=_("Keep until"),
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text=_("Leave this empty to keep it until you delete it."),
    )

    logged_as = ("memory.saved",)

    def __init__(self, data: QueryDict | None, person: Person, id: str | None) -> None:
        self.person, self.id = person, id
        self.memory = memory = memories.of(person).filter(pk=id).first() if id else None
        super().__init__(data, initial=_values_of(memory) if memory else {})

    def stored_id(self) -> str | None:
        return self.memory.id if self.memory else None

    def as_stored(self) -> Self | None:
        lock(f"memories:{self.person.id}")
        fresh = type(self)(None, self.person, self.id)
        return fresh if fresh.memory else None

    def clean_expires_at(self) -> datetime | None:
        day: date | None = self.cleaned_data["expires_at"]
        if day and not timezone.localdate() <= day < date(3000, 1, 1):
            raise forms.ValidationError(_("Choose today or a day to come."))
        return timezone.make_aware(datetime.combine(day, time.max)) if day else None


@page(*ASKING_ROLES)
def listing(request: HttpRequest) -> HttpResponse:
    person = viewer(request)
    if request.method != "POST":
        theirs, is_on = memories.of(person), memories.is_on(person)
        return render_page(
            request, "runs/memories.html", title=_("Memories"), memories=theirs, is_on=is_on
        )
    if switch := request.POST.get("switch"):
        memories.switch(person, on=switch == "on")
    else:
        theirs, id = Memory.objects.filter(person=person), request.POST.get("delete", "")
        chosen = theirs if id == "all" else theirs.filter(pk=jsontext.storable(id))
        memories.delete(chosen, actor=person.actor)
        messages.success(request, _("Deleted."))
    return redirect("memories")


@page(*ASKING_ROLES)
def edit(request: HttpRequest, id: str | None = None) -> HttpResponse:
    person = viewer(request)
    form = MemoryForm(posted(request), person, id)
    # A memory that was deleted while its owner was typing still gets its form.
    if id and not form.memory and request.POST.get("owner") != person.id:
        raise Http404
    if form.is_valid():
        try:
            with transaction.atomic():
                fresh = form.refuse_if_stale()  # an agent may have replaced it
                stored = fresh.memory if fresh else None
                typed = {name: it for name, it in form.cleaned_data.items() if name != "seen"}
                memories.save(person, actor=person.actor, editing=stored, **typed)
            return redirect("memories")
        except Refused as refusal:
            form.add_error("topic", refusal.message)
    return render_page(request, "runs/memory.html", title=_("Memory"), form=form)


def _values_of(memory: Memory) -> dict[str, str]:
    return {
        "topic": memory.topic,
        "text": memory.text,
        "priority": str(memory.priority),
        "expires_at": str(timezone.localdate(memory.expires_at)) if memory.expires_at else "",
    }
