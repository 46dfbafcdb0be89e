"""What the pages of connections, models, lists and agents share."""

from typing import Any, ClassVar, TypeVar

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.forms import SecretField
from audit.actors import Actor
from countersign.errors import Refused
from countersign.locks import lock
from skills.catalog.admin.forms import DefinitionForm
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.problems import Invalid, Problem
from skills.catalog.entries import TABLES, save_entry
from skills.catalog.models import Connection, Entry, LanguageModel

AnyEntry = TypeVar("AnyEntry", bound=Entry)
WithSecret = TypeVar("WithSecret", bound=Connection | LanguageModel)


class EntryForm(DefinitionForm[AnyEntry]):
    seen = forms.CharField(widget=forms.HiddenInput, required=False)  # the save it began from

    shape: ClassVar[Any]
    apart = ("seen", "secret", "remove_secret")

    def prepare(self) -> None:
        super().prepare()
        self.initial["seen"] = _last_saved(self.row)

    def new_secret(self) -> str | None:
        return None

    def save(self, actor: Actor) -> AnyEntry:
        definition, table = parse(self.shape, self.definition_data()), TABLES[self.shape]
        lock(f"{table.kind}:{definition.name}")
        rows = table.objects.filter(name=definition.name)
        if not self.row and rows.exists():
            raise Invalid([Problem(("name",), str(_("This name is taken.")))])
        if self.cleaned_data["seen"] != _last_saved(rows.first()):
            message = _(
                "Someone else saved this while you were editing it. "
                "Open it again in a new tab, and make your change there."
            )
            raise Refused("conflict", str(message))
        save_entry(definition, actor=actor, secret=self.new_secret())
        saved: AnyEntry = rows.get()
        return saved


class SecretEntryForm(EntryForm[WithSecret]):
    secret = SecretField(label=_("Secret"))
    remove_secret = forms.BooleanField(label=_("Remove the stored secret"), required=False)

    def prepare(self) -> None:
        super().prepare()
        if self.row and self.row.secret:
            self.fields["secret"].help_text = _("Set, and never shown. Leave empty to keep it.")
        else:
            self.fields["secret"].help_text = _("Not set. It is stored encrypted and never shown.")
            del self.fields["remove_secret"]

    def new_secret(self) -> str | None:
        removed = "" if self.cleaned_data.get("remove_secret") else None
        return self.cleaned_data["secret"] or removed

    def place(self, problem: Problem) -> tuple[str | None, str]:
        if problem.path == ("secret",):
            return "secret", problem.message
        return super().place(problem)


def secret_state(entry: Connection | LanguageModel) -> str:
    return str(_("set") if entry.secret else _("not set"))


def _last_saved(entry: Entry | None) -> str:
    return entry.updated_at.isoformat() if entry else ""
