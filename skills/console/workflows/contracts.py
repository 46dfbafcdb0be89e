"""An agent step's output contract as lines: "remedy: refund, apology" and "amount: number"."""

import re

from skills.catalog.contracts import Schema
from skills.catalog.definitions.skill import fields_of
from skills.console.authoring.editor import values

TYPES = {"": "string", "number": "number", "yes/no": "boolean", "list": "array"}


def spell(schema: Schema | None) -> str:
    words = {kind: word for word, kind in TYPES.items()}
    kinds = {
        name: values.spell(field["enum"])
        if "enum" in field
        else words.get(str(field.get("type")), "")
        for name, field in fields_of(schema).items()
    }
    return "\n".join(f"{name}: {kind}" if kind else name for name, kind in kinds.items())


def read(text: str) -> Schema | None:
    fields: dict[str, Schema] = {}
    for line in filter(str.strip, text.splitlines()):
        label, kind = (it.strip() for it in [*re.split("[:：]", line, maxsplit=1), ""][:2])
        name = label if re.fullmatch(r"[A-Za-z_]\w*", label, re.ASCII) else values.name_from(label)
        field: Schema = (
            {"type": TYPES[kind]}
            if kind in TYPES
            else {"type": "string", "enum": values.split(kind)}
        )
        fields[name] = field if name == label else {"title": label, **field}
    return {"type": "object", "properties": fields, "required": list(fields)} if fields else None
