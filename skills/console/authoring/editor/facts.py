"""The rows of what a policy's conditions can read besides the call: its facts and its totals."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from countersign import jsontext
from skills import expressions
from skills.catalog.advice import READS
from skills.catalog.conditions.clauses import item_of
from skills.catalog.conditions.fields import Field, Kind, item_beside, told_apart
from skills.catalog.conditions.sentences import window
from skills.catalog.definitions.problems import Path
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.facts import why_not_a_fact
from skills.catalog.own_words import of_skill
from skills.catalog.references import destination_of
from skills.catalog.snapshot import Snapshot
from skills.console.authoring.editor import notation, typed_values
from skills.console.authoring.editor.notation import NAME
from skills.console.authoring.editor.operands import VALUE, Wanted
from skills.console.authoring.editor.parts import Data, Line, Pick, Places, Row, Rows
from skills.console.authoring.editor.policy_row import Expression, PolicyRow
from skills.console.authoring.editor.scope import Scope

SINGLE = [Kind.TEXT, Kind.NUMBER, Kind.DATE, Kind.TIME, Kind.BOOLEAN]


class Heading(Row):
    """Just enough of a fact's or a total's row to know its name, which every other row needs."""

    def __init__(self, posted: QueryDict | None, table: str, key: str, *, stored: Data) -> None:
        super().__init__(posted, table, key)
        self.was: str | None = self.among(list(stored))
        entry = stored.get(self.was or "", {})
        self.initial = {"name": self.was, "skill": entry.get("skill"), "each0": entry.get("each")}
        self.now = self.typed("name")
        if not re.fullmatch(NAME, self.now):
            self.now = notation.name_from(self.now)


def headings(posted: QueryDict | None, table: str, base: Data) -> dict[str, Heading]:
    """By key. One with no name typed gets a free one: get_order gives order."""
    stored = base.get(table, {})
    rows = Rows(posted, table, len(stored), lambda *it: Heading(*it, stored=stored)).shown
    for row in (it for it in rows if not it.now):
        read = re.sub(rf"^(look_up|{READS})_", "", name_and_pin(row.typed("skill"))[0])
        stem = notation.name_from(read)[:60] or table.removesuffix("s")
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        row.now = next(name for name in names if all(it.now != name for it in rows))
    return {row.key: row for row in rows}


@lru_cache(maxsize=1)
def reads_in(snapshot: Snapshot) -> dict[str, str]:
    """The label of each skill that can be read as a fact, by name."""
    live = (
        it.live.definition for it in snapshot.skills.values() if it.live and not it.successor_id
    )
    reads = {
        it.name: of_skill(it.label, it)
        for it in live
        if it.risk == "low"
        and not why_not_a_fact(it, is_write=destination_of(it, snapshot).is_write)
    }
    return told_apart(reads)


class NamedRow(PolicyRow):
    name = Line(_("Name"), spellcheck="false", autocapitalize="off")

    def __init__(
        self,
        posted: QueryDict | None,
        table: str,
        key: str,
        *,
        stored: Data,
        headings: Mapping[str, Heading],
        scope: Scope,
        former: Scope,
    ) -> None:
        super().__init__(posted, table, key)
        self.was: str | None = self.among(list(stored))
        self.now = headings[key].now if key in headings else ""
        self.stored: Data = stored.get(self.was or "", {})
        self.initial["name"] = self.was
        self.fields["name"].widget.attrs["placeholder"] = self.now
        self.prepare(scope, former)

    def prepare(self, scope: Scope, former: Scope) -> None:
        raise NotImplementedError


class FactRow(NamedRow):
    skill = Pick(_("Read by"))

    def __init__(self, *arguments: Any, reads: Mapping[str, str], **options: Any) -> None:
        self._reads = reads
        super().__init__(*arguments, **options)

    def prepare(self, scope: Scope, former: Scope) -> None:
        scope, former = _before(self.now, scope), _before(self.was, former)
        self._renames = scope.renames
        self.initial["skill"] = self.stored.get("skill")
        self.offer("skill", self._reads, none=_("Choose a read"))
        each = self.stored.get("each", "")
        wanted = Wanted(str(_("Read for each of")), [Kind.LIST], none=str(_("Just once")), cel=True)
        self.each = Expression(self, "each", each, wanted, scope, former)
        if not self.each.operand.is_empty:
            scope = scope.with_item("item", item_beside(self.each.operand.field, {}))
        if each:
            items_then = expressions.tree_of(each)
            former = former.with_item("item", item_of(items_then, former.words.fields, {}))
        self._add_arguments(scope.words.fields.members.get(self.text("skill")), scope, former)

    def _add_arguments(self, read: SkillDefinition | None, scope: Scope, former: Scope) -> None:
        name = name_and_pin(self.text("skill"))[0]
        is_same_read = name == name_and_pin(self.stored.get("skill", ""))[0]
        self._given: Data = self.stored.get("with", {}) if is_same_read else {}
        self._needed = read.needed if read else []
        schema = read.parameters if read else {}
        inputs = Field((), "", "", schema, schema)
        self.arguments: dict[str, Expression] = {}
        self.only_in_yaml: list[str] = []
        for key in dict.fromkeys([*(read.inputs if read else ()), *self._given]):
            field = inputs.at(key)
            if (code := _code_of(self._given[key]) if key in self._given else "") is None:
                self.only_in_yaml.append(field.label)
                continue
            none = _("Choose a field") if key in self._needed else _("Leave it out")
            kinds = {Kind.UNKNOWN: list(Kind), Kind.TEXT: [Kind.TEXT, Kind.DATE, Kind.TIME]}
            kinds[Kind.DATE], kinds[Kind.TIME] = [Kind.DATE, Kind.TEXT], [Kind.TIME, Kind.TEXT]
            value = None if field.kind in (Kind.LIST, Kind.OBJECT) else field.kind
            wanted = Wanted(
                field.label,
                kinds.get(field.kind, [field.kind]),
                value,
                field.choices,
                str(none),
                True,
            )
            self.arguments[key] = Expression(self, f"{name}-{key}-", code, wanted, scope, former)

    @property
    def argument_boxes(self) -> list[Expression]:
        return list(self.arguments.values())

    def entry(self) -> Data:
        if not self.text("skill"):
            self.add_error("skill", _("Choose a read."))
        given = {key: self._followed(it) for key, it in self._given.items()}
        for key, argument in self.arguments.items():
            if argument.is_untouched:
                continue
            given.pop(key, None)
            if argument.code:
                given[key] = _template_of(argument)
            elif argument.operand.is_empty and key in self._needed and self.has_changed():
                self.add_error(argument.controls[0].name, _("This is required."))
        return {"skill": self.text("skill"), "with": given, "each": self.each.code}

    def _followed(self, template: Any) -> Any:
        if isinstance(template, dict):
            return {key: self._followed(it) for key, it in template.items()}
        if isinstance(template, list):
            return [self._followed(it) for it in template]
        return self._renames.in_text(template) if isinstance(template, str) else template

    def places(self, at: Path) -> Places:
        given = {(*at, "with", key): it.controls[0] for key, it in self.arguments.items()}
        places = {
            at: "name",
            (*at, "skill"): "skill",
            (*at, "with"): "skill",
            (*at, "each"): "each0",
        }
        return {path: self[name] for path, name in places.items()} | given


def _before(name: str | None, scope: Scope) -> Scope:
    """A fact reads only those above it."""
    return (
        replace(scope, facts=scope.facts[: scope.facts.index(name)])
        if name in scope.facts
        else scope
    )


def _code_of(template: Any) -> str | None:
    """A fact's argument as one expression. None if it mixes expressions with other things."""
    if (code := expressions.lone_expression(template)) is not None:
        return code
    return None if "${" in (literal := jsontext.dumps(template)) else literal


