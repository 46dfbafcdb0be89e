"""Arguments, requests and replies as labelled lines. Their JSON is in the raw payload."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from countersign import jsontext
from countersign.messages import retold
from skills.calls.descriptions import label_of, shown
from skills.calls.origin_marks import name_of_origin
from skills.catalog.definitions.skill import SkillDefinition, fields_of, items_of
from skills.catalog.own_words import of_skill

STEP = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "


def in_lines(name: str, value: Any, skill: SkillDefinition | None) -> str | None:
    """None for a fact that is not one of these, or whose shape cutting or masking has changed."""
    takes, returns = (skill.parameters, skill.returns or {}) if skill else ({}, {})
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        if name == "request":
            headers = [f"{it}: {text}" for it, text in value.get("headers", {}).items()]
            body = _lines(value["body"], takes, skill) if value["body"] else ()
            return _joined(f"{value['method']} {value['url']}", *headers, *body)
        if name == "origins":
            return _joined(*(_origin(it, takes, skill) for it in value))
        if name == "responses":
            return _joined(*(line for it in value for line in _reply(it, returns, skill)))
    schemas = {"arguments": takes, "request": takes, "data": returns}
    if isinstance(value, dict) and (name in schemas or name in ("before", "after")):
        return _joined(*_lines(value, schemas.get(name, {}), skill))
    return None


def _origin(said: dict[str, str], schema: dict[str, Any], skill: SkillDefinition | None) -> str:
    label = label_of(said["argument"], fields_of(schema).get(said["argument"], {}))
    return f"{of_skill(label, skill)}: {name_of_origin(said['origin'])}"


def _reply(
    reply: dict[str, Any], schema: dict[str, Any], skill: SkillDefinition | None
) -> list[str]:
    status = reply.get("http_status") and f"HTTP {reply['http_status']}"
    lines = [reply.get("raw") or ""]
    with suppress(ValueError):
        lines = [*_lines(jsontext.loads(lines[0]), schema, skill)]
    return [it for it in (status, retold(reply.get("problem") or ""), *lines) if it]


def _lines(
    value: Any, schema: dict[str, Any], skill: SkillDefinition | None, label: str = ""
) -> Iterator[str]:
    if value and isinstance(value, dict):
        fields = fields_of(schema)
        for name, it in value.items():
            own = of_skill(label_of(name, field := fields.get(name, {})), skill)
            yield from _lines(it, field, skill, f"{label}{STEP}{own}" if label else own)
    elif isinstance(value, list) and any(isinstance(it, dict | list) for it in value):
        for number, it in enumerate(value, 1):
            yield from _lines(it, items_of(schema), skill, f"{label} {number}".strip())
    else:
        items = value if isinstance(value, list | dict) else [value]
        text = ", ".join(map(shown, items)) if items else shown(None)
        yield f"{label}: {text}" if label else text


def _joined(*lines: str) -> str:
    # A line break inside a value must not pass for the start of another field.
    return "\n".join(it.replace("\n", " ↵ ") for it in lines)
