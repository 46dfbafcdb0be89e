"""A person's own memories. Nobody else has a page that shows them."""

from datetime import date, datetime, time

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.console import page, posted, render_page, viewer
from accounts.forms import SeenField, Values, refuse_if_stale
from accounts.roles import ASKING_ROLES
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from skills.runs import memories
from skills.runs.models import Memory


class MemoryForm(forms.Form):
    seen = SeenField()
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
    memory = get_object_or_404(memories.of(person), pk=id) if id else None
    values = _values_of(memory) if memory else {}
    form = MemoryForm(posted(request), initial={"seen": values, **values})
    if form.is_valid():
        try:
            with transaction.atomic():
                lock(f"memories:{person.id}")
                stored = memories.of(person).filter(pk=id or "").first()
                if stored and form.cleaned_data["seen"]:  # an agent may have replaced it
                    refuse_if_stale(form, _values_of(stored))
                typed = {name: it for name, it in form.cleaned_data.items() if name != "seen"}
                memories.save(person, actor=person.actor, editing=stored, **typed)
            return redirect("memories")
        except Refused as refusal:
            form.add_error("topic", refusal.message)
    return render_page(request, "runs/memory.html", title=_("Memory"), form=form)


def _values_of(memory: Memory) -> Values:
    return {
        "topic": memory.topic,
        "text": memory.text,
        "priority": str(memory.priority),
        "expires_at": str(timezone.localdate(memory.expires_at)) if memory.expires_at else "",
    }
