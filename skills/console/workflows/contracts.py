"""An agent step's output contract as lines: "remedy: refund, apology" and "amount: number"."""

import re

from skills.catalog.contracts import Schema
from skills.catalog.definitions.skill import fields_of
from skills.console.authoring.editor import values

WORDS = {"string": "text", "boolean": "yes/no", "array": "list"}
KINDS = ("string", "number", "integer", "boolean", "array", "object")
TYPES = {"": "string"} | {word: kind for kind in KINDS for word in (kind, WORDS.get(kind, kind))}


def spell(schema: Schema | None) -> str:
    return "\n".join(f"{name}: {_kind(field)}" for name, field in fields_of(schema).items())


def read(text: str, stored: Schema | None) -> Schema | None:
    """A line that still says what it said keeps all that no line can show."""
    before, fields = fields_of(stored), {}
    for line in filter(str.strip, text.splitlines()):
        label, kind = (it.strip() for it in [*re.split("[:：]", line, maxsplit=1), ""][:2])
        is_name = label in before or re.fullmatch(r"[A-Za-z_]\w*", label, re.ASCII)
        name = label if is_name else values.name_from(label)
        field = (
            {"type": TYPES[kind]}
            if kind in TYPES
            else {"type": "string", "enum": values.split(kind)}
        )
        is_kept = name in before and _kind(before[name]) == kind
        fields[name] = before[name] if is_kept else field if is_name else {"title": label, **field}
    optional = before.keys() - set((stored or {}).get("required", []))
    required = [name for name in fields if name not in optional]
    whole = {"type": "object", **(stored or {}), "properties": fields, "required": required}
    return whole if fields else None


def _kind(field: Schema) -> str:
    kind = str(field.get("type", "string"))
    return values.spell(field["enum"]) if "enum" in field else WORDS.get(kind, kind)
