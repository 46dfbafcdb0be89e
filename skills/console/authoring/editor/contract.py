"""A skill's parameters and returned fields, and keeping the rest in step with their names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from skills import expressions
from skills.catalog.definitions.problems import Path, Problem
from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import PLACEHOLDER, fields_of
from skills.console.authoring.editor.brackets import MONEY, Brackets, PathBrackets
from skills.console.authoring.editor.parts import Data, Part, Places, look_up, named
from skills.console.authoring.editor.schema_rows import FieldRow, field_rows, write_fields

CONDITIONS = {"require", "when", "success_when", "done_when", "post", "if", "until"}
MAY_MENTION = {
    "rules",
    "approval",
    "undo",
    "preview",
    "check",
    "action",
    "usage_notes",
    "when_empty",
}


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
        """The row in which a stored parameter began."""
        return str(self.before.index(name)) if name in self.before else None

    def word(self, part: Part, name: str, *, with_result: bool = False) -> None:
        """Let a field hold brackets. A name from before this edit is understood too."""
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
        """This comes first, so that the other sections start from the new names."""
        declared = _declared(data)
        write_fields(self.parameter_rows, data, places)
        write_fields(self.return_rows, data, places)
        self._write_sensitive(data, gone=declared - _declared(data))
        self._follow_in_lists(data)
        self._follow_in_text(data)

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

    def _follow_in_text(self, data: Data) -> None:
        arguments = {("args", was): now for was, now in self.kept.items()}
        results = {("result", row.was): row.now for row in self.returned if row.was}
        for path, holder, text in _texts(data):
            # In these, `result` is not this skill's reply.
            foreign = path[0] == "check" or path[-1] == "post"
            names = arguments if foreign else arguments | results
            holder[path[-1]] = _renamed(text, names, is_condition=path[-1] in CONDITIONS)
        if http := look_up(data, ("action", "http")):
            http["path"] = PLACEHOLDER.sub(
                lambda found: f"{{{self.kept.get(found[1], found[1])}}}", http["path"]
            )

    def loose_ends(self, data: Data) -> Iterator[Problem]:
        """Mentions of a parameter that this edit takes away. They would fail only in a call."""
        for name in set(self.before) - {row.now for row in self.parameters}:
            for path, _holder, text in _texts(data):
                is_condition = path[-1] in CONDITIONS
                if _renamed(text, {("args", name): ""}, is_condition=is_condition) != text:
                    yield Problem(path, _("This uses %s, which is no longer a parameter.") % name)


def _declared(data: Data) -> set[str]:
    nodes = [*walk(data.get("parameters")), *walk(data.get("returns"))]
    return {name for _path, node in nodes for name in node.get("properties", {})}


def _texts(holder: Any, at: Path = ()) -> Iterator[tuple[Path, Any, str]]:
    """Each text that may hold an expression, with its path and what holds it."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        path = (*at, key)
        if path[0] not in MAY_MENTION or path == ("action", "instructions"):
            continue
        if isinstance(value, dict | list):
            yield from _texts(value, path)
        elif isinstance(value, str):
            yield path, holder, value


def _renamed(text: str, names: dict[tuple[str, str], str], *, is_condition: bool) -> str:
    if is_condition:
        return expressions.renamed(text, names)
    return expressions.rewritten(text, lambda it: f"${{{expressions.renamed(it[2:-1], names)}}}")
