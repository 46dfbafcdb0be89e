"""Telling a renamed field from a new one, and following a rename through a definition."""

from collections.abc import Iterator, Mapping
from typing import Any

from skills import expressions
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.problems import Path
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import PLACEHOLDER, SkillDefinition, fields_of

CONDITIONS = {"require", "when", "success_when", "done_when", "failed_when", "post", "if", "until"}
MAY_MENTION = {
    *("facts", "totals", "rules", "approval", "undo", "preview", "check", "action"),
    *("usage_notes", "when_empty"),
}
MOST_RENAMES = 50  # each is weighed against each. With more, none counts as a rename


def former_names(old: Schema, new: Schema) -> dict[str, str]:
    """Guess which fields were renamed, as a map from new name to old name."""
    before, after = fields_of(old), fields_of(new)
    gone = [name for name in before if name not in after]
    come = [name for name in after if name not in before]
    if min(len(gone), len(come)) > MOST_RENAMES:
        return {}
    pairs = sorted(
        (_difference(before[was], after[now]), abs(place - other), was, now)
        for place, was in enumerate(gone)
        for other, now in enumerate(come)
        if _may_be_same_field(before[was], after[now])
    )
    names: dict[str, str] = {}
    for *_rank, was, now in pairs:
        if now not in names and was not in names.values():
            names[now] = was
    return names


def _may_be_same_field(old: Schema, new: Schema) -> bool:
    return not (types_of(old) and types_of(new) and types_of(old).isdisjoint(types_of(new)))


def _difference(old: Schema, new: Schema) -> int:
    return sum(old.get(keyword) != new.get(keyword) for keyword in old.keys() | new.keys())


def with_fields_named(schema: Schema, names: Mapping[str, str]) -> Schema:
    if not names:
        return schema
    return schema | {
        "properties": {names.get(name, name): it for name, it in schema["properties"].items()},
        "required": [names.get(name, name) for name in schema.get("required", [])],
    }


def with_parameters_named(skill: SkillDefinition, names: Mapping[str, str]) -> SkillDefinition:
    """A copy with renamed parameters, only for comparing: samples and cases are not updated."""
    if not names:
        return skill
    data = skill.as_data() | {"parameters": with_fields_named(skill.parameters, names)}
    follow_in_text(data, names, {})
    terms, http = data.get("approval", {}), data["action"].get("http", {})
    for holder, key in ((data, "sensitive"), (terms, "may_lower"), (terms, "objects")):
        if key in holder:
            holder[key] = [names.get(name, name) for name in holder[key]]
    if "body_from" in http:
        http["body_from"] = names.get(http["body_from"], http["body_from"])
    if "styles" in http:
        http["styles"] = {names.get(name, name): it for name, it in http["styles"].items()}
    return SkillDefinition.model_validate(data)


def follow_in_text(
    data: dict[str, Any], parameters: Mapping[str, str], returned: Mapping[str, str]
) -> None:
    """Put the new names into a definition's expressions and its path."""
    arguments = {("args", was): now for was, now in parameters.items()}
    results = {("result", was): now for was, now in returned.items()}
    for path, holder, text in _texts(data):
        # In these, `result` is not this skill's reply.
        foreign = path[0] == "check" or path[-1] == "post" or path[-2:] == ("follow", "address")
        holder[path[-1]] = _renamed(path, text, arguments if foreign else arguments | results)
    for kind in ("http", "mcp"):
        if paging := (data.get("action", {}).get(kind) or {}).get("next_page"):
            paging["parameter"] = parameters.get(paging["parameter"], paging["parameter"])
    if http := data.get("action", {}).get("http"):
        http["path"] = PLACEHOLDER.sub(
            lambda found: f"{{{parameters.get(found[1], found[1])}}}", http["path"]
        )
        if allowed := http.get("allow_separators"):
            http["allow_separators"] = [parameters.get(name, name) for name in allowed]


def mentions_of(parameter: str, data: dict[str, Any]) -> Iterator[Path]:
    for path, _holder, text in _texts(data):
        if _renamed(path, text, {("args", parameter): ""}) != text:
            yield path


def _texts(holder: Any, at: Path = ()) -> Iterator[tuple[Path, Any, str]]:
    """Each string that may hold an expression, as (path, containing dict or list, string)."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        path = (*at, key)
        if path[0] not in MAY_MENTION or path == ("action", "instructions"):
            continue
        if isinstance(value, dict | list):
            yield from _texts(value, path)
        elif isinstance(value, str):
            yield path, holder, value


def _renamed(path: Path, text: str, names: dict[tuple[str, str], str]) -> str:
    if _is_an_expression(path):
        return expressions.renamed(text, names)
    return expressions.rewritten(text, lambda it: f"${{{expressions.renamed(it[2:-1], names)}}}")


def _is_an_expression(path: Path) -> bool:
    """Any other text is a template, with its expressions inside ${...}."""
    match path:
        case ("facts", _, key, *_):
            return key == "each"
        case ("action", _, "next_page", key):
            return key != "parameter"
        case ("totals", _, key):
            return key in ("sum", "by")
    return path[-1] in CONDITIONS or path[-2:] == ("sum", "of")
