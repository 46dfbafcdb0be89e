"""Loosening a text's `format` or `pattern` where the source's own example breaks it.

A backend often wants exactly what its example shows, as Jira does with an offset of +0000. Types,
limits and choices are never loosened, since they bound what a call may do.
"""

import re
from collections.abc import Iterator
from typing import Any

from countersign.messages import gettext as _
from skills.catalog.definitions.contracts import Contract, Schema, closed
from skills.catalog.definitions.formats import CHECKS
from skills.imports.items import list_in

CLOCK = r"\d\d:\d\d(:\d\d([.,]\d+)?)?( ?(Z|[+-]\d\d(:?\d\d)?))?"
MOMENT = rf"^\d{{4}}-\d\d-\d\d([T ]{CLOCK})?$"
# What is checked instead of a format, if the example fits.
LOOSER = {
    "date-time": MOMENT,
    "date": MOMENT,
    "time": f"^{CLOCK}$",
    "uuid": "^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}$",
}
# These stand for a value, and show nothing of its form.
BLANK = re.compile(r"|string|null|\.\.\.|<.*>|\$?\{.*\}|.*(yyyy|xxxx|\*\*\*).*", re.I | re.S)
LONGEST = 200


def examples_in(node: dict[str, Any]) -> list[Any]:
    """Those of a schema. A parameter and a body may also list theirs by name."""
    single = [node[key] for key in ("example", "x-example") if key in node]
    return single + list_in(node, "examples")


def allow(schema: Schema, example: Any, notes: list[str]) -> Iterator[tuple[str, Any]]:
    """Loosen a converted schema in place. Yields each $ref met, with its part of the example."""
    if "$ref" in schema:
        yield schema["$ref"], example
    for inner, part in _parts(schema, example):
        yield from allow(inner, part, notes)
    if isinstance(example, str) and len(example) <= LONGEST and not BLANK.fullmatch(example):
        _allow_text(schema, example, notes)


def _parts(schema: Schema, example: Any) -> Iterator[tuple[Schema, Any]]:
    yield from ((it, example) for it in schema.get("allOf", []))
    for key in ("oneOf", "anyOf"):
        # Among several choices, there is no telling which one the example is of.
        if len(choices := [it for it in schema.get(key, []) if it.get("type") != "null"]) == 1:
            yield choices[0], example
    if isinstance(example, list) and "items" in schema:
        yield from ((schema["items"], it) for it in example)
    for name, value in example.items() if isinstance(example, dict) else ():
        field = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
        if isinstance(field, dict):
            yield field, value


def _allow_text(schema: Schema, example: str, notes: list[str]) -> None:
    if "pattern" in schema and not _fits({"pattern": schema["pattern"]}, example):
        _loosened(schema, example, schema.pop("pattern")[:80], notes)
    if (name := schema.get("format")) in CHECKS and not _fits({"format": name}, example):
        _loosened(schema, example, schema.pop("format"), notes)
        if name in LOOSER and _fits({"pattern": LOOSER[name]}, example):
            schema.setdefault("pattern", LOOSER[name])


def _loosened(schema: Schema, example: str, check: str, notes: list[str]) -> None:
    if (told := f"Example: {example}") not in schema.get("description", ""):
        schema["description"] = f"{schema.get('description', '')} {told}".strip()
    message = _("Its own example, %(example)s, does not fit %(check)s, so that check is loosened.")
    notes.append(message % {"example": example, "check": check})


def _fits(schema: Schema, text: str) -> bool:
    return not Contract(closed({"properties": {"it": schema}}), "").problems({"it": text})
