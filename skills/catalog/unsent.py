"""The parameters that an action does not send. Each must be marked as only for the reviewer, or a
person would approve a value that never arrives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.conditions.fields import Field, FieldPath, Kind
from skills.catalog.definitions.problems import Path, Problem
from skills.catalog.definitions.schemas import REVIEWER_ONLY, walk
from skills.catalog.definitions.skill import REFERENCE, SkillDefinition, fields_of
from skills.catalog.definitions.workflow import Step, placed
from skills.catalog.workflows.members import Members
from skills.expressions import Node

# A read of some arguments, by a path whose None is any item. One that ends in GLANCE only asks
# whether they are there, or how many, and so sends none of the fields inside.
Reads = Sequence[FieldPath]
GLANCE = -1
EVERYTHING: FieldPath = ()


def unsent_fields(skill: SkillDefinition, members: Members) -> list[Field]:
    """Marked or not. A field inside one of them is not listed again."""
    root = _root(skill)
    unread = [it.path for it in _unread(root, _reads(skill, members))]
    paths = dict.fromkeys([*unread, *skill.reviewer_only])
    return [root.at(*it) for it in paths if not any(_is_inside(it, outer) for outer in paths)]


def unsent_problems(skill: SkillDefinition, members: Members) -> Iterator[Problem]:
    if skill.action.instructions and not skill.may_ask_people:
        return  # it makes no request, and nobody is shown a card
    message = _(
        "%s is never sent, though it would be shown and approved. Send it, remove it, or mark it "
        "as only for the reviewer (x-reviewer-only: true)."
    )
    for field in unsent_fields(skill, members):
        if field.path not in skill.reviewer_only:
            yield Problem(_where(field.path), message % _dotted(field.path))
    reads = _reads(skill, members) if skill.reviewer_only else []
    for path in skill.reviewer_only:
        # Other actions are given the arguments without it. A step must leave it out itself.
        is_whole_sent = skill.action.workflow and any(_is_inside(path, it) for it in reads)
        if is_whole_sent or any(it[: len(path)] == path for it in reads):
            message = _("%s is marked as only for the reviewer, but the action uses it.")
            yield Problem(_where(path), message % _dotted(path))


def idle_marks(skill: SkillDefinition) -> Iterator[Problem]:
    """Marks that could not be kept, and settings that a mark leaves without effect."""
    marked = {_where(path) for path in skill.reviewer_only}
    for at, node in (*walk(skill.parameters, ("parameters",)), *walk(skill.returns, ("returns",))):
        if not isinstance(node.get(REVIEWER_ONLY, False), bool):
            yield Problem((*at, REVIEWER_ONLY), _("Write true or false."))
        elif node.get(REVIEWER_ONLY) and at not in marked:
            message = _("Only a parameter, or a field under its properties, can have this mark.")
            yield Problem((*at, REVIEWER_ONLY), message)
    message = _("%s is only for the reviewer, so changing it changes nothing that is sent.")
    for name in skill.approval.may_lower:
        if (name,) in skill.reviewer_only:
            yield Problem(("approval", "may_lower"), message % name)
    if skill.next_page and ((name := skill.next_page.parameter),) in skill.reviewer_only:
        yield Problem(("action", skill.action.kind, "next_page"), message % name)


def notes_on_rows(skill: SkillDefinition) -> dict[str, str]:
    """What a card says beside each argument that is not sent, or has such a field inside."""
    inner: dict[str, list[str]] = {}
    notes: dict[str, str] = {}
    for field in unsent_fields(skill, Members()):
        name, is_marked = str(field.path[0]), field.path in skill.reviewer_only
        if len(field.path) > 1:
            inner.setdefault(name, []).append(field.own_label)
        else:
            notes[name] = _("only for the reviewer, not sent") if is_marked else _("not sent")
    return notes | {name: _("not sent: %s") % ", ".join(it) for name, it in inner.items()}


def _root(skill: SkillDefinition) -> Field:
    return Field((), "", "", skill.parameters, skill.parameters)


def _unread(field: Field, reads: Reads) -> Iterator[Field]:
    """`reads` are those that reach the field, without the keys that lead to it."""
    if EVERYTHING in reads:
        return
    if not reads and field.path:
        yield field
    elif field.kind == Kind.LIST or "items" in field.schema:
        if inside := [it[1:] for it in reads if it[0] is None]:
            yield from _unread(field.item, inside)
        elif fields_of(field.item.schema):
            yield field
    else:
        for name in fields_of(field.schema):
            yield from _unread(field.at(name), [it[1:] for it in reads if it[0] in (name, None)])


def _reads(skill: SkillDefinition, members: Members, within: tuple[str, ...] = ()) -> Reads:
    action = skill.action
    if http := action.http:
        named = [(name,) for name in (*http.placeholders, http.body_from) if name]
        rest = [EVERYTHING] if http.query is None and http.body is None else []
        return [*named, *_in_template([http.query, http.body, http.headers]), *rest]
    if action.prompt:
        return [*_in_template(action.prompt.template), *_in_code(action.prompt.post)]
    if action.instructions:  # its notes are the one place where an argument can have an effect
        return [*([(REFERENCE,)] if skill.references else []), *_in_template(skill.usage_notes)]
    if action.workflow:
        steps, within = action.workflow.every_step, (*within, skill.name)
        return [read for step in steps for read in _of_step(step, members, within)]
    return [EVERYTHING]


def _of_step(step: Step, members: Members, within: tuple[str, ...]) -> Iterator[FieldPath]:
    """What only a confirm step or the output reads is shown, and not sent."""
    if any(it.skill or it.agent for _at, it in placed([step], ())):
        yield from _in_code(step.condition)
    if step.repeat:
        yield from (*_in_code(step.repeat.until), *_in_template(step.repeat.gather))
    if step.agent:
        yield from _in_template([step.agent.goal, step.arguments])
    for call in (step, step.fallback):
        if not (call and call.skill):
            continue
        member, kept_back = members.get(call.skill), []
        if member and member.name not in within:  # a cycle is reported where it stands
            unread = _unread(_root(member), _reads(member, members, within))
            kept_back = [*(it.path for it in unread), *member.reviewer_only]
        for name, template in call.arguments.items():
            inside = [it[1:] for it in kept_back if it[0] == name]
            yield from _passed_on(template, inside, _root(member).at(name) if member else None)


def _passed_on(template: Any, kept_back: Reads, taker: Field | None) -> Iterator[FieldPath]:
    """What a step's input reads, without what its skill does not send in turn."""
    if EVERYTHING in kept_back:
        return
    path = expressions.path_of(expressions.tree_of(expressions.lone_expression(template) or ""))
    if taker and kept_back and path[:1] == ("args",):
        yield from ((*path[1:], *it) for it in _besides(taker, kept_back))
    else:
        yield from _in_template(template)


