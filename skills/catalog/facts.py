"""Whether a skill's facts fit the skills that they call, and its policy the fields they return."""

from collections.abc import Collection, Iterator

from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.policy import Fact
from skills.catalog.definitions.problems import Path, Problem, suggesting
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import SkillDefinition, items_of
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.models import Skill, VersionStatus
from skills.catalog.pins import resolve
from skills.catalog.references import destination_of, missing
from skills.catalog.releases.safeguards import loosenings
from skills.catalog.workflows.members import Members
from skills.catalog.workflows.values import NoSuchField, misfit, no_such_choice, schema_at

NUMBER: Schema = {"type": "number"}
LIST: Schema = {"type": "array"}


def fact_problems(skill: SkillDefinition, along: Collection[str] = ()) -> Iterator[Problem]:
    """`along` names the skills that are published in the same transaction."""
    if not (skill.facts or skill.totals or skill.standing):
        return
    members = Members(along)
    for name, fact in skill.facts.items():
        yield from _problems_of_a_fact(fact, ("facts", name), members)
    known = schema_of_names(skill, members)
    for at, code in skill.policy_expressions:
        yield from dict.fromkeys(_problems_of_an_expression(skill, at, code, known))


def schema_of_names(skill: SkillDefinition, members: Members | None = None) -> Schema:
    """The schema of `args`, `facts` and `totals` together, as far as they are declared."""
    members, facts = members or Members(), {}
    for name, fact in skill.facts.items():
        source = members.get(fact.skill)
        returns = (source.returns if source else None) or {}
        facts[name] = LIST | {"items": returns} if fact.each else returns
    return {
        "properties": {
            "args": skill.parameters,
            "facts": {"properties": facts},
            "totals": {"properties": dict.fromkeys(skill.totals, NUMBER)},
        }
    }


def why_not_a_fact(source: SkillDefinition, *, is_write: bool) -> str:
    """Empty if the skill can be read as a fact."""
    if source.risk != "low" or is_write or source.may_ask_people:
        return _("%s must be a low-risk read.") % source.name
    if source.action.workflow:
        return _("%s is a workflow, and cannot answer at once.") % source.name
    if source.action.prompt:
        return _("%s asks a model, and a model cannot supply a fact.") % source.name
    if source.facts:
        return _("%s reads facts of its own, so it cannot be one.") % source.name
    if source.reads_origins:
        return _("%s tests where its values came from, so it cannot be a fact.") % source.name
    return ""


def _problems_of_a_fact(fact: Fact, at: Path, members: Members) -> Iterator[Problem]:
    if not (row := members.row(fact.skill)):
        yield from missing(Skill, name_and_pin(fact.skill)[0], (*at, "skill"))
    elif not (source := members.get(fact.skill)):
        yield Problem((*at, "skill"), _("%s is not published.") % fact.skill)
    elif why := why_not_a_fact(source, is_write=destination_of(source).is_write):
        yield Problem((*at, "skill"), why)
    elif why := _why_not_this_version(fact, row, source, members):
        yield Problem((*at, "skill"), why, is_left_to_the_gate=True)
    else:
        words = {"skill": source.name}
        for name in (it for it in fact.arguments if it not in source.inputs):
            message = _("%(skill)s has no parameter named %(name)s.") % (words | {"name": name})
            yield Problem((*at, "with", name), suggesting(message, name, source.inputs))
        for name in (it for it in source.needed if it not in fact.arguments):
            yield Problem((*at, "with"), _("%(skill)s needs %(name)s.") % (words | {"name": name}))


def _why_not_this_version(fact: Fact, row: Skill, source: SkillDefinition, members: Members) -> str:
    name, pin = name_and_pin(fact.skill)
    if row.successor:
        return _("%(skill)s is retired. Use %(heir)s.") % {"skill": name, "heir": row.successor}
    if pin and (version := resolve(row, pin)) and version.state == VersionStatus.State.ROLLED_BACK:
        return _("%s was rolled back, so it cannot be asked for.") % version
    if pin and (newest := members.get(name)) and loosenings(newest, source):
        return _("%s has weaker safeguards than the live version.") % fact.skill
    return ""


def _problems_of_an_expression(
    skill: SkillDefinition, at: Path, code: str, known: Schema
) -> Iterator[Problem]:
    tree, variables = expressions.parse(code), {}
    if at[0] == "facts" and at[2] == "with":
        items = expressions.path_of(expressions.tree_of(skill.facts[str(at[1])].each))
        variables["item"] = (*(it if isinstance(it, str) else None for it in items), None)
    try:
        for path in expressions.paths_read(tree, variables):
            if path[0] == "facts" or (path[0] == "args" and variables and len(path) > 2):
                _schema_along(known, path)
        for read in expressions.references_in(tree):
            if read.root not in known["properties"]:
                continue
            schema = _schema_along(known, (read.root, *read.path), is_strict=read.root == "facts")
            if read.root == "facts" and (why := no_such_choice(read, [schema], tree)):
                yield Problem(at, why)
            wanted = {"sum": NUMBER, "of": NUMBER, "each": LIST}.get(str(at[-1]))
            if wanted and read.node == tree and (why := misfit(_without_null(schema), wanted)):
                yield Problem(at, why)
    except NoSuchField as error:
        yield Problem(at, str(error))


def _schema_along(
    schema: Schema, path: tuple[str | int | None, ...], *, is_strict: bool = True
) -> Schema:
    """Raises NoSuchField if the schema rules the path out, or else gives {} unless `is_strict`."""
    owner = ""
    for key in path:
        if key is None:  # the items of a list, or the keys of an object
            schema, owner = items_of(schema), f"{owner}[]"
            continue
        try:
            schema = schema_at(schema, (key,), owner.lstrip("."))
        except NoSuchField:
            if is_strict:
                raise
            return {}
        owner += expressions.selector(key)
    return schema


def _without_null(schema: Schema) -> Schema:
    return {"type": sorted(types_of(schema) - {"null"})} if types_of(schema) - {"null"} else {}
