"""The condition builder: a row for each clause. A row that is not touched keeps its CEL exactly."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import count

from django import forms
from django.forms import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy
from django_stubs_ext import StrOrPromise

from skills import expressions
from skills.catalog.conditions.clauses import (
    DEEPEST,
    Clause,
    Code,
    Group,
    Range,
    Test,
    as_group,
    clause_of,
    item_of,
)
from skills.catalog.conditions.fields import Kind, item_beside
from skills.catalog.definitions.checks import BEFORE_SENDING
from skills.console.authoring.editor import typed_values
from skills.console.authoring.editor.cel_text import bracketed, closable, has_a_comment
from skills.console.authoring.editor.comparison_boxes import Comparing, Setting, values_of
from skills.console.authoring.editor.operands import (
    Boxes,
    Operand,
    Values,
    Wanted,
    blaming,
    checked,
    fit_their_boxes,
    values_for,
)
from skills.console.authoring.editor.parts import Row, Rows
from skills.console.authoring.editor.scope import Scope

DEEPEST_OFFERED = 5
JOINS = {"all": " && ", "not_all": " && ", "any": " || ", "none": " || "}
LOOPS = {
    "every": "{items}.all({body})",
    "some": "{items}.exists({body})",
    "none": "!{items}.exists({body})",
    "one": "{items}.exists_one({body})",
    "at_most": "size({items}.filter({body})) <= {count}",
    "at_least": "size({items}.filter({body})) >= {count}",
}


class ClauseRow(Row):
    KIND = ""
    noun: StrOrPromise

    kind = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self, posted: QueryDict | None, table: str, key: str, setting: Setting, source: str
    ) -> None:
        super().__init__(posted, table, key)
        self.setting, self.source = setting, source  # empty for a new row
        self.initial = {"kind": self.KIND}
        self.boxes = Boxes(self.typed)

    @property
    def controls(self) -> list[forms.BoundField]:
        return [self[name] for name in self.boxes.fields]

    @property
    def is_blank(self) -> bool:
        """Whether it was added and left empty."""
        raise NotImplementedError

    @property
    def is_untouched(self) -> bool:
        return bool(self.source) and not self.differs(*self.initial, *self.fields)

    def built(self) -> str:
        raise NotImplementedError

    @cached_property
    def code(self) -> str:
        """Empty if it holds a mistake, which is then shown beside its box."""
        if self.is_untouched:
            return self.setting.scope.renames.in_code(self.source)
        with self.reporting_at(None):
            return self.built()
        return ""

    def rows(self) -> Iterator["ClauseRow"]:
        yield self


class CodeRow(ClauseRow):
    KIND, noun = "code", gettext_lazy("CEL")

    def __init__(
        self, posted: QueryDict | None, table: str, key: str, setting: Setting, source: str = ""
    ) -> None:
        super().__init__(posted, table, key, setting, source)
        self.initial["cel"] = source
        variable = next(reversed(list(setting.scope.variables)), "")
        self.boxes.code("cel", _("Condition in CEL"), f"{variable or 'args.amount'} != 0")
        self.fields |= self.boxes.fields

    @property
    def is_blank(self) -> bool:
        return not self.source and not self.typed("cel")

    def built(self) -> str:
        scope = self.setting.scope
        with blaming("cel"):
            code = checked(self.typed("cel"), (*BEFORE_SENDING, *scope.variables))
        return scope.renames.as_typed.in_code(code)


class TestRow(ClauseRow):
    KIND, noun = "test", gettext_lazy("Comparison")

    def __init__(
        self,
        posted: QueryDict | None,
        table: str,
        key: str,
        setting: Setting,
        source: str = "",
        values: Values | None = None,
    ) -> None:
        super().__init__(posted, table, key, setting, source)
        self.initial |= values or {}
        held = self.initial["test"] if values and not self.differs("a0", "a0_measure") else ""
        self.comparing = Comparing(self.boxes, setting.scope, setting, held)
        self.fields |= self.boxes.fields

    @property
    def is_blank(self) -> bool:
        return not (self.source or self.typed("a0") or self.typed("test"))

    def built(self) -> str:
        return self.comparing.code()


class GroupRow(ClauseRow):
    KIND, noun = "group", pgettext_lazy("of conditions", "Group")

    def __init__(
        self,
        posted: QueryDict | None,
        table: str,
        key: str,
        setting: Setting,
        stored: Group | Range | None = None,
    ) -> None:
        super().__init__(posted, table, key, setting, stored.source if stored else "")
        self._body = stored.body if isinstance(stored, Range) else stored
        self.initial["joiner"] = self._body.joiner if self._body else "all"
        inner = self._inside(stored)
        joiners = {
            "all": _("all of these hold"),
            "any": _("at least one of these holds"),
            "none": _("none of these holds"),
            "not_all": _("not all of these hold"),
        }
        self._joiner = self.boxes.pick("joiner", _("Condition"), joiners)
        self.fields |= self.boxes.fields
        passes = inner.passes_if_missing and self._joiner == "all"
        inner = replace(inner, depth=inner.depth + 1, passes_if_missing=passes)
        parts = self._body.parts if self._body else ()
        make = partial(_row, setting=inner, stored=parts)
        self.parts = Rows(posted, str(self.prefix), len(parts), make)
        self.parts.shown = self.parts.shown or [make(posted, str(self.prefix), "n0")]
        self._filled = [it for it in self.parts.shown if not it.is_blank]

    def _inside(self, stored: Group | Range | None) -> Setting:
        return self.setting

    @property
    def additions(self) -> dict[str, StrOrPromise]:
        nested = (GroupRow, RangeRow) if self.setting.depth + 1 < DEEPEST_OFFERED else ()
        return {it.KIND: it.noun for it in (TestRow, *nested, CodeRow)}

    @property
    def is_blank(self) -> bool:
        return not self.source and not self._filled

    @property
    def is_untouched(self) -> bool:
        keys = [str(at) for at in range(len(self._body.parts))] if self._body else []
        has_its_parts = [it.key for it in self._filled if it.is_untouched] == keys
        return super().is_untouched and has_its_parts and len(self._filled) == len(keys)

    def built(self) -> str:
        if not self._filled:
            raise ValidationError({"joiner": _("Fill in at least one comparison.")})
        if not all(codes := [it.code for it in self._filled]):
            return ""
        code = JOINS[self._joiner].join(map(bracketed, codes)) if codes[1:] else codes[0]
        return code if self._joiner in ("all", "any") else f"!({closable(code)})"

    def rows(self) -> Iterator[ClauseRow]:
        yield self
        for part in self._filled:
            yield from part.rows()


class RangeRow(GroupRow):
    KIND, noun = "range", gettext_lazy("Items of a list")

    def _inside(self, stored: Group | Range | None) -> Setting:
        scope, former = self.setting.scope, self.setting.former
        names = (f"it{number if number > 1 else ''}" for number in count(1))
        self.variable = next(it for it in names if it not in scope.variables)
        if isinstance(stored, Range):
            self.variable = stored.variable
            self.initial |= _values_of_a_range(stored, former) or {}
            item = item_of(stored.items, former.words.fields, former.variables)
            former = former.with_item(self.variable, item)
        quantifiers = {
            "every": _("For every item of"),
            "some": _("For at least one item of"),
            "none": _("For no item of"),
            "one": _("For exactly one item of"),
            "at_most": _("For at most this many items of"),
            "at_least": _("For at least this many items of"),
        }
        self._quantifier = self.boxes.pick("quantifier", _("For which items"), quantifiers)
        if self._quantifier in ("at_most", "at_least"):
            self.boxes.line("count", _("How many"))
        self._items = Operand(self.boxes, "items", scope, _a_list())
        scope = scope.with_item(self.variable, item_beside(self._items.field, scope.variables))
        return replace(self.setting, scope=scope, former=former, passes_if_missing=False)

    @property
    def is_blank(self) -> bool:
        return super().is_blank and self._items.is_empty

    def built(self) -> str:
        items, number = self._items.code(), 0
        if "count" in self.fields:
            with blaming("count"):
                number = typed_values.count(self.typed("count"))
        if not (body := super().built()):
            return ""
        body = f"{self.variable}, {closable(body)}"
        return LOOPS[self._quantifier].format(items=items, body=body, count=number)


def _a_list() -> Wanted:
    return Wanted(_("List"), [Kind.LIST])


def _values_of_a_range(clause: Range, scope: Scope) -> Values | None:
    values = values_for(clause.items, "items", scope, _a_list())
    try:
        items = Operand(Boxes(values.get), "items", scope, _a_list()).code()
    except ValidationError:
        return None
    hides_a_name = clause.variable in (*BEFORE_SENDING, *scope.variables)
    if hides_a_name or expressions.tree_of(items) != clause.items or not fit_their_boxes(values):
        return None
    values["quantifier"] = clause.quantifier
    return values | ({"count": str(clause.count)} if "_" in clause.quantifier else {})


def _row(
    posted: QueryDict | None, table: str, key: str, *, setting: Setting, stored: tuple[Clause, ...]
) -> ClauseRow:
    clause = stored[int(key)] if key.isdigit() and int(key) < len(stored) else None
    values = values_of(clause, setting) if isinstance(clause, Test) else None
    if clause is None:
        was = TestRow.KIND
    elif _would_lose_a_comment(clause):
        was = CodeRow.KIND
    elif isinstance(clause, Range):
        was = RangeRow.KIND if _values_of_a_range(clause, setting.former) else CodeRow.KIND
    else:
        was = (
            GroupRow.KIND if isinstance(clause, Group) else TestRow.KIND if values else CodeRow.KIND
        )
    kind = (posted.get(f"{table}-{key}-kind") if posted else "") or was
    if kind != was:
        clause = values = None
    source = clause.source if clause else ""
    if kind in (GroupRow.KIND, RangeRow.KIND) and setting.depth <= DEEPEST + 1:
        nested = clause if isinstance(clause, Group | Range) else None
        return (GroupRow if kind == GroupRow.KIND else RangeRow)(
            posted, table, key, setting, nested
        )
    if kind == CodeRow.KIND:
        return CodeRow(posted, table, key, setting, source)
    return TestRow(posted, table, key, setting, source, values)


def condition_row(owner: Row, code: str, setting: Setting) -> GroupRow:
    """The whole condition of a rule, a tier or a standing approval. It is empty for a new one."""
    stored = None
    if code:
        stored = replace(as_group(clause_of(code, setting.former.words.fields)), source=code)
        if _would_lose_a_comment(stored):
            stored = as_group(Code(code))
    posted = owner.data if isinstance(owner.data, QueryDict) and owner.is_bound else None
    return GroupRow(posted, str(owner.prefix), "if", setting, stored)


def _would_lose_a_comment(clause: Clause) -> bool:
    """Whether a comment lies in the part of its text that a change of its boxes rewrites."""
    body = clause.body if isinstance(clause, Range) else clause
    kept = sum(it.source.count("//") for it in body.parts) if isinstance(body, Group) else 0
    return clause.source.count("//") > kept and has_a_comment(clause.source)
