"""Values as people type them: 129.5, yes, or 华东、华南."""

import re
from typing import Any

from django.forms import ValidationError
from django.utils.text import slugify
from django.utils.translation import gettext as _

from countersign import jsontext, typed_numbers
from skills.catalog.admin.forms import guess
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import items_of

SWITCHES = {"yes": True, "true": True, "是": True, "no": False, "false": False, "否": False}

NAME = r"[A-Za-z_][A-Za-z0-9_]*"


def spell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(spell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return jsontext.as_text(value)


def fits_a_box(value: Any) -> bool:
    """Whether one line of plain text can stand for the value."""
    if isinstance(value, list):
        whole = split(spell(value)) == [spell(item) for item in value]
        return whole and all(isinstance(item, str | jsontext.Number) for item in value)
    return isinstance(value, str | jsontext.Number)


def read(text: str, schema: Schema) -> Any:
    match schema.get("type"):
        case "string":
            return text
        case "number":
            return typed_numbers.number(text)
        case "integer":
            return typed_numbers.whole_number(text)
        case "boolean":
            return switch(text)
        case "array":
            return read_several(text, items_of(schema))
    return guess(text)


def read_several(text: str, schema: Schema) -> list[Any]:
    are_numbers = schema.get("type") in ("number", "integer")
    return [read(it, schema) for it in (typed_numbers.split if are_numbers else split)(text)]


def split(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,，、\r\n]", text) if item.strip()]


def switch(text: str) -> bool:
    if text.lower() not in SWITCHES:
        raise ValidationError(_("Write yes or no."))
    return SWITCHES[text.lower()]


def spell_for_guessing(value: Any) -> str:
    is_bare = isinstance(value, str) and value and guess(value) == value
    return str(value) if is_bare else jsontext.dumps(value)


def name_from(label: str) -> str:
    """Derive a name: “Order number” gives order_number, and 订单号 gives ding_dan_hao."""
    label = re.sub(r"[(（].*?[)）]", "", label)  # such as a unit
    if not label.isascii():
        from pypinyin import lazy_pinyin  # its dictionaries are large, and often not needed

        label = " ".join(lazy_pinyin(label))
    name = slugify(label).replace("-", "_")
    return (f"n{name}" if name[:1].isdigit() else name)[:64]
