"""Putting a case that was written for one definition of a skill in the terms of another."""

from dataclasses import dataclass
from typing import Any

from skills.catalog.definitions.contracts import blank_of
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import ANY, Case, SkillDefinition, fields_of
from skills.catalog.releases.renames import Match, match_parameters, match_returns

ANY_OR_NONE = "*?"  # as the expected value of a field that the case's own definition lacks


@dataclass(frozen=True)
class Translation:
    """It follows renamed fields and choices. What only one side has is held against neither."""

    parameters: Match
    returns: Match

    @classmethod
    def between(cls, old: SkillDefinition, new: SkillDefinition) -> "Translation":
        before = {case.key: case for case in old.all_cases}
        twins = [(before[it.key], it) for it in new.all_cases if it.key in before]
        return cls(
            match_parameters(old, new, [(one.params, other.params) for one, other in twins]),
            match_returns(old, new, [(one.result, other.result) for one, other in twins]),
        )

    @property
    def reversed(self) -> "Translation":
        return Translation(self.parameters.reversed, self.returns.reversed)

    def of(self, case: Case) -> Case:
        params, result = (
            _arguments(case.params, self.parameters),
            _result(case.result, self.returns),
        )
        return Case.model_validate(case.as_data() | {"params": params, "result": result})

    def lost(self, old: list[Case], new: list[Case]) -> list[Case]:
        """Those of the old cases that no new one repeats, in what both definitions can say."""
        back = self.reversed
        kept = {self.of(back.of(case)).fingerprint for case in new}
        return [case for case in old if self.of(case).fingerprint not in kept]


def _arguments(value: Any, match: Match) -> Any:
    if value == ANY_OR_NONE:
        return value
    if _is_retyped(match):
        return None if value is None else ANY
    if isinstance(value, list) and match.items:
        return [_arguments(item, match.items) for item in value]
    if not isinstance(value, dict):
        return next((now for was, now in match.choices if was == value), value)
    carried = {now: _arguments(it, inner) for now, it, inner in _shared(value, match)}
    return carried | _undeclared(value, match) | dict.fromkeys(_added(match), ANY_OR_NONE)


def _result(value: Any, match: Match) -> Any:
    if _is_retyped(match):
        return None if value is None else blank_of(match.new)
    if isinstance(value, list) and match.items:
        return [_result(item, match.items) for item in value]
    if not isinstance(value, dict):
        return next((now for was, now in match.choices if was == value), value)
    # The example may have to stand in for a reply, and so needs all that is required of one.
    fields, required = fields_of(match.new), match.new.get("required", [])
    blanks = {name: blank_of(fields[name]) for name in _added(match) if name in required}
    carried = {now: _result(it, inner) for now, it, inner in _shared(value, match)}
    return blanks | _undeclared(value, match) | carried


def _is_retyped(match: Match) -> bool:
    old, new = match.old, match.new
    if match.choices or not (types_of(old) and types_of(new)):
        return False
    is_number = types_of(old) | types_of(new) <= {"integer", "number"}
    formats = {old.get("format"), new.get("format")} - {None}
    return len(formats) > 1 or (types_of(old).isdisjoint(types_of(new)) and not is_number)


def _shared(value: dict[str, Any], match: Match) -> list[tuple[str, Any, Match]]:
    return [(now, value[was], inner) for was, (now, inner) in match.fields.items() if was in value]


def _undeclared(value: dict[str, Any], match: Match) -> dict[str, Any]:
    return {name: it for name, it in value.items() if name not in fields_of(match.old)}


def _added(match: Match) -> list[str]:
    matched = {now for now, _inner in match.fields.values()}
    return [name for name in fields_of(match.new) if name not in matched]
