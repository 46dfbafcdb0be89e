"""Groups. Who is in one is set on each person's page."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.editing import EditForm, FormAdmin
from accounts.models import Group
from accounts.people import ensure_group
from audit.actors import Actor


class GroupForm(EditForm[Group]):
    name = forms.CharField(
        label=_("Name"),
        max_length=150,
        help_text=_("Skills and agents refer to a group by name, so it cannot be changed later."),
    )

    def prepare(self) -> None:
        self.initial = {"name": self.row.name} if self.row else {}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Group.objects.filter(name=name).exists():
            raise forms.ValidationError(_("A group with this name exists already."))
        return name

    def save(self, actor: Actor) -> Group:
        return ensure_group(self.cleaned_data["name"], actor=actor)


class GroupAdmin(FormAdmin):
    editor = GroupForm
    template = "accounts/group.html"
    list_display = ("name", "size")
    search_fields = ("name",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.annotate(size=Count("members")).order_by("name")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)

    @admin.display(description=_("members"), ordering="size")
    def size(self, group: Any) -> int:
        return int(group.size)
