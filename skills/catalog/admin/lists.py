"""Lists: the values that skills' rules look things up in."""

from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from accounts.forms import FormAdmin
from skills.catalog.admin.forms import EntryForm, TextBox, ValuesBox
from skills.catalog.definitions.setup import ListDefinition
from skills.catalog.models import ValueList


class ListForm(EntryForm[ValueList]):
    description = TextBox(label=_("Description"))
    values = ValuesBox(
        label=_("Values"),
        rows=8,
        help_text=_(
            "One on each line. 42 is found whether a skill takes it as a number or as text. "
            "Rules use the new values as soon as you save."
        ),
    )

    shape = ListDefinition
    sections = {"": ["name", "description", "values"]}


class ListAdmin(FormAdmin):
    editor = ListForm
    list_display = ("name", "description", "size", "updated_at")
    search_fields = ("name", "data")

    @admin.display(description=_("description"))
    def description(self, values: ValueList) -> str:
        return values.definition.description

    @admin.display(description=_("values"))
    def size(self, values: ValueList) -> int:
        return len(values.definition.values)
