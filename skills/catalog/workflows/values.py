"""Checking what a step is given: that each reference can be read, and that its type fits."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.contracts import Contract, Schema
from skills.catalog.definitions.problems import Path, Problem, suggesting
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import SkillDefinition, fields_of, items_of
from skills.catalog.definitions.workflow import Step, placed
from skills.catalog.workflows.members import Members
from skills.catalog.workflows.scopes import OWN_RESULTS, Facts, Scope, facts_at, has, reads_in
from skills.expressions import Node, Reference

STRING: Schema = {"type": "string"}
BOOLEAN: Schema = {"type": "boolean"}


class Values:
    def __init__(self, skill: SkillDefinition, members: Members) -> None:
        assert skill.action.workflow
        self._skill, self._members = skill, members
        self._ids = [step.id for step in skill.action.workflow.every_step]

    def results_of(self, step: Step) -> list[Schema]:
        """The schemas of a step's result and of its fallback's, which may take its place."""
        names = [it for it in (step.skill, step.fallback and step.fallback.skill) if it]
        called = [result_schema(it) if (it := self._members.get(name)) else {} for name in names]
        if step.skill:
            return called
        if step.repeat and step.repeat.gather is not None:
            gathered = {"type": "array", "items": self._item_gathered_by(step)}
            return [{"properties": OWN_RESULTS["repeat"]["properties"] | {"gathered": gathered}}]
        return [(step.agent and step.agent.returns) or OWN_RESULTS.get(step.kind, {}), *called]

    def _item_gathered_by(self, step: Step) -> Schema:
        """It is known only for a plain reference to a step inside."""
        assert step.repeat
        code = expressions.lone_expression(step.repeat.gather) or ""
        inside = {it.id: it for _at, it in placed(step.inner, ())}
        for read in reads_in(code):
            is_plain = read.root == "steps" and read.node == expressions.tree_of(code)
            if is_plain and read.path and (source := inside.get(str(read.path[0]))):
                with suppress(NoSuchField):
                    schema = schema_at(self.results_of(source)[0], read.path[1:], "")
                    return items_of(schema) if "array" in types_of(schema) else schema
        return {}

    def condition(self, text: str, scope: Scope, at: Path) -> Iterator[Problem]:
        return self._expressions([text], BOOLEAN, scope, at, is_whole=True) if text else iter(())

    def value(self, given: Any, target: Schema, scope: Scope, at: Path) -> Iterator[Problem]:
        if not (inside := list(expressions.inside(given))):
            if "$ref" not in jsontext.dumps(target):
                yield from (
                    Problem(at, _("%s.") % it) for it in Contract(target, _("It")).problems(given)
                )
        elif isinstance(given, str):
            is_whole = expressions.lone_expression(given) is not None
            yield from self._expressions(inside, target, scope, at, is_whole=is_whole)
        elif why := misfit({"type": "array" if isinstance(given, list) else "object"}, target):
            yield Problem(at, why)
        elif isinstance(given, list):
            for index, item in enumerate(given):
                yield from self.value(item, items_of(target), scope, (*at, index))
        else:
            yield from self.fields(given, target, scope, at)

    def fields(
        self, given: dict[str, Any], target: Schema, scope: Scope, at: Path
    ) -> Iterator[Problem]:
        fields = fields_of(target)
        for name in target.get("required", []):
            if "default" in fields.get(name, {}):
                continue
            if name not in given:
                yield Problem((*at, name), _("This is required."))
            elif self._may_lack(absent := expressions.lone_argument(given[name]), scope.facts):
                message = _("It is required, but args.%s is optional and has no default.")
                yield Problem((*at, name), message % absent)
        for name, value in given.items():
            if name not in fields and target.get("additionalProperties") is False:
                message = _("There is no parameter named %s.") % name
                yield Problem((*at, name), suggesting(message, name, fields))
            else:
                yield from self.value(value, fields.get(name, {}), scope, (*at, name))

    def _expressions(
        self, inside: list[str], target: Schema, scope: Scope, at: Path, *, is_whole: bool
    ) -> Iterator[Problem]:
        gives = [{} if is_whole else STRING]
        for expression in inside:
            for read in reads_in(expression):
                tree, facts = expressions.parse(expression), scope.facts | facts_at(read)
                try:
                    schemas = self._schemas(read, replace(scope, facts=facts))
                except NoSuchField as error:
                    yield Problem(at, str(error))
                    return
                if is_whole and read.node == tree:
                    gives = schemas
                elif why := self._may_be_absent(read, facts) or no_such_choice(read, schemas, tree):
                    yield Problem(at, why)
        if why := next(filter(None, (misfit(it, target) for it in gives)), ""):
            yield Problem(at, why)

    def _schemas(self, read: Reference, scope: Scope) -> list[Schema]:
        if read.root == "args":
            if read.path and read.path[0] not in self._skill.inputs:
                message = _("There is no parameter named %s.") % read.path[0]
                raise NoSuchField(suggesting(message, read.path[0], self._skill.inputs))
            return [schema_at(self._skill.parameters, read.path, "args")]
        if not read.path or not isinstance(id := read.path[0], str):
            raise NoSuchField(_("Name a step, as in %s.ID.") % read.root)
        step = self._step(read, id, scope)
        if read.root == "errors":
            return [schema_at(STRING, read.path[1:], f"errors.{id}")]
        if read.root == "sent":
            return self._inputs_of(step, read)
        if step.kind in ("steps", "parallel") and not read.is_test:
            raise NoSuchField(_("%s has no result of its own. Read the steps inside it.") % id)
        own, *others = self.results_of(step)
        found = [schema_at(own, read.path[1:], f"{read.root}.{id}")]
        return found + [schema_at(it, read.path[1:], _("%s's fallback") % id) for it in others]

    def _inputs_of(self, step: Step, read: Reference) -> list[Schema]:
        if not step.skill:
            raise NoSuchField(_("The step %s calls no skill, so it sends nothing.") % step.id)
        members = (self._members.get(it.skill) for it in (step, step.fallback) if it and it.skill)
        return [schema_at(it.parameters, read.path[1:], f"sent.{step.id}") for it in members if it]

    def _step(self, read: Reference, id: str, scope: Scope) -> Step:
        if id not in self._ids:
            raise NoSuchField(suggesting(_("There is no step named %s.") % id, id, self._ids))
        needs_result = read.root != "errors" and not (read.is_test and len(read.path) == 1)
        if read.root == "previous":
            if id not in scope.previous:
                raise NoSuchField(_("previous.%s can be read only inside its own repeat.") % id)
            if needs_result and has("previous", id) not in scope.facts:
                raise NoSuchField(_("The first round has none, so test has(previous.%s).") % id)
            return scope.previous[id]
        if id not in scope.earlier:
            raise NoSuchField(_("The step %s does not come earlier.") % id)
        if needs_result and not scope.is_certain(id, scope.facts):
            message = _(
                "The step %(id)s may be skipped. Use its condition, or test has(steps.%(id)s)."
            )
            raise NoSuchField(message % {"id": id})
        return scope.earlier[id].step

    def _may_be_absent(self, read: Reference, facts: Facts) -> str:
        if read.root != "args" or not read.path or (read.is_test and len(read.path) == 1):
            return ""
        if not self._may_lack(name := str(read.path[0]), facts):
            return ""
        return _("args.%(name)s is optional, so test has(args.%(name)s).") % {"name": name}

    def _may_lack(self, argument: str | None, facts: Facts) -> bool:
        if argument is None or argument not in self._skill.inputs:
            return False
        return self._skill.may_lack(argument) and has("args", argument) not in facts


def no_such_choice(read: Reference, schemas: list[Schema], tree: Node) -> str:
    """Report a comparison with a value outside the enum. It could never be equal, so its step would
    silently never run."""
    choices = [choice for schema in schemas for choice in schema.get("enum", [])]
    pairs = (it.parts for it in tree.walk() if it.kind in ("==", "!=") and read.node in it.parts)
    compared = [side.value for pair in pairs for side in pair if side.kind == "string"]
    for text in compared if all("enum" in schema for schema in schemas) else ():
        if text not in choices:
            message = _("%(read)s is never “%(text)s”.") % {"read": read, "text": text}
            return suggesting(message, text, map(str, choices))
    return ""


def result_schema(skill: SkillDefinition) -> Schema:
    """The skill's `returns`, or else what its kind of action is known to return."""
    action = skill.action
    if skill.returns and skill.next_page and (fields := fields_of(skill.returns)):
        name = skill.next_page.parameter
        handed_on = {"properties": {name: {"type": skill.inputs[name]["type"]}}}
        return skill.returns | {"properties": fields | {"next_page": handed_on}}
    if skill.returns:
        return skill.returns
    if action.instructions:
        return {"properties": {"instructions": STRING}}
    if action.workflow and isinstance(action.workflow.output, dict):
        return {"properties": {name: {} for name in action.workflow.output}}
    return OWN_RESULTS["agent"] if action.prompt and not action.prompt.post else {}


