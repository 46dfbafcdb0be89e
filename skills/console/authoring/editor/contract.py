"""A skill's parameters and returned fields, and keeping the rest in step with their names."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.http import QueryDict
from django.utils.translation import gettext as _

from skills.catalog.definitions.problems import Problem
from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import fields_of
from skills.catalog.releases.renames import follow_in_text, mentions_of
from skills.console.authoring.editor.notation import MONEY, Brackets, PathBrackets
from skills.console.authoring.editor.parts import Data, Part, Places, named
from skills.console.authoring.editor.schema_rows import FieldRow, field_rows, write_fields


@dataclass(frozen=True)
class Chip:
    label: str
    inserts: str


class ContractRows:
    def __init__(self, posted: QueryDict | None, base: Data) -> None:
        self.parameter_rows = field_rows(posted, "parameters", base)
        self.return_rows = field_rows(posted, "returns", base)
        self.parameters = [row for row in self.parameter_rows if row.now]
        self.returned = [row for row in self.return_rows if row.now]
        self.before = list(fields_of(base.get("parameters")))
        self.kept = {row.was: row.now for row in self.parameters if row.was is not None}
        self.renamed_results = {
            f"result.{row.was}": f"result.{row.now}" for row in self.returned if row.was
        }

    def parameter(self, key: str) -> FieldRow | None:
        return next((row for row in self.parameters if row.key == key), None)

    def key_of(self, name: str) -> str | None:
        """The key of the row in which a stored parameter began."""
        return str(self.before.index(name)) if name in self.before else None

    def word(self, part: Part, name: str, *, with_result: bool = False) -> None:
        """Let a field name parameters in [brackets], by their old or their new names."""
        now = self._names() | self.renamed_results
        part.use_brackets(
            name, Brackets(named(self.before), with_result), Brackets(now, with_result)
        )

    def word_path(self, part: Part, name: str) -> None:
        part.use_brackets(name, PathBrackets(named(self.before)), PathBrackets(self._names()))

    def _names(self) -> dict[str, str]:
        return named(self.before) | self.kept | named(row.now for row in self.parameters)

    @property
    def chips(self) -> list[Chip]:
        return [Chip(row.title, f"[{row.now}]") for row in self.parameters]

    @property
    def summary_chips(self) -> list[Chip]:
        numbers = (row for row in self.parameters if row.kind == "number")
        money = [Chip(_("%s as money") % it.title, f"[{it.now}{MONEY}]") for it in numbers]
        return self.chips + money

    @property
    def result_chips(self) -> list[Chip]:
        returned = [Chip(_("Reply: %s") % it.title, f"[result.{it.now}]") for it in self.returned]
        return self.chips + returned

    def write(self, data: Data, places: Places) -> None:
        """Write the fields. This runs first, so that the other sections see the new names."""
        declared = _declared(data)
        write_fields(self.parameter_rows, data, places)
        write_fields(self.return_rows, data, places)
        self._write_sensitive(data, gone=declared - _declared(data))
        self._follow_in_lists(data)
        follow_in_text(data, self.kept, {row.was: row.now for row in self.returned if row.was})

    def _write_sensitive(self, data: Data, gone: set[str]) -> None:
        rows = [*self.parameters, *self.returned]
        ticked = [row.now for row in rows if row["sensitive"].value()]
        unticked = {row.now for row in rows if row.changed("sensitive")} - set(ticked)
        kept = [name for name in data.get("sensitive", []) if name not in gone | unticked]
        data["sensitive"] = kept + [name for name in named(ticked) if name not in kept]

    def _follow_in_lists(self, data: Data) -> None:
        removed = set(self.before) - self.kept.keys()
        terms = data.get("approval", {})
        for key in terms.keys() & {"may_lower", "objects"}:
            terms[key] = [self.kept[name] for name in terms[key] if name in self.kept]
        for sample in (*data.get("samples", []), *data.get("cases", [])):
            if "params" in sample:
                given = (it for it in sample["params"].items() if it[0] not in removed)
                sample["params"] = {self.kept.get(name, name): value for name, value in given}

    def loose_ends(self, data: Data) -> Iterator[Problem]:
        """Report mentions of a parameter that this edit removes, which fail only in a call."""
        for name in set(self.before) - {row.now for row in self.parameters}:
            for path in mentions_of(name, data):
                yield Problem(path, _("This uses %s, which is no longer a parameter.") % name)


def _declared(data: Data) -> set[str]:
    nodes = [*walk(data.get("parameters")), *walk(data.get("returns"))]
    return {name for _path, node in nodes for name in node.get("properties", {})}
