"""What the editor is built from: small forms that write only what was changed in them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from skills.catalog.admin.forms import Keys, put
from skills.catalog.definitions.problems import Path
from skills.console.authoring.editor.brackets import Wording
from skills.console.selects import LongSelect

Data = dict[str, Any]
Places = dict[Path, forms.BoundField]  # the field that each part of the definition came from

DEEPEST = 12  # rows within rows


class Line(forms.CharField):
    def __init__(self, label: StrOrPromise, hint: StrOrPromise = "", **attrs: Any) -> None:
        widget = forms.TextInput({"autocomplete": "off", **attrs})
        super().__init__(label=label, help_text=hint, required=False, widget=widget)

    def has_changed(self, initial: Any, data: Any) -> bool:
        # A browser drops the line breaks from a one-line box, which is not an edit.
        before, after = (re.sub("[\r\n]", "", str(it or "")) for it in (initial, data))
        return not self.disabled and before != after


class Pick(forms.ChoiceField):
    widget = LongSelect

    def __init__(self, label: StrOrPromise, choices: Any = (), **options: Any) -> None:
        super().__init__(label=label, choices=choices, required=False, **options)


class Tick(forms.BooleanField):
    def __init__(self, label: StrOrPromise, hint: StrOrPromise = "") -> None:
        super().__init__(label=label, help_text=hint, required=False)


class Part(forms.Form):
    """A section of the editor, or one row."""

    initial: Data
    use_required_attribute = False
    paths: ClassVar[dict[str, Keys]] = {}  # the fields that simply stand for one key

    def __init__(self, posted: QueryDict | None, prefix: str | None = None) -> None:
        super().__init__(posted, prefix=prefix)
        self.posted = posted
        self.worded: dict[str, Wording] = {}

    def load(self, data: Data) -> None:
        for name, path in self.paths.items():
            self.initial[name] = look_up(data, path)

    def use_brackets(self, name: str, wording: Wording) -> None:
        self.initial[name] = wording.show(self.initial.get(name) or "")
        self.worded[name] = wording
        self.fields[name].widget.attrs["data-brackets"] = True

    def offer(self, name: str, choices: Mapping[str, Any], *, none: Any = None) -> None:
        """Offer these plus the current value, as a file may name what does not exist yet."""
        held = self.initial.get(name) or []
        held = [held] if isinstance(held, str) else held
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        extra = [(it, it) for it in held if it not in choices]
        field.choices = [*([("", none)] if none else []), *choices.items(), *extra]

    def leave_to_yaml(self, name: str) -> None:
        self.initial[name] = ""
        self.fields[name].disabled = True
        self.fields[name].widget.attrs["placeholder"] = _("Set in the YAML view")

    def text(self, name: str) -> str:
        return _tidied(self[name].value())

    def typed(self, name: str) -> str:
        """Like `text`, for a box that may not have been added yet."""
        value = self.data.get(self.add_prefix(name)) if self.is_bound else self.initial.get(name)
        return _tidied(value)

    def differs(self, *names: str) -> bool:
        """Like `changed`, and a box that is no longer offered counts as emptied."""
        return any(self.typed(name) != _tidied(self.initial.get(name)) for name in names)

    def stored_text(self, name: str) -> str:
        """What was typed, as the definition holds it."""
        text = self.text(name)
        return self.worded[name].read(text) if name in self.worded else text

    def changed(self, *names: str) -> bool:
        return self.is_bound and any(
            name in self.changed_data
            or (name in self.worded and self.worded[name].means_another(self.text(name)))
            for name in names
        )

    def read(self, name: str, reader: Callable[[str], Any]) -> Any:
        """A box's value. None if it holds a mistake, which is then shown beside it."""
        with self.reporting_at(name):
            return reader(self.text(name))
        return None

    @contextmanager
    def reporting_at(self, name: str | None) -> Iterator[None]:
        """With no name, the error must name its own box."""
        try:
            yield
        except forms.ValidationError as error:
            self.add_error(name, error)

    def write_simple(self, data: Data, places: Places, names: Iterable[str]) -> None:
        for name in names:
            places[self.paths[name]] = self[name]
            if self.changed(name):
                many = isinstance(self.fields[name], forms.MultipleChoiceField)
                value = self[name].value() if many else self.stored_text(name)
                put(data, self.paths[name], value or None)


class Row(Part):
    """A row of a table. `key` is its position when the edit began, or n and a number if new."""

    def __init__(self, posted: QueryDict | None, table: str, key: str) -> None:
        super().__init__(posted, f"{table}-{key}")
        self.key = key

    @property
    def is_too_deep(self) -> bool:
        """Whether it lies too far inside other rows to hold any itself."""
        return str(self.prefix).count("-") > 2 * DEEPEST

    def among(self, stored: Sequence[Any]) -> Any:
        """The stored item that this row began as, or None for a new row."""
        return stored[int(self.key)] if self.key.isdigit() and int(self.key) < len(stored) else None


SomeRow = TypeVar("SomeRow", bound=Row)


class Rows(Generic[SomeRow]):
    """The rows that are on the page. One that was removed is simply not posted."""

    def __init__(
        self,
        posted: QueryDict | None,
        table: str,
        count: int,
        make: Callable[[QueryDict | None, str, str], SomeRow],
    ) -> None:
        keys = [str(position) for position in range(count)]
        if posted is not None:
            ends = (name[len(table) :] for name in posted if name.startswith(table))
            found = (re.match(r"-(n?[0-9]{1,9})-", it) for it in ends)
            keys = list(dict.fromkeys(it[1] for it in found if it))
        self.table = table
        self.shown = [make(posted, table, key) for key in keys]
        self._make, self._stored = make, range(count)

    @cached_property
    def blank(self) -> SomeRow:
        return self._make(None, self.table, "__key__")

    def __iter__(self) -> Iterator[SomeRow]:
        """The rows, without those that were added and left empty."""
        return (it for it in self.shown if it.among(self._stored) is not None or it.has_changed())


def _tidied(value: Any) -> str:
    return re.sub("\r\n?", "\n", str(value or "")).strip()


def look_up(data: Any, path: Keys) -> Any:
    for key in path:
        data = (data or {}).get(key)
    return data


def named(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}
