"""Merging two edits that began from the same definition."""

from contextlib import suppress
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from countersign import jsontext
from countersign.errors import Refused
from skills.catalog.definitions.skill import SkillDefinition, fields_of, items_of
from skills.catalog.releases.renames import Match, match_parameters, match_returns, with_renames
from skills.console.authoring.editor.contract import declared_in
from skills.console.authoring.editor.parts import Data

ABSENT: Any = object()
TICKED = ("required", "sensitive")  # lists of names, which the form shows as a tick in each row


def merged(base: Data, mine: Data, theirs: Data) -> Data:
    """Their value wherever I left it as it was, and otherwise mine. A list counts as one value."""
    # In the same names first, or an edit to a field that the other renamed would bring it back.
    base, mine = _after_renames(base, theirs, mine)
    base, theirs = _after_renames(base, mine, theirs)
    base, mine = _after_renames(base, theirs, mine)  # those inside a field that I renamed
    result: Data = _merged(base, mine, theirs)
    return result


def as_text(value: Any) -> str:
    return "" if value is ABSENT else jsontext.as_key([value])


def _after_renames(base: Data, renamer: Data, other: Data) -> tuple[Data, Data]:
    """The base and the other edit, with the names that one edit gave to fields."""
    with suppress(ValidationError):  # the merged definition is checked in any case
        old, new = SkillDefinition.model_validate(base), SkillDefinition.model_validate(renamer)
        parameters, returns = match_parameters(old, new), match_returns(old, new)
        if [*parameters.renames(()), *returns.renames(())]:
            _refuse_clashes(parameters, other.get("parameters") or {})
            _refuse_clashes(returns, other.get("returns") or {})
            return _renamed(base, parameters, returns), _renamed(other, parameters, returns)
    return base, other


def _refuse_clashes(match: Match, other: Data) -> None:
    """A field that is renamed to a name which the other edit has added would replace that one."""
    fields = fields_of(other)
    for was, (now, inner) in match.fields.items():
        if {was, now} <= fields.keys() and now not in fields_of(match.old):
            message = _(
                "You and the other edit gave two different fields the name %s. "
                "Give yours another name, and save again."
            )
            raise Refused("conflict", message % now)
        _refuse_clashes(inner, fields.get(was, {}))
    if match.items:
        _refuse_clashes(match.items, items_of(other))


def _renamed(data: Data, parameters: Match, returns: Match) -> Data:
    named = with_renames(SkillDefinition.model_validate(data), parameters, returns).as_data()
    for example in (*named.get("samples", []), *named.get("cases", [])):
        for key, match in (("params", parameters), ("result", returns)):
            if key in example:
                example[key] = _value_renamed(example[key], match)
    # Another field may still have the old name.
    marked, declared = named.get("sensitive", []), declared_in(named)
    if left := [it for it in data.get("sensitive", []) if it in declared and it not in marked]:
        named["sensitive"] = [*marked, *left]
    return named


def _value_renamed(value: Any, match: Match) -> Any:
    if isinstance(value, list) and match.items:
        return [_value_renamed(it, match.items) for it in value]
    if not isinstance(value, dict):
        return value
    fields = ((match.fields.get(name), name, it) for name, it in value.items())
    return dict((to[0], _value_renamed(it, to[1])) if to else (name, it) for to, name, it in fields)


def _merged(base: Any, mine: Any, theirs: Any, key: str = "") -> Any:
    if as_text(mine) == as_text(base):
        return theirs
    if as_text(theirs) == as_text(base):
        return mine
    sides: list[Any] = [[] if it is ABSENT else it for it in (base, mine, theirs)]
    if key in TICKED and all(isinstance(it, list) for it in sides):
        return _merged_ticks(*sides) or ABSENT
    if not (isinstance(mine, dict) and isinstance(theirs, dict)):
        return mine
    base = base if isinstance(base, dict) else {}
    order = [*theirs, *mine] if [*mine] == [*base] else [*mine, *theirs]
    fields = {
        name: _merged(
            base.get(name, ABSENT), mine.get(name, ABSENT), theirs.get(name, ABSENT), name
        )
        for name in order
    }
    return {name: it for name, it in fields.items() if it is not ABSENT}


def _merged_ticks(base: list[Any], mine: list[Any], theirs: list[Any]) -> list[Any]:
    kept = [it for it in theirs if it in mine or it not in base]
    return kept + [it for it in mine if it not in base and it not in kept]
