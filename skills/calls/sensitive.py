"""Sensitive values outside the fields that a skill names: derived ones and misplaced ones."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from audit.masking import BOOLEANS, MASK, Mask, has_a_boolean, recognisable, texts_in
from countersign import jsontext
from skills import expressions
from skills.catalog.definitions.contracts import Contract
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search.unmet import personal_details
from skills.catalog.snapshot import Snapshot

NOT_A_CALLERS = ("lists", "today", "caller", "status", "origins")
UNKNOWN = object()


def derived(mask: Mask, templates: Any, names: expressions.Names, field: str = "") -> Mask:
    """A mask for what templates derive from sensitive values, such as 1,200.50 from an amount.

    A boolean cannot be recognised by its value, so the field that it goes into is hidden instead.
    """
    fields, values, room = set[str](), set[str](), expressions.MOST_GIVEN
    for name, code in _expressions_in(templates, field) if mask else ():
        if room < 0:
            break  # the templates give too much, so the rest of them will not be filled in
        for at, value in _sensitive_parts(mask, code, names, name):
            values.update(texts_in(value))
            room -= sum(len(jsontext.as_text(it)) for it in jsontext.leaves(value))
            if has_a_boolean(value):
                fields.update([at] if at else [])
                values.update(() if at else BOOLEANS)
    return Mask(frozenset(fields), recognisable(values))


def without_strays(arguments: Any, skill: SkillDefinition | None) -> Any:
    """Refused arguments, without whatever may be a sensitive value in the wrong place."""
    if not isinstance(arguments, dict):
        return MASK if arguments and (not skill or sensitive_inputs(skill)) else arguments
    kept = dict.fromkeys(arguments, MASK)
    if skill:
        kept = skill.input.without_misfits(arguments, MASK, keep=_is_harmless(skill))
    as_keys = personal_details(" ; ".join(_keys_in(arguments)))
    strays = Mask(values=strays_of(arguments, kept)) | as_keys
    if skill and _lacks_a_sensitive_input(skill, arguments):
        strays |= personal_details(" ; ".join(texts_in(arguments)))  # it may have changed places
    return strays.hide_keys(strays.hide(kept))


def strays_of(arguments: Any, logged: Any) -> frozenset[str]:
    """The values that `without_strays` removed, so that they can be hidden in other text too."""
    gone = set(texts_in(arguments)) - set(texts_in(logged))
    # A key with no digit or @ is just a misspelt name, such as one in Chinese, and not a value.
    gone -= {it for it in _keys_in(arguments) if not any(map(str.isdigit, it)) and "@" not in it}
    return recognisable(gone) | personal_details(" ; ".join(gone)).values


def nearest_skill(name: str, snapshot: Snapshot) -> SkillDefinition | None:
    """The live skill whose name is closest to an unknown one, if any is close."""
    live = [it.name for it in snapshot.skills.values() if it.live_id]
    close = difflib.get_close_matches(name, live, n=1)
    return snapshot.skills[close[0]].published if close else None


def unplaced(words: str, arguments: Iterable[Any]) -> Mask:
    """A mask for what looks personal in somebody's words and is in no call's arguments."""
    if not (looks := personal_details(words).values):
        return Mask()
    used = jsontext.dumps([*arguments])
    return Mask(values=frozenset(it for it in looks if it not in used))


def _expressions_in(template: Any, field: str) -> Iterator[tuple[str, str]]:
    """Each expression, with the field that it fills, or "" if it is only part of a text."""
    if isinstance(template, dict):
        for key, item in template.items():
            yield from _expressions_in(item, key)
    elif isinstance(template, list):
        for item in template:
            yield from _expressions_in(item, field)
    else:
        is_whole = expressions.lone_expression(template) is not None
        yield from ((field if is_whole else "", it) for it in expressions.inside(template))


def _sensitive_parts(
    mask: Mask, code: str, names: expressions.Names, field: str
) -> Iterator[tuple[str, Any]]:
    """The parts of an expression's value that change when its sensitive inputs are masked."""
    tree, blinded = expressions.tree_of(code), names
    for read in expressions.references_in(tree):
        if not read.is_test and read.root not in NOT_A_CALLERS:
            blinded = _masked_at(mask, blinded, (read.root, *read.path))
    if not tree or blinded is names or (value := _value(code, names)) is UNKNOWN:
        return
    is_copy = bool(expressions.path_of(tree))
    yield from _differences(mask, value, _value(code, blinded), field, is_copy=is_copy)


def _differences(
    mask: Mask, value: Any, blind: Any, field: str, *, is_copy: bool
) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and isinstance(blind, dict) and value.keys() == blind.keys():
        for key, item in value.items():
            yield from _differences(mask, item, blind[key], field and key, is_copy=is_copy)
    elif isinstance(value, list) and isinstance(blind, list) and len(value) == len(blind):
        for item, other in zip(value, blind, strict=True):
            yield from _differences(mask, item, other, field, is_copy=is_copy)
    elif isinstance(value, bool):
        # A comparison may give the same result by chance. Hiding it only when it differs would
        # reveal it.
        if value != blind or not is_copy:
            yield field, value
    elif value != blind and mask.hide(value) != blind:
        yield field, value


def _masked_at(mask: Mask, holder: Any, path: tuple[str | int, ...]) -> Any:
    """A copy with the value at this path masked, or `holder` itself if it is not sensitive."""
    if not path:
        return hidden if (hidden := mask.hide(holder)) != holder else holder
    key, rest = path[0], path[1:]
    if isinstance(holder, Mapping) and key in holder:
        item = MASK if key in mask.names else _masked_at(mask, holder[key], rest)
        return holder if item is holder[key] else {**holder, key: item}
    return _masked_at(mask, holder, ()) if isinstance(holder, list) else holder


def _value(code: str, names: expressions.Names) -> Any:
    with suppress(expressions.ExpressionError):
        return expressions.evaluate(code, names)
    return UNKNOWN


def sensitive_inputs(skill: SkillDefinition) -> list[str]:
    """The parameters that are sensitive, or hold a field that is."""
    mask = Mask(frozenset(skill.sensitive))
    return [name for name, it in skill.inputs.items() if mask.hide({name: it}) != {name: it}]


def _lacks_a_sensitive_input(skill: SkillDefinition, arguments: dict[str, Any]) -> bool:
    fitting, required = (
        skill.input.without_misfits(arguments, MASK),
        skill.parameters.get("required"),
    )
    return any(
        fitting[name] != arguments[name] if name in arguments else name in (required or ())
        for name in sensitive_inputs(skill)
    )


def _is_harmless(skill: SkillDefinition) -> Callable[[Any], bool]:
    """A test for whether an invalid argument is unlike any sensitive one, and so safe to log."""
    kinds = [skill.inputs[name].get("type") for name in sensitive_inputs(skill)]
    lookalikes = [Contract({"type": it} if it else {}, "") for it in kinds]

    def is_harmless(value: Any) -> bool:
        if not kinds:
            return True
        is_plain = not (isinstance(value, dict | list) or personal_details(str(value)))
        return is_plain and all(it.problems(value) for it in lookalikes)

    return is_harmless


def _keys_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _keys_in(item)