def _template_of(argument: Expression) -> Any:
    [first, *others], code = argument.operand.terms, argument.code
    if first.choice == VALUE and not others and "${" not in code:
        return jsontext.loads(code)
    return f"${{{code}\n}}" if not expressions.lone_expression(f"${{{code}}}") else f"${{{code}}}"


class TotalRow(NamedRow):
    per = Line(_("Over the last"), placeholder=_("Such as 24 hours"))

    def prepare(self, scope: Scope, former: Scope) -> None:
        self.initial["per"] = window(self.stored["per"]) if self.stored else ""
        wanted = Wanted(str(_("Adds up")), [Kind.NUMBER], none=str(_("Number of calls")), cel=True)
        self.sum = Expression(self, "sum", self.stored.get("sum", ""), wanted, scope, former)
        none = str(_("All calls together"))
        wanted = Wanted(str(_("Kept apart by")), SINGLE, none=none, cel=True, several=True)
        self.by = Expression(self, "by", self.stored.get("by", ""), wanted, scope, former)

    @cached_property
    def _entry(self) -> Data:
        is_kept = self.stored and not self.changed("per")
        per = self.stored["per"] if is_kept else self.read("per", typed_values.length_of_time)
        return {"sum": self.sum.code, "by": self.by.code, "per": per}

    def entry(self) -> Data:
        return self._entry

    def places(self, at: Path) -> Places:
        places = {at: "name", (*at, "sum"): "sum0", (*at, "by"): "by0", (*at, "per"): "per"}
        return {path: self[name] for path, name in places.items()}