def _besides(field: Field, kept_back: Reads) -> Iterator[FieldPath]:
    if not kept_back:
        yield EVERYTHING
    elif EVERYTHING not in kept_back:
        for key in [None] if kept_back[0][0] is None else fields_of(field.schema):
            inside = [it[1:] for it in kept_back if it[0] == key]
            yield from ((key, *it) for it in _besides(field.at(key), inside))


def _in_template(template: Any) -> list[FieldPath]:
    return [read for code in expressions.inside(template) for read in _in_code(code)]


def _in_code(code: str) -> list[FieldPath]:
    tree = expressions.tree_of(code)
    paths = expressions.paths_read(tree and _with_glances(tree))
    return [path[1:] for path in paths if path[0] == "args"]


def _with_glances(tree: Node) -> Node:
    parts = tuple(map(_with_glances, tree.parts))
    if tree.kind == "has" or (tree.kind, tree.value) == ("call", "size"):
        parts = tuple(Node("field", GLANCE, (part,)) for part in parts)
    return replace(tree, parts=parts)


def _is_inside(path: FieldPath, outer: FieldPath) -> bool:
    return len(path) > len(outer) and path[: len(outer)] == outer


def _where(path: FieldPath) -> Path:
    keys = (it for key in path for it in (("items",) if key is None else ("properties", key)))
    return ("parameters", *keys)


def _dotted(path: FieldPath) -> str:
    return ".".join(str(key) for key in path if key is not None)