class NoSuchField(Exception):
    """A reference cannot be read. The message is written for the author."""


def schema_at(schema: Schema, path: tuple[str | int, ...], owner: str) -> Schema:
    """The schema at a path. Where a schema declares no fields, any field is allowed."""
    for key in path:
        fields, types = fields_of(schema), types_of(schema)
        if isinstance(key, int):
            if types and "array" not in types:
                raise NoSuchField(_("%s is not a list.") % owner)
            schema, owner = items_of(schema), f"{owner}[{key}]"
            continue
        is_open = not fields or schema.get("additionalProperties") not in (None, False)
        if key not in fields and not (is_open and (not types or "object" in types)):
            message = _("%(owner)s has no field named %(name)s.") % {"owner": owner, "name": key}
            raise NoSuchField(suggesting(message, key, fields))
        schema, owner = fields.get(key, {}), f"{owner}.{key}"
    return schema


def misfit(source: Schema, target: Schema) -> str:
    """Why a value of `source` may not fit `target`, or "". Limits are left to the gate."""
    given, wanted = _types(source), _types(target)
    allowed = wanted | ({"integer"} if "number" in wanted else set())
    if given and wanted and not given <= allowed:
        words = {"given": _in_words(given), "wanted": _in_words(wanted)}
        return _("It gives %(given)s, where %(wanted)s is needed.") % words
    if "enum" in target and (
        extra := [it for it in source.get("enum", []) if it not in target["enum"]]
    ):
        return _("It may give %s, which is not among the choices.") % jsontext.as_text(extra[0])
    if "array" in given & wanted:
        return misfit(items_of(source), items_of(target))
    fields, needed = fields_of(source), fields_of(target)
    required: list[str] = target.get("required", [])
    for name in required if fields else ():
        if name not in fields:
            return _("It lacks the field %s.") % name
    inner = (misfit(fields[name], needed[name]) for name in fields if name in needed)
    return next((why for why in inner if why), "")


def _types(schema: Schema) -> set[str]:
    if not (types := types_of(schema)) and "properties" in schema:
        return {"object"}
    is_text = "enum" in schema and all(isinstance(it, str) for it in schema["enum"])
    return {"string"} if not types and is_text else set(types)


def _in_words(types: set[str]) -> str:
    words = {
        "string": _("text"),
        "number": _("a number"),
        "integer": _("a whole number"),
        "boolean": _("yes or no"),
        "array": _("a list"),
        "object": _("a group of fields"),
        "null": _("nothing"),
    }
    return _(" or ").join(words[it] for it in sorted(types))
