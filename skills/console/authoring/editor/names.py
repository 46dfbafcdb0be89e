"""The names that an edit gives to parameters, their fields, facts and totals."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from skills import expressions
from skills.catalog.conditions.fields import FieldPath
from skills.expressions import ReadPath


def code_of(path: FieldPath) -> str:
    keys = ("" if it is None else it for it in path[1:])
    return str(path[0]) + "".join(map(expressions.selector, keys))


@dataclass(frozen=True)
class Renames:
    """{("facts", "order"): "sale", ("args", "lines", None, "sku"): "code"}. Each path is of former
    names, and a new row's former name is # and its key."""

    now: Mapping[ReadPath, str] = field(default_factory=dict)

    @cached_property
    def _former(self) -> dict[FieldPath, str]:
        return {self.latest(was): str(was[-1]) for was in self.now}

    def former(self, path: FieldPath) -> FieldPath:
        return tuple(self._former.get(path[: at + 1], key) for at, key in enumerate(path))

    def latest(self, path: ReadPath) -> ReadPath:
        return tuple(self.now.get(path[: at + 1], key) for at, key in enumerate(path))

    def in_code(self, code: str) -> str:
        return expressions.renamed(code, self.now)

    def in_text(self, template: str) -> str:
        return expressions.rewritten(template, lambda it: f"${{{self.in_code(it[2:-1])}}}")

    @cached_property
    def as_typed(self) -> "Renames":
        """For what was typed in this edit, where a name that is in use means its present owner."""
        return Renames({was: now for was, now in self.now.items() if was not in self._former})
