"""One comparison of the condition builder: from CEL to its boxes, and from them to CEL."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.forms import ValidationError
from django.utils.translation import gettext as _

from countersign import jsontext
from skills import expressions
from skills.catalog.conditions.clauses import (
    Test,
)
from skills.catalog.conditions.comparisons import (
    COMPARISONS,
    Comparison,
    Takes,
    span_in,
    suited_to,
)
from skills.catalog.conditions.fields import Kind
from skills.catalog.conditions.sentences import length_of
from skills.catalog.definitions.parts import span
from skills.console.authoring.editor import typed_values
from skills.console.authoring.editor.brackets import Wording
from skills.console.authoring.editor.cel_text import bracketed
from skills.console.authoring.editor.names import code_of
from skills.console.authoring.editor.operands import (
    Boxes,
    Operand,
    Values,
    Wanted,
    blaming,
    fit_their_boxes,
    is_same,
    values_for,
)
from skills.console.authoring.editor.scope import Scope

ABOUT_PRESENCE = ("given", "not_given", "present", "absent")
GUARDS = {"holds": "!has({field}) || {test}", "fails": "has({field}) && {test}"}


@dataclass(frozen=True)
class Setting:
    """Where in a condition a row is."""

    scope: Scope
    former: Scope  # as it was when the edit began
    lists: Mapping[str, str]
    wording: Wording  # of the text beside it
    passes_if_missing: bool = False  # what a new comparison of an optional argument starts as
    depth: int = 0


class Comparing:
    """The boxes of one comparison."""

    def __init__(self, boxes: Boxes, scope: Scope, setting: Setting, held: str = "") -> None:
        self._boxes, self._scope, self._lists = boxes, scope, setting.lists
        self.subject = Operand(boxes, "a", scope, Wanted(_("Field")))
        offered = {it.name: it.label for it in self._suited()}
        offered |= {held: COMPARISONS[held].label} if held else {}
        name = boxes.pick("test", _("Comparison"), {"": _("Choose a comparison"), **offered})
        self.comparison = COMPARISONS.get(name)
        self._other = self._add_other(self.comparison) if self.comparison else None
        self._guard = self._add_guard(setting.passes_if_missing)

    def _suited(self) -> list[Comparison]:
        suited = suited_to(self.subject.kind)
        if self.subject.is_empty or (self.subject.field and self._may_be_missing()):
            return suited
        return [it for it in suited if it.name not in ABOUT_PRESENCE]

    def _may_be_missing(self) -> bool:
        path = self.subject.terms[0].path
        if len(path) < (3 if path[:1] == ("facts",) else 2) or path[0] in ("totals", "caller"):
            return False
        return isinstance(path[-1], str) and not self._scope.words.fields.is_always_given(path)

    def wanted(self, comparison: Comparison) -> Wanted:
        label, like = _("Compared with"), self.subject.field
        if comparison.takes == Takes.LIST_FIELD:
            return Wanted(label, [Kind.LIST])
        if comparison.takes == Takes.ITEM:
            like = like and like.item
            kind = like.kind if like else Kind.UNKNOWN
        elif Kind.UNKNOWN in comparison.suits:
            kind = self.subject.kind
        else:
            kind, like = comparison.suits[0] if comparison.suits else Kind.UNKNOWN, None
        alike = {
            Kind.UNKNOWN: [Kind.TEXT, Kind.NUMBER, Kind.DATE, Kind.BOOLEAN],
            Kind.TIME: [Kind.TIME, Kind.TEXT],
        }
        return Wanted(label, alike.get(kind, [kind]), kind, like.choices if like else ())

    def _add_other(self, comparison: Comparison) -> Operand | str:
        boxes, wanted = self._boxes, self.wanted(comparison)
        match comparison.takes:
            case Takes.NOTHING:
                return ""
            case Takes.VALUES:
                return boxes.line(
                    "values", _("Values"), ", ".join(wanted.choices) or _("Between commas")
                )
            case Takes.NAMED_LIST:
                held = {name: name} if (name := boxes.typed("list")) else {}
                return boxes.pick(
                    "list", _("List"), {"": _("Choose a list"), **self._lists, **held}
                )
            case Takes.SPAN | Takes.DAYS as takes:
                example = length_of(timedelta(days=30 if takes == Takes.DAYS else 1))
                return boxes.line("span", _("Length of time"), _("Such as %s") % example)
        return Operand(boxes, "b", self._scope, wanted)

    def _add_guard(self, passes: bool) -> str:
        path = self.subject.terms[0].path
        is_asked = self._boxes.typed("missing") in GUARDS or (
            len(path) == 2 and path[0] in ("args", "origins")
        )
        is_idle = not self.comparison or self.comparison.name in ABOUT_PRESENCE
        if is_idle or not is_asked or not self._may_be_missing():
            self._boxes.hidden("missing")
            return ""
        options = {
            "fails": _("and is not met if left out"),
            "holds": _("and is met if left out"),
            "error": _("and is an error if left out"),
        }
        options = ({"holds": options["holds"]} if passes else {}) | options
        return self._boxes.pick("missing", _("If it is left out"), options)

    def other_code(self) -> str:
        if not self.comparison:
            raise ValidationError({"test": _("Choose a comparison.")})
        if isinstance(self._other, Operand):
            return self._other.code()
        match self.comparison.takes:
            case Takes.VALUES:
                with blaming("values"):
                    return _list_of(self._other or "", self.wanted(self.comparison))
            case Takes.NAMED_LIST:
                if not self._other:
                    message = _("Choose a list. An administrator sets these up.")
                    raise ValidationError({"list": message})
                return code_of(("lists", self._other))
            case Takes.SPAN | Takes.DAYS as takes:
                with blaming("span"):
                    return _duration_of(self._other or "", in_days=takes == Takes.DAYS)
        return ""

    def figures(self) -> list[str]:
        """The CEL of each side that reads a field, for a message to quote."""
        sides = (it for it in (self.subject, self._other) if isinstance(it, Operand))
        with suppress(ValidationError):
            return [it.code() for it in sides if any(term.field for term in it.terms)]
        return []

    def code(self) -> str:
        subject, other = self.subject.code(), self.other_code()
        assert self.comparison
        test = self.comparison.written(subject, other)
        if self._guard not in GUARDS:
            return test
        field = code_of(self.subject.terms[0].path)
        return GUARDS[self._guard].format(field=field, test=bracketed(test))


def _list_of(typed: str, wanted: Wanted) -> str:
    values = typed_values.read_several(typed, wanted.value or Kind.UNKNOWN)
    if wanted.choices and (unknown := [it for it in values if it not in wanted.choices]):
        words = {"value": unknown[0], "choices": ", ".join(wanted.choices)}
        raise ValidationError(_("It is never “%(value)s”. Its choices are %(choices)s.") % words)
    return f"[{', '.join(map(jsontext.dumps, values))}]"


def _duration_of(typed: str, *, in_days: bool) -> str:
    length = typed_values.length_of_time(typed)
    if in_days and span(length).seconds:
        raise ValidationError(_("A date has no hours, so write whole days."))
    return f'"{span(length).days * 24}h"' if length.endswith("d") else f'"{length}"'


def values_of(test: Test, setting: Setting) -> Values | None:
    """What its boxes hold, or None if they would not make the same comparison again."""
    scope, name = setting.former, test.comparison.name
    values = values_for(test.subject, "a", scope, Wanted("")) | {"test": name}
    values["missing"] = test.if_missing or "error"
    wanted = Comparing(Boxes(values.get), scope, setting, name).wanted(test.comparison)
    takes, other = test.comparison.takes, test.other
    if other and takes == Takes.VALUES:
        constants = [expressions.constant_of(it) for it in other.parts]
        values["values"] = typed_values.spell_several(constants, wanted.value or Kind.UNKNOWN)
    elif other and takes == Takes.NAMED_LIST:
        values["list"] = str(expressions.path_of(other)[1])
    elif other and takes in (Takes.SPAN, Takes.DAYS):
        values["span"] = length_of(span_in(other) or timedelta(), days=takes == Takes.DAYS)
    elif other:
        values |= values_for(other, "b", scope, wanted)
    boxes = Boxes(values.get)
    again = Comparing(boxes, scope, setting, name)
    try:
        subject, made = map(expressions.tree_of, (again.subject.code(), again.other_code()))
    except ValidationError:
        return None
    keeps_guard = (
        not test.if_missing
        or not boxes.fields["missing"].widget.is_hidden
        or scope.words.fields.is_always_given(expressions.path_of(test.field))
    )
    is_alike = "span" in values or is_same(made, other)
    is_whole = is_same(subject, test.subject) and is_alike and keeps_guard
    return values if is_whole and fit_their_boxes(values) else None
