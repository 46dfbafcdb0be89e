"""Converting other people's schemas to ones that the gate enforces and that accept the same."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from skills.catalog.definitions.contracts import Contract, Schema, closed, with_defaults
from skills.expressions.patterns import is_pattern
from skills.imports import examples, items, keywords
from skills.imports.items import Unfit, list_in, mapping_in, resolved, target_of
from skills.imports.keywords import is_nullable, types_in

MOST_SCHEMAS = 5000  # in one skill
DEEPEST_INLINE = 6  # a reference further down stays one, so that the definition stays shallow
CHOICES = ("oneOf", "anyOf")
ONE_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else")
WORDING = {"$ref", "description", "title", "summary", "deprecated", "example", "examples"}

Node = dict[str, Any]

# If two merged schemas both set one of these, both must hold, so one is kept in an allOf.
CUMULATIVE = {
    *("oneOf", "anyOf", "not", "enum", "const", "pattern", "multipleOf", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}


class Converter:
    """Converts the schemas of one skill. Those that recur end up, once each, in `definitions`."""

    def __init__(
        self, root: Any, tops: Iterable[Any], notes: list[str], *, keeps_defaults: bool = False
    ) -> None:
        self._root, self._notes, self._keeps_defaults = root, notes, keeps_defaults
        self._uses = self._count_references(tops)
        self._names: dict[str, str] = {}
        self._count = 0
        self._examples: list[tuple[str, Any]] = []  # of definitions, which are converted last

    def convert(self, node: Any, depth: int = 0) -> Schema:
        self._count += 1
        if self._count > MOST_SCHEMAS:
            raise Unfit(_("Its parameters hold more than %d fields.") % MOST_SCHEMAS)
        if not isinstance(node, dict):
            node = {"not": {}} if node is False else {"type": node} if isinstance(node, str) else {}
        if reference := self._kept_reference(node, depth):
            return reference
        return self.convert_flat(self.flat(node), depth)

    def flat(self, node: Any) -> dict[str, Any]:
        """The node, unconverted, with its own $ref and allOf merged in."""
        return flattened(node, self._root)

    def convert_flat(self, node: dict[str, Any], depth: int = 0) -> Schema:
        schema = keywords.plain_keywords(node, self._notes)
        self._add_fields(schema, node, depth + 1)
        self._add_inner(schema, node, depth + 1)
        self._add_choices(schema, node, depth + 1)
        keywords.drop_idle(schema)
        self.allow(schema, examples.examples_in(node))
        self._settle_default(schema)
        return schema

    def allow(self, schema: Schema, shown: Iterable[Any]) -> None:
        """Loosen a converted schema where it would refuse the source's own examples."""
        for example in shown:
            self._examples += examples.allow(schema, example, self._notes)

    def definitions(self) -> Schema:
        """The `$defs` that the converted schemas need, to add to the skill's parameters."""
        converted: Schema = {}
        while waiting := [it for it in self._names.items() if it[1] not in converted]:
            for reference, name in waiting:
                converted[name] = _open_if_vague(self.convert_flat(self.flat({"$ref": reference})))
        seen = set()
        while self._examples:
            reference, example = self._examples.pop()
            if (reference, id(example)) not in seen:  # a definition may lead straight to itself
                seen.add((reference, id(example)))
                self.allow(converted[reference.removeprefix("#/$defs/")], [example])
        return {"$defs": converted} if converted else {}

    def _count_references(self, tops: Iterable[Any]) -> Counter[str]:
        uses: Counter[str] = Counter()
        waiting = list(tops)
        while waiting:
            if isinstance(node := waiting.pop(), list):
                waiting += node
            elif isinstance(node, dict):
                waiting += (
                    it for key, it in node.items() if key != "example" or "type" not in node
                )
                if isinstance(reference := node.get("$ref"), str):
                    uses[reference] += 1
                    if uses[reference] == 1:
                        waiting.append(self._target_if_any(reference))
        return uses

    def _target_if_any(self, reference: str) -> Any:
        try:
            return target_of(reference, self._root)
        except Unfit:
            return None  # it is refused if it is ever needed

    def _kept_reference(self, node: dict[str, Any], depth: int) -> Schema | None:
        # OpenAPI 3.0 wraps a reference in allOf, to give it a description.
        parts = list_in(node, "allOf")
        if len(parts) == 1 and isinstance(parts[0], dict) and "$ref" not in node:
            node = parts[0] | {key: it for key, it in node.items() if key != "allOf"}
        reference = node.get("$ref")
        if not isinstance(reference, str):
            return None
        target = resolved({"$ref": reference}, self._root)
        is_leaf = target.keys().isdisjoint({"properties", "allOf", *CHOICES, *ONE_SCHEMA})
        is_narrowed = not node.keys().isdisjoint({"properties", "required", *CHOICES})
        is_lone = self._uses[reference] == 1 or is_narrowed
        if is_leaf or (is_lone and depth < DEEPEST_INLINE):
            return None
        kept = {"$ref": f"#/$defs/{self._name_for(reference)}"}
        beside = keywords.plain_keywords(node, self._notes)
        beside.pop("default", None)
        keywords.drop_idle(beside)
        return beside | ({"anyOf": [kept, {"type": "null"}]} if is_nullable(node) else kept)

    def _name_for(self, reference: str) -> str:
        if reference not in self._names:
            last = reference.rpartition("/")[2]
            name = items.plain_name(last)
            is_free = name and name not in self._names.values()
            self._names[reference] = name if is_free else items.marked(last, reference)
        return self._names[reference]

    def _add_fields(self, schema: Schema, node: dict[str, Any], depth: int) -> None:
        fields = mapping_in(node, "properties")
        # The server sets these itself, and a request does not carry them.
        unsent = {name for name, it in fields.items() if resolved(it, self._root).get("readOnly")}
        required = [it for it in list_in(node, "required") if isinstance(it, str)]
        required += [name for name in fields if mapping_in(fields, name).get("required") is True]
        required = [name for name in dict.fromkeys(required) if name not in unsent]
        if fields:
            sent = {
                name: self.convert(it, depth) for name, it in fields.items() if name not in unsent
            }
            schema["properties"] = sent | {name: {} for name in required if name not in sent}
        if required:
            schema["required"] = required
        patterned = mapping_in(node, "patternProperties").items()
        if patterns := {it: self.convert(of, depth) for it, of in patterned if is_pattern(it)}:
            schema["patternProperties"] = patterns
        needs = mapping_in(node, "dependentRequired")
        if needs := {name: list(dict.fromkeys(map(str, list_in(needs, name)))) for name in needs}:
            schema["dependentRequired"] = needs

    def _add_inner(self, schema: Schema, node: dict[str, Any], depth: int) -> None:
        for key in ONE_SCHEMA:
            if isinstance(inner := node.get(key), bool) and key == "additionalProperties":
                schema[key] = inner
            elif isinstance(inner, dict | str):
                schema[key] = self.convert(inner, depth) | _choices_in(schema.get(key, {}))
        if listed := list_in(node, "prefixItems") or list_in(node, "items"):
            schema["prefixItems"] = [self.convert(it, depth) for it in listed]

    def _add_choices(self, schema: Schema, node: dict[str, Any], depth: int) -> None:
        groups = [(key, list_in(node, key)) for key in CHOICES if list_in(node, key)]
        # What could not be merged with the rest: a second choice, or a second pattern.
        schema |= {"allOf": [self.convert(it, depth) for it in list_in(node, "allOf")]}
        for key, choices in groups:
            schema[key] = [self.convert(choice, depth) for choice in choices]
            if "properties" not in schema:
                schema[key] = list(map(_open_if_vague, schema[key]))
            if is_nullable(node):
                schema[key].append({"type": "null"})
        if "oneOf" in schema and "anyOf" not in schema and "discriminator" in node:
            # A field's value picks the choice, so a value may well fit several.
            schema["anyOf"] = schema.pop("oneOf")
        if not schema["allOf"]:
            del schema["allOf"]

    def _settle_default(self, schema: Schema) -> None:
        """Move a default into the description, unless defaults are kept. The gate would send it,
        and a backend might take it for a change."""
        if "default" not in schema:
            return
        default = keywords.fitting(schema, schema.pop("default"))
        if self._keeps_defaults and accepts(schema, default):
            schema["default"] = default
        else:
            describe_default(schema, default)


