"""A skill's parameters and returned fields, and keeping the rest in step with their names."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from django.http import QueryDict
from django.utils.translation import gettext as _

from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.problems import Problem
from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import fields_of, items_of
from skills.catalog.releases.renames import follow_in_expressions, follow_in_text, mentions_of
from skills.console.authoring.editor.brackets import Brackets, Chip, PathBrackets, Wording
from skills.console.authoring.editor.labels import Glossary, Labelled, Vocabulary, folded
from skills.console.authoring.editor.names import Renames, code_of
from skills.console.authoring.editor.parts import Data, Part, Places, named
from skills.console.authoring.editor.schema_rows import (
    FieldRow,
    field_rows,
    names_in,
    with_names_followed,
    write_fields,
)
from skills.expressions import ReadPath

DEEPEST_LABELLED = 2


class ContractRows:
    def __init__(self, posted: QueryDict | None, base: Data) -> None:
        self._base = base
        self.parameter_rows = field_rows(posted, "parameters", base)
        self.return_rows = field_rows(posted, "returns", base)
        self.parameters = [row for row in self.parameter_rows if row.now]
        self.returned = [row for row in self.return_rows if row.now]
        self.before = list(fields_of(base.get("parameters")))
        self.kept = {row.was: row.now for row in self.parameters if row.was is not None}
        self.renames = Renames(dict(names_in(self.parameters, ("args",))))
        self._result_renames = Renames(dict(names_in(self.returned, ("result",))))
        self.vocabulary = Vocabulary(posted)
        before = labelled(base.get("parameters"), "args")
        now = labelled(_schema_of(self.parameters), "args", renames=self.renames)
        self.words = self.vocabulary.glossary(before, now)
        before = labelled(base.get("returns"), "result", _("Reply: %s"))
        now = labelled(_schema_of(self.returned), "result", _("Reply: %s"), self._result_renames)
        self._result_words = self.words | self.vocabulary.glossary(before, now, self.words)

    def parts(self) -> Iterator[FieldRow]:
        return (part for row in (*self.parameter_rows, *self.return_rows) for part in row.parts())

    def parameter(self, key: str) -> FieldRow | None:
        return next((row for row in self.parameters if row.key == key), None)

    def key_of(self, name: str) -> str | None:
        """The key of the row in which a stored parameter began."""
        return str(self.before.index(name)) if name in self.before else None

    def name_of(self, typed: str, *, is_stored: bool = False) -> str:
        """The name of the parameter that is meant by a name or a label."""
        typed = typed.strip().strip("[]【】［］")
        if is_stored or typed in self._names():
            return (self.kept if is_stored else self._names()).get(typed, typed)
        meant = [row.now for row in self.parameters if folded(row.title) == folded(typed)]
        return meant[0] if len(meant) == 1 else typed

    def wording(self, roots: tuple[str, ...] = (), words: Glossary | None = None) -> Wording:
        """Brackets that name parameters by their labels, or by their old or new names."""
        before, now = Brackets(named(self.before), roots), Brackets(self._names(), roots)
        return Wording(before, now, words or self.words)

    @cached_property
    def result_wording(self) -> Wording:
        """Brackets that also name the reply's fields."""
        results = {f"result.{row.was}": f"result.{row.now}" for row in self.returned if row.was}
        before = Brackets(named(self.before), ("result",))
        return Wording(before, Brackets(self._names() | results, ("result",)), self._result_words)

    def word_path(self, part: Part, name: str) -> None:
        before, now = PathBrackets(named(self.before)), PathBrackets(self._names())
        part.use_brackets(name, Wording(before, now, self.words))

    def _names(self) -> dict[str, str]:
        return named(self.before) | self.kept | named(row.now for row in self.parameters)

    @cached_property
    def chips(self) -> list[Chip]:
        return [*map(self.wording().chip, self.words.now.words)]

    @property
    def path_chips(self) -> list[Chip]:
        return self._chips_for("%s", (it for it in self.parameters if not it.has_inner_rows))

    @property
    def summary_chips(self) -> list[Chip]:
        numbers = (row for row in self.parameters if row.kind == "number")
        return self.chips + self._chips_for("money(%s)", numbers)

    def _chips_for(self, code: str, rows: Iterable[FieldRow]) -> list[Chip]:
        wording = self.wording()
        return [wording.chip(code % code_of(("args", row.now))) for row in rows]

    @property
    def result_chips(self) -> list[Chip]:
        return [*map(self.result_wording.chip, self._result_words.now.words)]

    def write(self, data: Data, places: Places) -> None:
        """Write the fields. This runs first, so that the other sections see the new names."""
        declared = declared_in(data)
        write_fields(self.parameter_rows, data, places)
        write_fields(self.return_rows, data, places)
        self._write_sensitive(data, gone=declared - declared_in(data))
        self._follow_in_lists(data)
        names = {**self.renames.now, **self._result_renames.now}
        follow_in_expressions(data, {was: now for was, now in names.items() if len(was) > 2})
        follow_in_text(data, self.kept, {row.was: row.now for row in self.returned if row.was})

    def _write_sensitive(self, data: Data, gone: set[str]) -> None:
        rows = [row for row in self.parts() if row.now]
        ticked = [row.now for row in rows if row["sensitive"].value()]
        unticked = {row.now for row in rows if row.changed("sensitive")} - set(ticked)
        kept = [name for name in data.get("sensitive", []) if name not in gone | unticked]
        data["sensitive"] = kept + [name for name in named(ticked) if name not in kept]

    def _follow_in_lists(self, data: Data) -> None:
        terms = data.get("approval", {})
        for key in terms.keys() & {"may_lower", "objects"}:
            terms[key] = [self.kept[name] for name in terms[key] if name in self.kept]
        for sample in (*data.get("samples", []), *data.get("cases", [])):
            if "params" in sample:
                given = sample["params"]
                sample["params"] = with_names_followed(given, self.parameters, self.before)

    def loose_ends(self, data: Data) -> Iterator[Problem]:
        """Report mentions of a parameter that this edit removes, which fail only in a call."""
        before, now = (
            _paths_in(it.get("parameters") or {}, ("args",)) for it in (self._base, data)
        )
        for gone in {*before, *map(self.renames.latest, before)} - now:
            name = ".".join(str(it) for it in gone[1:] if it is not None)
            for path in mentions_of(gone, data):
                yield Problem(path, _("This uses %s, which is no longer a parameter.") % name)


