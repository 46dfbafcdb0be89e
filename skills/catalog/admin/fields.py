"""Form fields that show a part of a definition as text, and read it back."""

import re
from contextlib import suppress
from typing import Any

from django import forms

from audit import jsontext
from skills.catalog.definitions.parts import Part


class Count(forms.IntegerField):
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
    """Where no type is declared: 42 is a number, and "42" and 042 are text."""
    with suppress(ValueError):
        if isinstance(value := jsontext.loads(text), str | jsontext.Number):
            return value
    return text


def _plain_breaks(text: str) -> str:
    return re.sub("\r\n?", "\n", text)  # a browser sends every line break as CRLF
