"""Keeping a backtest from revealing a sensitive value.

An author who could try `args.card.startsWith('62')` and read the counts would learn a card digit by
digit. So a call is not judged if the draft reads anything sensitive in it in a way that the call's
own version did not. Whether that is so never depends on what the sensitive value is.
"""

from collections.abc import Collection, Iterator
from typing import Any

from audit.masking import FIELD_NAME, Mask
from skills import expressions
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.catalog.releases.numbers import bare
from skills.expressions import ReadPath

ONLY_WORDING = ("message", "summary")
NO_VALUE_IN = ("properties", "required", "type")  # a schema's other keywords may test any field


def newly_read(draft: SkillDefinition, own: SkillDefinition) -> set[ReadPath]:
    """The paths into `args` and `facts` that the draft tests in a new way.

    Both definitions have the parameter names of the call.
    """
    known = {(_role(at), expressions.tree_of(code)) for at, code in own.policy_expressions}
    redefined, paths = _redefined(draft, own), {*_checked_anew(draft, own)}
    for at, code in draft.policy_expressions:
        is_known = (_role(at), expressions.tree_of(code)) in known
        is_part_of_a_change = at[:2] in redefined or _has_new_caps(at, draft, own)
        if at[-1] not in ONLY_WORDING and (
            not is_known or is_part_of_a_change or _reads_any(code, redefined)
        ):
            paths.update(_paths_in(code))
    # A new limit on an old total tests what the total adds up.
    for name, total in draft.totals.items():
        if any(_overlaps(path, ("totals", name)) for path in paths):
            paths.update(_paths_in(total.sum))
    return {path for path in paths if path[0] in ("args", "facts")}


def has_new_facts(draft: SkillDefinition, own: SkillDefinition) -> bool:
    """If so, whether a read is found would confirm a guess at its arguments."""
    return any(fact not in own.facts.values() for fact in draft.facts.values())


def is_sensitive_at(value: Any, path: ReadPath, mask: Mask) -> bool:
    if not isinstance(value, dict | list):
        return bool(mask.hide(value) != value)
    if not path:
        return bool(mask.hide_keys(mask.hide(value)) != value)
    step, rest = path[0], path[1:]
    if isinstance(value, list):
        return any(is_sensitive_at(item, rest, mask) for item in value)
    if step in mask.names or _has_a_sensitive_key(value, mask):
        return True
    if step is not None:
        return step in value and is_sensitive_at(value[step], rest, mask)
    return any(key in mask.names or is_sensitive_at(it, rest, mask) for key, it in value.items())


def _has_a_sensitive_key(fields: dict[str, Any], mask: Mask) -> bool:
    """As in a table of balances by card number, where looking one up would test it."""
    if not mask.values or all(map(FIELD_NAME.fullmatch, fields)):
        return False
    return bool(mask.hide_keys(keys := dict.fromkeys(fields)) != keys)


def _role(at: tuple[str | int, ...]) -> tuple[str, ...]:
    """Where an expression is written, apart from its place in a list."""
    return tuple(it for it in at if isinstance(it, str))


def _redefined(draft: SkillDefinition, own: SkillDefinition) -> set[tuple[str, str]]:
    """The arguments, facts and totals that may have another value under the same name."""
    found = {
        ("args", name)
        for name, schema in draft.inputs.items()
        if _defaults_in(schema) != _defaults_in(own.inputs.get(name, {}))
    }
    for name, fact in draft.facts.items():
        codes = [fact.each, *expressions.inside(fact.arguments)]
        if fact != own.facts.get(name) or any(_reads_any(it, found) for it in codes):
            found.add(("facts", name))
    for name, total in draft.totals.items():
        codes = [total.sum, total.by]
        if total != own.totals.get(name) or any(_reads_any(it, found) for it in codes):
            found.add(("totals", name))
    return found


def _defaults_in(schema: Schema) -> dict[Any, Any]:
    return {path: node["default"] for path, node in walk(schema) if "default" in node}


def _has_new_caps(at: tuple[str | int, ...], draft: SkillDefinition, own: SkillDefinition) -> bool:
    if at[-2:] != ("sum", "of"):
        return False
    terms = draft.approval.standing[int(at[2])]
    was = own.standing.get(terms.name)
    return not was or (was.sum, was.per) != (terms.sum, terms.per)


def _checked_anew(draft: SkillDefinition, own: SkillDefinition) -> Iterator[ReadPath]:
    new, old = bare(draft.parameters), bare(own.parameters)
    if any(new.get(it) != old.get(it) for it in (new.keys() | old.keys()).difference(NO_VALUE_IN)):
        yield ("args",)
    before = fields_of(old)
    yield from (("args", name) for name, it in fields_of(new).items() if it != before.get(name))


def _paths_in(code: str) -> Iterator[ReadPath]:
    return expressions.paths_read(expressions.tree_of(code))


def _reads_any(code: str, names: Collection[tuple[str, str]]) -> bool:
    return any(_overlaps(path, name) for path in _paths_in(code) for name in names)


def _overlaps(path: ReadPath, name: tuple[str, str]) -> bool:
    return all(step in (None, part) for step, part in zip(path, name, strict=False))