def labelled(
    schema: Schema | None,
    root: str,
    form: str = "%s",
    renames: Renames | None = None,
    id: str = "",
) -> list[Labelled]:
    """Its fields, and those of its groups. `form` makes each one's word from its label."""

    def within(schema: Schema | None, at: ReadPath, owner: str) -> Iterator[Labelled]:
        for name, field in fields_of(schema).items():
            path, label = (*at, name), owner + (field.get("title") or name)
            former = code_of(renames.former(path) if renames else path)
            own = ".".join(map(str, path)).removeprefix("args.")
            yield Labelled(id + former, code_of(path), form % label, own)
            if len(at) < DEEPEST_LABELLED:
                yield from within(field, path, f"{label}.")

    return list(within(schema, (root,), ""))


def declared_in(data: Data) -> set[str]:
    nodes = [*walk(data.get("parameters")), *walk(data.get("returns"))]
    return {name for _path, node in nodes for name in node.get("properties", {})}


def _schema_of(rows: Iterable[FieldRow]) -> Schema:
    return {"properties": {row.now: row.schema for row in rows}}


def _paths_in(schema: Schema, at: ReadPath) -> set[ReadPath]:
    paths = _paths_in(items_of(schema), (*at, None)) if items_of(schema) else set()
    for name, field in fields_of(schema).items():
        paths |= {(*at, name), *_paths_in(field, (*at, name))}
    return paths
