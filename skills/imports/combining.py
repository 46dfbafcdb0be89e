"""Merging the parts of an allOf into one schema, so that it has one list of fields."""

from typing import Any

from skills.imports.items import list_in, mapping_in
from skills.imports.pointers import resolved

Node = dict[str, Any]

# Both parts' values must hold, so the second stays behind in an allOf.
CUMULATIVE = {
    *("oneOf", "anyOf", "not", "enum", "const", "pattern", "multipleOf", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}


def flattened(node: Any, root: Any, within: tuple[str, ...] = ()) -> Node:
    """`within` holds the references that led here, each of which is merged only once."""
    reference = node.get("$ref") if isinstance(node, dict) else None
    if isinstance(reference, str):
        if reference in within:
            return {}
        target = flattened(resolved({"$ref": reference}, root), root, (*within, reference))
        beside = {key: value for key, value in node.items() if key != "$ref"}
        return _merged(target, flattened(beside, root, within))
    if not isinstance(node, dict):
        return {}
    merged: Node = {}
    for part in list_in(node, "allOf"):
        merged = _merged(merged, _less_heirs(flattened(part, root, within), within))
    return _merged(merged, {key: value for key, value in node.items() if key != "allOf"})


def _less_heirs(parent: Node, within: tuple[str, ...]) -> Node:
    """A parent lists its heirs as choices. Inside one of them, that choice has been made."""

    def lists_this_one(key: str) -> bool:
        return any(isinstance(it, dict) and it.get("$ref") in within for it in list_in(parent, key))

    return {
        key: it
        for key, it in parent.items()
        if key not in ("oneOf", "anyOf") or not lists_this_one(key)
    }


def _merged(first: Node, second: Node) -> Node:
    merged = first | second
    shared = [key for key in first if key in second and first[key] != second[key]]
    rest = [*list_in(first, "allOf"), *list_in(second, "allOf")]
    for key in shared:
        if key == "properties":
            old, new = mapping_in(first, key), mapping_in(second, key)
            both = {
                it: {"allOf": [old[it], new[it]]} for it in old if new.get(it, old[it]) != old[it]
            }
            merged[key] = old | new | both
        elif key == "required":
            merged[key] = [*list_in(first, key), *list_in(second, key)]
        elif key == "items":
            merged[key] = {"allOf": [first[key], second[key]]}
        elif key in CUMULATIVE:
            rest.append({key: first[key]})
    return merged | ({"allOf": rest} if rest else {})
