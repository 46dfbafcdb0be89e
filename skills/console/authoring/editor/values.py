"""Values as people type them: 129.5, yes, or 华东、华南."""

import re
import unicodedata
from typing import Any

from django.forms import ValidationError
from django.utils.text import slugify
from django.utils.translation import gettext as _

from countersign import jsontext
from skills.catalog.admin.forms import guess
from skills.catalog.definitions.contracts import Schema

SWITCHES = {"yes": True, "true": True, "是": True, "no": False, "false": False, "否": False}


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
            return number(text)
        case "integer":
            return whole_number(text)
        case "boolean":
            return switch(text)
        case "array":
            return [read(item, items_of(schema)) for item in split(text)]
    return guess(text)


def items_of(schema: Schema) -> Schema:
    items = schema.get("items")
    return items if isinstance(items, dict) else {}


def split(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,，、\r\n]", text) if item.strip()]


def number(text: str) -> jsontext.Number:
    value = guess(unicodedata.normalize("NFKC", text))  # a Chinese keyboard may give ５００
    if isinstance(value, bool | str):
        raise ValidationError(_("“%s” is not a number, such as 1200 or 129.5.") % text)
    return value


def whole_number(text: str) -> int:
    if not isinstance(value := number(text), int):
        raise ValidationError(_("“%s” is not a whole number.") % text)
    return value


def switch(text: str) -> bool:
    if text.lower() not in SWITCHES:
        raise ValidationError(_("Write yes or no."))
    return SWITCHES[text.lower()]


def spell_for_guessing(value: Any) -> str:
    is_bare = isinstance(value, str) and value and guess(value) == value
    return str(value) if is_bare else jsontext.dumps(value)


def name_from(label: str) -> str:
    """“Order number” gives order_number, and 订单号 gives ding_dan_hao."""
    label = re.sub(r"[(（].*?[)）]", "", label)  # such as a unit
    if not label.isascii():
        from pypinyin import lazy_pinyin  # its dictionaries are large, and often not needed

        label = " ".join(lazy_pinyin(label))
    name = slugify(label).replace("-", "_")
    return (f"n{name}" if name[:1].isdigit() else name)[:64]
