"""Mistakes in reading `origins`. After a `!=`, any of them would let every call through."""

from collections.abc import Iterator
from contextlib import suppress

from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.policy import Origin
from skills.catalog.definitions.problems import Problem, suggesting
from skills.catalog.definitions.schemas import followed, types_of
from skills.catalog.definitions.skill import SkillDefinition, fields_of, items_of
from skills.expressions import LOOPS, Node, ReadPath

Variables = dict[str, ReadPath]


def origin_problems(skill: SkillDefinition) -> Iterator[Problem]:
    with suppress(expressions.ExpressionError):  # which is reported where it stands
        for at, code in skill.policy_expressions:
            if "origins" in code and (tree := expressions.tree_of(code)):
                yield from (Problem(at, it) for it in dict.fromkeys(_mistakes(skill, tree, {})))


def _mistakes(skill: SkillDefinition, tree: Node, variables: Variables) -> Iterator[str]:
    if (path := _path_of(tree, variables)) is not None:
        if path and path[0] not in skill.inputs:
            message = _("There is no parameter named %s.") % path[0]
            yield suggesting(message, str(path[0]), skill.inputs)
        return
    if tree.kind in LOOPS and (items := _path_of(tree.parts[0], variables)) is not None:
        variables = variables | {tree.value: (*items, None)}
    elif tree.kind in ("==", "!=", "in"):
        yield from _mistakes_in_a_comparison(skill, tree, variables)
    for part in tree.parts:
        yield from _mistakes(skill, part, variables)


def _mistakes_in_a_comparison(
    skill: SkillDefinition, tree: Node, variables: Variables
) -> Iterator[str]:
    for side, other in (tree.parts, tree.parts[::-1]):
        if (path := _path_of(side, variables)) is None or (path and path[0] not in skill.inputs):
            continue
        texts = [it.value for it in (other, *other.parts) if it.kind == "string"]
        is_searched = tree.kind == "in" and side is tree.parts[1]
        if texts and not _is_one_value(skill, (*path, None) if is_searched else path):
            name = ".".join(str(it) for it in ("origins", *path) if it is not None)
            message = _("%s may hold several origins. Name a field, or test each with .all().")
            yield message % name
        for text in (it for it in texts if it not in [*Origin]):
            words = {"text": text, "origins": ", ".join(Origin)}
            yield _("“%(text)s” is no origin. They are %(origins)s.") % words


def _path_of(tree: Node, variables: Variables) -> ReadPath | None:
    """Within `origins`, with None for any item of a list."""
    root, *keys = expressions.path_of(tree) or ("",)
    start = variables.get(str(root), () if root == "origins" else None)
    return (
        None if start is None else (*start, *(it if isinstance(it, str) else None for it in keys))
    )


def _is_one_value(skill: SkillDefinition, path: ReadPath) -> bool:
    schema: Schema = skill.parameters
    for key in path:
        inner = items_of(schema) if key is None else fields_of(schema).get(key, {})
        schema = followed(inner, skill.parameters)
    types = types_of(schema)
    return types.isdisjoint({"array", "object"}) if types else "enum" in schema
