"""What the rows of a policy share: boxes for an expression that is no condition."""

from collections.abc import Iterator
from functools import cached_property

from django import forms
from django.http import QueryDict

from skills.console.authoring.editor.operands import Boxes, Operand, Wanted, values_or_cel
from skills.console.authoring.editor.parts import Part, Row
from skills.console.authoring.editor.scope import Scope


class Expression:
    """An operand's boxes in a row. While they are not touched, the stored CEL is kept exactly."""

    def __init__(
        self, row: Row, name: str, stored: str, wanted: Wanted, scope: Scope, former: Scope
    ) -> None:
        self.label, self._row, self._scope, self._stored = wanted.label, row, scope, stored
        self._values = values_or_cel(stored, name, former, wanted)
        row.initial |= self._values
        self._boxes = Boxes(row.typed)
        self.operand = Operand(self._boxes, name, scope, wanted)
        row.fields |= self._boxes.fields

    @property
    def controls(self) -> list[forms.BoundField]:
        return [self._row[name] for name in self._boxes.fields]

    @property
    def is_untouched(self) -> bool:
        return bool(self._stored) and not self._row.differs(*self._values, *self._boxes.fields)

    @cached_property
    def code(self) -> str:
        """Empty if it is left out, or holds a mistake, which is then shown beside its box."""
        if self.is_untouched:
            return self._scope.renames.in_code(self._stored)
        with self._row.reporting_at(None):
            return self.operand.code()
        return ""


class PolicyRow(Row):
    def __init__(self, posted: QueryDict | None, table: str, key: str) -> None:
        super().__init__(posted, table, key)
        self.initial = {}

    def parts(self) -> Iterator[Part]:
        yield self
