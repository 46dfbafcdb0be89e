"""What an agent step must answer with, in the same rows as a skill's returned fields."""

import copy

from django.http import QueryDict

from skills.catalog.definitions.contracts import Schema
from skills.catalog.releases.renames import follow_in_expressions
from skills.console.authoring.editor.parts import Data
from skills.console.authoring.editor.schema_rows import field_rows, names_in, write_fields


class Answer:
    def __init__(self, posted: QueryDict | None, stored: Schema | None) -> None:
        self._stored = stored
        self.rows = field_rows(posted, "returns", {"returns": stored})

    def read(self) -> Schema | None:
        """The schema. This also puts each mistake beside its box."""
        data: Data = {"returns": copy.deepcopy(self._stored)}
        write_fields(self.rows, data, {})
        schema: Schema | None = data["returns"]
        return schema

    def follow_renames(self, definition: Data, step_id: str) -> None:
        """Put its fields' new names into the other steps and the output."""
        for root in ("steps", "previous"):
            follow_in_expressions(definition, dict(names_in(self.rows, (root, step_id))))

    @property
    def has_mistakes(self) -> bool:
        return any(part.errors for row in self.rows for part in row.parts())
