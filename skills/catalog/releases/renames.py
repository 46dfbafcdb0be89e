"""Telling a renamed field from a new one, and following a rename through a definition."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skills import expressions
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.problems import Path
from skills.catalog.definitions.schemas import followed, types_of
from skills.catalog.definitions.skill import PLACEHOLDER, SkillDefinition, fields_of, items_of
from skills.expressions import ReadPath

CONDITIONS = {"require", "when", "success_when", "done_when", "failed_when", "post", "if", "until"}
MAY_MENTION = {
    *("facts", "totals", "rules", "approval", "undo", "preview", "check", "action"),
    *("usage_notes", "when_empty"),
}
MOST_RENAMES = 50  # each is weighed against each. With more, none counts as a rename
DEEPEST, MOST_REFS = 6, 200  # a schema may refer to itself, and many times over

Examples = Sequence[tuple[Any, Any]]  # the same thing, as the old and the new schema spell it


def former_names(old: Schema, new: Schema, examples: Examples = ()) -> dict[str, str]:
    """Guess which fields were renamed, as a map from new name to old name."""
    return _paired(fields_of(old), fields_of(new), examples)


def former_parameters(
    old: SkillDefinition, new: SkillDefinition, examples: Examples = ()
) -> dict[str, str]:
    """As `former_names`, but it first goes by where the action puts each parameter. Only that can
    show that a name has passed from one parameter to another, as when two are swapped."""
    before, after = old.inputs, new.inputs
    if before == after:
        return {}
    moved = _moved(old, new)
    rest_before = {name: it for name, it in before.items() if name not in moved.values()}
    rest_after = {name: it for name, it in after.items() if name not in moved}
    return moved | _paired(rest_before, rest_after, examples)


def _paired(
    before: dict[str, Schema], after: dict[str, Schema], examples: Examples
) -> dict[str, str]:
    gone = [name for name in before if name not in after]
    come = [name for name in after if name not in before]
    if min(len(gone), len(come)) > MOST_RENAMES:
        return {}
    pairs = sorted(
        (
            -sum(one == other for one, other in _inside(examples, was, now)),
            _difference(before[was], after[now]),
            abs(place - other_place),
            was,
            now,
        )
        for place, was in enumerate(gone)
        for other_place, now in enumerate(come)
        if _may_be_same_field(before[was], after[now])
    )
    names: dict[str, str] = {}
    for *_rank, was, now in pairs:
        if now not in names and was not in names.values():
            names[now] = was
    return names


def _inside(examples: Examples, was: str, now: str) -> Examples:
    both = ((one, other) for one, other in examples if type(one) is type(other) is dict)
    return [(one[was], other[now]) for one, other in both if was in one and now in other]


def _moved(old: SkillDefinition, new: SkillDefinition) -> dict[str, str]:
    before, after, places = old.inputs, new.inputs, _places(old)
    pairs = {(places[at], now) for at, now in _places(new).items() if at in places}
    olds, news = Counter(was for was, _now in pairs), Counter(now for _was, now in pairs)

    def is_same_parameter(was: str, now: str) -> bool:
        # If the wording stayed with the name, the request is crossed and nothing was renamed.
        rivals = [
            _difference(before[name], after[name])
            for name in (was, now)
            if name in before and name in after
        ]
        is_nearest = all(_difference(before[was], after[now]) < it for it in rivals)
        return is_nearest and _may_be_same_field(before[was], after[now])

    moved = {
        now: was
        for was, now in sorted(pairs)
        if was != now and olds[was] == news[now] == 1 and was in before and now in after
        if is_same_parameter(was, now)
    }
    while clashes := [now for now, was in moved.items() if was in after and was not in moved]:
        del moved[clashes[0]]
    return moved


def _places(skill: SkillDefinition) -> dict[Path, str]:
    """Each place at which the action names a parameter, and which one."""
    places: dict[Path, str] = {}
    for path, _holder, text in _texts({"action": skill.action.as_data()}):
        spans = expressions.spans_in(text)
        codes = [text] if _is_an_expression(path) else [text[a + 2 : b - 1] for a, b in spans]
        reads = (
            it for code in codes for it in expressions.references_in(expressions.tree_of(code))
        )
        names = (str(it.path[0]) for it in reads if it.root == "args" and it.path)
        places |= {(*path, index): name for index, name in enumerate(names)}
    if http := skill.action.http:
        places |= {("path", index): name for index, name in enumerate(http.placeholders)}
        if http.query is None and http.body is None:
            at = ("action", "http", http.usual_place)
            places |= {(*at, name, 0): name for name in http.unplaced(skill.inputs)}
    return places


@dataclass(frozen=True)
class Match:
    """How a value of one schema is spelled in another."""

    old: Schema
    new: Schema
    fields: dict[str, tuple[str, "Match"]]  # by old name: the new one, and what is inside it
    items: "Match | None"
    choices: list[tuple[Any, Any]]  # those that were replaced, and by what

    @property
    def reversed(self) -> "Match":
        fields = {now: (was, inner.reversed) for was, (now, inner) in self.fields.items()}
        choices = [(now, was) for was, now in self.choices]
        return Match(self.new, self.old, fields, self.items and self.items.reversed, choices)

    def renames(self, at: ReadPath) -> Iterator[tuple[ReadPath, str]]:
        """Each renamed field at any depth, by its old path, with its new name."""
        for was, (now, inner) in self.fields.items():
            if was != now:
                yield (*at, was), now
            yield from inner.renames((*at, was))
        if self.items:
            yield from self.items.renames((*at, None))


def match_parameters(old: SkillDefinition, new: SkillDefinition, examples: Examples = ()) -> Match:
    names = former_parameters(old, new, examples)
    return _Matcher(old.parameters, new.parameters).whole(names, examples)


def match_returns(old: SkillDefinition, new: SkillDefinition, examples: Examples = ()) -> Match:
    return _Matcher(old.returns or {}, new.returns or {}).whole(None, examples)


@dataclass
class _Matcher:
    old: Schema
    new: Schema
    refs_left: int = MOST_REFS

    def whole(self, names: dict[str, str] | None, examples: Examples) -> Match:
        return self._match(self.old, self.new, examples, DEEPEST, names)

    def _match(
        self,
        old: Schema,
        new: Schema,
        examples: Examples,
        depth: int,
        names: dict[str, str] | None = None,
    ) -> Match:
        same_defs = all(self.old.get(it) == self.new.get(it) for it in ("$defs", "definitions"))
        refers = any("$ref" in it or "anyOf" in it for it in (old, new))
        if not depth or (old == new and same_defs and not names) or (refers and not self.refs_left):
            return Match({}, {}, {}, None, [])
        self.refs_left -= refers
        old, new = followed(old, self.old), followed(new, self.new)
        before, after = fields_of(old), fields_of(new)
        names = former_names(old, new, examples) if names is None else names
        same = {it: it for it in after if it in before and it not in names.values()}
        fields = {
            was: (now, self._match(before[was], after[now], _inside(examples, was, now), depth - 1))
            for now, was in (same | names).items()
        }
        items = None
        if items_of(old) and items_of(new):
            lists = (it for it in examples if type(it[0]) is type(it[1]) is list)
            rows = [row for one, other in lists for row in zip(one, other, strict=False)]
            items = self._match(items_of(old), items_of(new), rows, depth - 1)
        return Match(old, new, fields, items, _replaced_choices(old, new, examples))


def _replaced_choices(old: Schema, new: Schema, examples: Examples) -> list[tuple[Any, Any]]:
    gone = [it for it in old.get("enum", []) if it not in new.get("enum", [it])]
    come = [it for it in new.get("enum", []) if it not in old.get("enum", [it])]
    pairs = []
    for was, now in examples:
        if was in gone and now in come:
            pairs.append((was, now))
            gone.remove(was)
            come.remove(now)
    return pairs + (list(zip(gone, come, strict=True)) if len(gone) == len(come) else [])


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


def with_inner_fields_named(
    skill: SkillDefinition, names: Mapping[ReadPath, str]
) -> SkillDefinition:
    """A copy whose expressions have these names for nested and returned fields, only for comparing.
    Its schemas stay as they are."""
    if not names:
        return skill
    data = skill.as_data()
    follow_in_expressions(data, names)
    # It goes by a field's own name, wherever that is.
    own = {path[-1]: name for path, name in names.items()}
    sensitive = [own.get(name, name) for name in skill.sensitive]
    return SkillDefinition.model_validate(data | {"sensitive": sensitive})


def in_new_names(old: SkillDefinition, new: SkillDefinition) -> SkillDefinition:
    """A copy of `old` after the renames that `new` has made, only for comparing."""
    return with_renames(old, match_parameters(old, new), match_returns(old, new))


def with_renames(skill: SkillDefinition, parameters: Match, returns: Match) -> SkillDefinition:
    """Samples and cases are not updated."""
    names = dict((*parameters.renames(("args",)), *returns.renames(("result",))))
    if not names:
        return skill
    outer = {str(at[1]): now for at, now in names.items() if at[0] == "args" and len(at) == 2}
    inner = {at: now for at, now in names.items() if at[0] == "result" or len(at) > 2}
    named = with_parameters_named(with_inner_fields_named(skill, inner), outer)
    schemas = {
        "parameters": _schema_named(skill.parameters, parameters),
        "returns": skill.returns and _schema_named(skill.returns, returns),
    }
    return SkillDefinition.model_validate(named.as_data() | schemas)


def _schema_named(schema: Any, match: Match) -> Any:
    if not isinstance(schema, dict):
        return schema
    if match.items and "items" in schema:
        schema = schema | {"items": _schema_named(schema["items"], match.items)}
    if not (fields := {it: match.fields[it] for it in fields_of(schema) if it in match.fields}):
        return schema
    inner = {
        was: _schema_named(schema["properties"][was], it) for was, (_now, it) in fields.items()
    }
    names = {was: now for was, (now, _inner) in fields.items() if was != now}
    # A field that was removed gives way to the one that has taken its name.
    left = {it: own for it, own in schema["properties"].items() if it not in names.values()}
    return with_fields_named(schema | {"properties": left | inner}, names)


def follow_in_expressions(data: dict[str, Any], names: Mapping[ReadPath, str]) -> None:
    arguments = {path: name for path, name in names.items() if path[0] == "args"}
    for path, holder, text in _texts(data):
        # In these, `result` is not this skill's reply.
        foreign = path[0] == "check" or path[-1] == "post" or path[-2:] == ("follow", "address")
        holder[path[-1]] = _renamed(path, text, arguments if foreign else names)


def follow_in_text(
    data: dict[str, Any], parameters: Mapping[str, str], returned: Mapping[str, str]
) -> None:
    """Put the new names into a definition's expressions and its path."""
    named = {"args": parameters, "result": returned}
    follow_in_expressions(
        data, {(root, was): now for root in named for was, now in named[root].items()}
    )
    for kind in ("http", "mcp"):
        if paging := (data.get("action", {}).get(kind) or {}).get("next_page"):
            paging["parameter"] = parameters.get(paging["parameter"], paging["parameter"])
    if http := data.get("action", {}).get("http"):
        http["path"] = PLACEHOLDER.sub(
            lambda found: f"{{{parameters.get(found[1], found[1])}}}", http["path"]
        )
        if allowed := http.get("allow_separators"):
            http["allow_separators"] = [parameters.get(name, name) for name in allowed]


def mentions_of(field: ReadPath, data: dict[str, Any]) -> Iterator[Path]:
    for path, _holder, text in _texts(data):
        if _renamed(path, text, {field: ""}) != text:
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


def with_origins(names: Mapping[ReadPath, str]) -> dict[ReadPath, str]:
    """`origins` has the shape of `args`, so it has their renames too."""
    return {**names, **{("origins", *at[1:]): it for at, it in names.items() if at[0] == "args"}}


def _renamed(path: Path, text: str, names: Mapping[ReadPath, str]) -> str:
    names = with_origins(names) if "origins" in text else names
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