def describe_default(schema: Schema, default: Any) -> None:
    if default not in (None, "") and len(text := jsontext.dumps(default)) < 200:
        schema["description"] = f"{schema.get('description', '')} Default: {text}.".strip()


def accepts(schema: Schema, value: Any) -> bool:
    if '"$ref"' in jsontext.dumps(schema):
        return False
    contract = Contract(closed({"properties": {"it": schema}}), "")
    return not contract.problems({"it": with_defaults(schema, value)})


def _choices_in(schema: Schema) -> Schema:
    """The enum that was listed on an array, to keep on its items."""
    return {"enum": schema["enum"]} if "enum" in schema else {}


def _open_if_vague(schema: Schema) -> Schema:
    """Allow any field in an object that names none, which the gate would otherwise close."""
    names_some = not schema.keys().isdisjoint({"properties", "$ref", "allOf", *CHOICES})
    is_object = "object" in types_in(schema) or schema.keys() <= WORDING
    return {"additionalProperties": True} | schema if is_object and not names_some else schema


def flattened(node: Any, root: Any, within: tuple[str, ...] = ()) -> Node:
    """Merge in a node's $ref and allOf. `within` holds the references already merged on the way."""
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
        merged = _merged(merged, _without_own_subtypes(flattened(part, root, within), within))
    return _merged(merged, {key: value for key, value in node.items() if key != "allOf"})


def _without_own_subtypes(parent: Node, within: tuple[str, ...]) -> Node:
    """Drop a parent's oneOf or anyOf if it lists the subtype that is being flattened."""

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
