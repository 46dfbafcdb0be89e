"""What the forms and pages of connections, models, lists and agents share."""

import copy
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, ClassVar, TypeVar

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.forms import ChangeForm, EditForm, SecretField
from accounts.models import Group
from accounts.staleness import Unshown
from audit.actors import Actor
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from countersign.typed_numbers import WholeNumberField
from skills.catalog.definitions.addresses import from_variables
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.parts import Part
from skills.catalog.definitions.problems import Invalid, Problem
from skills.catalog.entries import TABLES, save_entry
from skills.catalog.models import Connection, Entry, LanguageModel, Skill

Defined = TypeVar("Defined", bound=Entry | Skill)
Keys = tuple[str, ...]

AnyEntry = TypeVar("AnyEntry", bound=Entry)
WithSecret = TypeVar("WithSecret", bound=Connection | LanguageModel)


class DefinitionForm(EditForm[Defined]):
    name = forms.CharField(
        label=_("Name"), help_text=_("Letters, digits, _ and -. It cannot be changed later.")
    )

    nested: ClassVar[dict[str, Keys]] = {}  # any other field stands for the key of its own name
    apart: ClassVar[Keys] = ()  # the fields that stand for no key

    @property
    def stored(self) -> dict[str, Any]:
        return copy.deepcopy(self.row.data) if self.row else {}

    @property
    def paths(self) -> dict[str, Keys]:
        names = (name for name in self.fields if name not in self.apart)
        return {name: self.nested.get(name, (name,)) for name in names}

    def prepare(self) -> None:
        stored = self.stored
        values = {name: take(stored, path) for name, path in self.paths.items()}
        self.initial = {name: value for name, value in values.items() if value is not None}
        self.fields["name"].disabled = self.row is not None

    def offer_names(self, field: str, names: Iterable[str], *, none: object = None) -> None:
        """Offer these names plus the current value, as a file may name what does not exist yet."""
        held = self.initial.get(field, [])
        names = dict.fromkeys([*names, *([held] if isinstance(held, str) else held)])
        self.offer(field, [*([("", none)] if none else []), *((name, name) for name in names)])

    def offer_groups(self, field: str, *, none: object = None) -> None:
        self.offer_names(field, Group.objects.values_list("name", flat=True), none=none)

    def definition_data(self) -> dict[str, Any]:
        """The stored definition with the changed fields put in, so the rest stays as it is."""
        data = self.stored
        for name, path in self.paths.items():
            if name in self.changed_data:
                value = self.cleaned_data[name]
                put(data, path, None if value == "" else value)
        return data

    def show(self, refusal: Refused) -> None:
        if not isinstance(refusal, Invalid):
            super().show(refusal)
            return
        for problem in refusal.problems:
            self.add_error(*self.place(problem))

    def place(self, problem: Problem) -> tuple[str | None, str]:
        """The field that a problem belongs beside, and what to say there."""
        for name, path in self.paths.items():
            if problem.path[: len(path)] == path:
                return name, str(Problem(problem.path[len(path) :], problem.message))
        return None, str(problem)


def take(data: dict[str, Any], path: Keys) -> Any:
    """Remove and return the value at a path, and drop the parents that this leaves empty."""
    key, below = path[0], path[1:]
    if not below:
        return data.pop(key, None)
    if not isinstance(data.get(key), dict):
        return None
    value = take(data[key], below)
    if not data[key]:
        del data[key]
    return value


def put(data: dict[str, Any], path: Keys, value: Any) -> None:
    for key in path[:-1]:
        if data.get(key) is None:
            data[key] = {}
        data = data[key]
        if not isinstance(data, dict):
            raise Invalid([Problem((key,), str(_("Expected keys and values.")))])
    data[path[-1]] = value


class Count(WholeNumberField):
    """A whole number that starts at its key's default, and returns to it when left empty."""

    def __init__(self, part: type[Part], key: str, **options: Any) -> None:
        super().__init__(required=False, initial=part.model_fields[key].default, **options)


class TextBox(forms.CharField):
    """Several lines of text. A subclass says how its value is written and read."""

    def __init__(
        self, *, rows: int = 2, example: str = "", code: bool = False, **options: Any
    ) -> None:
        attrs = {"rows": rows, "placeholder": example, "class": "cs-box"}
        if code:
            attrs |= {"class": "cs-box cs-code", "spellcheck": "false"}
        super().__init__(**{"required": False, "widget": forms.Textarea(attrs), **options})

    def write(self, value: Any) -> str:
        return str(value)

    def read(self, text: str) -> Any:
        return text

    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else self.write(value) if value else ""

    def clean(self, value: Any) -> Any:
        return self.read(_plain_breaks(super().clean(value)))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return _plain_breaks(self.prepare_value(initial)) != _plain_breaks(data or "")


class LinesBox(TextBox):
    """A list of texts, one on each line."""

    def write(self, value: Any) -> str:
        return "\n".join(value)

    def read(self, text: str) -> Any:
        return [line.strip() for line in _plain_breaks(text).split("\n") if line.strip()]


class ValuesBox(LinesBox):
    """One value on each line. 42 is a number, and "42" and 042 are text."""

    def write(self, value: Any) -> str:
        return "\n".join(
            item if isinstance(item, str) and self.read(item) == [item] else jsontext.dumps(item)
            for item in value
        )

    def read(self, text: str) -> Any:
        return [guess(line) for line in super().read(text)]


def guess(text: str) -> str | jsontext.Number:
    """Parse text that has no declared type: 42 is a number, and "42" and 042 are text."""
    with suppress(ValueError):
        if isinstance(value := jsontext.loads(text), str | jsontext.Number):
            return value
    return text


def _plain_breaks(text: str) -> str:
    return re.sub("\r\n?", "\n", text)  # a browser sends every line break as CRLF


class EntryForm(ChangeForm[AnyEntry], DefinitionForm[AnyEntry]):
    shape: ClassVar[Any]
    apart = ("seen", "secret", "remove_secret", "private_key")

    logged_as = tuple(f"{table.kind}.saved" for table in TABLES.values())

    def lock(self, row: AnyEntry) -> None:
        lock(f"{row.kind}:{row.name}")

    def unshown(self) -> dict[str, Unshown]:
        secrets = (it for it in self if isinstance(it.field, SecretField))
        return {it.name: Unshown(str(it.label), getattr(self.row, it.name)) for it in secrets}

    def definition_data(self) -> dict[str, Any]:
        """An address that is typed here no longer comes from a variable."""
        data, stored = super().definition_data(), self.stored
        for at, holder, key in from_variables(TABLES[self.shape].kind, data):
            if holder.get(key) != take(stored, at):
                del holder[f"{key}_env"]
        return data

    def new_secret(self) -> str | None:
        return None

    def new_private_key(self) -> str | None:
        return None

    def save(self, actor: Actor) -> AnyEntry:
        definition, table = parse(self.shape, self.definition_data()), TABLES[self.shape]
        lock(f"{table.kind}:{definition.name}")
        rows = table.objects.filter(name=definition.name)
        if not self.row and rows.exists():
            raise Invalid([Problem(("name",), str(_("This name is taken.")))])
        save_entry(
            definition, actor=actor, secret=self.new_secret(), private_key=self.new_private_key()
        )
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
