"""The boxes in which a field, a value or a short calculation is picked, and the CEL they make."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from django import forms
from django.forms import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from countersign import jsontext
from skills import expressions
from skills.catalog.admin.forms import TextBox
from skills.catalog.conditions.fields import Field, Kind
from skills.catalog.conditions.sentences import SIGNS
from skills.console.authoring.editor import typed_values
from skills.console.authoring.editor.names import code_of
from skills.console.authoring.editor.parts import Line
from skills.console.authoring.editor.scope import Keys, Scope
from skills.console.selects import LongSelect
from skills.expressions import Node

VALUE, CEL, AND = "value", "cel", ","
MOST_TERMS = 10

Values = dict[str, str]  # what is in each box, by its name


class Boxes:
    """Boxes in a line, each of which is offered according to what those before it hold."""

    def __init__(self, typed: Callable[[str], str | None]) -> None:
        self._typed = typed
        self.fields: dict[str, forms.Field] = {}

    def typed(self, name: str) -> str:
        return self._typed(name) or ""

    def line(self, name: str, label: str, example: str = "") -> str:
        self.fields[name] = Line(label, placeholder=example or label, **{"aria-label": label})
        return self.typed(name)

    def code(self, name: str, label: str, example: str) -> str:
        self.fields[name] = TextBox(label=label, rows=1, code=True, example=example)
        self.fields[name].widget.attrs["aria-label"] = label
        return self.typed(name)

    def pick(self, name: str, label: str, options: Mapping[str, Any], style: str = "") -> str:
        """What is chosen, which like a browser's is the first option unless another is."""
        attrs = {"aria-label": label, "title": label, "class": style}
        widget = LongSelect(attrs, choices=list(options.items()))
        self.fields[name] = forms.CharField(label=label, required=False, widget=widget)
        keys = [
            key
            for group, inner in options.items()
            for key in (inner if isinstance(inner, dict) else [group])
        ]
        return self.typed(name) if self.typed(name) in keys else keys[0]

    def hidden(self, name: str) -> None:
        self.fields[name] = forms.CharField(required=False, widget=forms.HiddenInput)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Say which box a mistake belongs to."""
    try:
        yield
    except ValidationError as error:
        raise ValidationError({name: error.messages}) from None


def checked(code: str, known: Collection[str] | None = None) -> str:
    try:
        if known is None:
            expressions.parse(code)
        else:
            expressions.check(code, known)
    except expressions.ExpressionError as error:
        raise ValidationError(_("The expression cannot be used: %s.") % error) from None
    return code


@dataclass(frozen=True)
class Wanted:
    """What an operand may be."""

    label: str
    kinds: Collection[Kind] = tuple(Kind)  # of its fields
    value: Kind | None = None  # how a typed value is read, if one may be typed
    choices: Collection[str] = ()  # for such a value
    none: str = ""  # the label of leaving it out, if it may be
    cel: bool = False
    several: bool = False  # fields that make a list, where otherwise they are calculated with


class Term:
    """One field, perhaps with its size or its sum, or one value."""

    def __init__(self, boxes: Boxes, name: str, scope: Scope, wanted: Wanted) -> None:
        self.name, self._wanted, self._scope = name, wanted, scope
        self.path: Keys = ()
        self.field: Field | None = None
        self.measure = self._text = ""
        self._summed: Keys | None = ()  # None if it must still be chosen
        offers = {key: it for key, it in scope.offers.items() if self._suits(it.path, it.field)}
        options: dict[str, Any] = {"": wanted.none or _("Choose a field")}
        if wanted.value:
            options = ({"": wanted.none} if wanted.none else {}) | {VALUE: _("a value")}
        for key, it in offers.items():
            options.setdefault(f" {it.group}", {})[key] = it.field.label
        options |= {CEL: _("an expression (CEL)")} if wanted.cel else {}
        if (held := boxes.typed(name)) not in (*offers, "", VALUE, CEL):
            unfit = scope.offers.get(held)  # it is shown, or the choice would change unasked
            options[held] = unfit.field.label if unfit else _("(no longer there)")
        self.choice = boxes.pick(name, wanted.label, options)
        if offer := offers.get(self.choice):
            self.path, self.field = offer.path, offer.field
            self._add_field_boxes(boxes, offer.field)
        elif self.choice == CEL:
            self._text = boxes.code(f"{name}_code", _("Expression"), "args.amount * 2")
        elif self.choice == VALUE and wanted.choices:
            choices = {"": _("Choose one")} | {it: it for it in wanted.choices}
            self._text = boxes.pick(f"{name}_value", _("Value"), choices)
        elif self.choice == VALUE:
            examples = {Kind.DATE: "2027-03-31", Kind.TIME: "2027-03-31 18:00"}
            example = examples.get(wanted.value or Kind.TEXT, "")
            self._text = boxes.line(f"{name}_value", _("Value"), example)

    def _suits(self, path: Keys, field: Field) -> bool:
        kinds = self._wanted.kinds
        if field.is_open or (field.kind == Kind.LIST and Kind.NUMBER in kinds):
            return True
        is_whole_reply = field.kind == Kind.OBJECT and len(path) <= (2 if path[0] == "facts" else 1)
        return field.kind in kinds and not is_whole_reply

    def _add_field_boxes(self, boxes: Boxes, field: Field) -> None:
        if field.is_open:
            keys = _keys_in(boxes.line(f"{self.name}_inside", _("Name of its field")))
            self.path, self.field = (*self.path, *keys), (field := field.at(*keys))
        kinds = self._wanted.kinds
        if field.kind not in (Kind.LIST, Kind.UNKNOWN) or Kind.NUMBER not in kinds:
            return
        item = field.item
        numbers = {
            _spelt(self._scope.renames.former(it.path)[len(item.path) :]): it
            for it in item.within()
            if it.kind in (Kind.NUMBER, Kind.UNKNOWN)
        }
        options = {"": _("as it is")} if field.kind == Kind.UNKNOWN or Kind.LIST in kinds else {}
        options["size"] = _("its size")
        options |= (
            {"sum": _("its sum")} if numbers or item.is_open or item.kind == Kind.NUMBER else {}
        )
        self.measure = boxes.pick(f"{self.name}_measure", _("Size or sum"), options)
        name, label = f"{self.name}_summed", _("Field to add up")
        if self.measure == "sum" and item.is_open:
            self._summed = _keys_in(boxes.line(name, label))
        elif self.measure == "sum" and numbers:
            labels = {key: it.own_label for key, it in numbers.items()}
            summed = numbers.get(boxes.pick(name, label, {"": label} | labels))
            self._summed = _keys_in(_spelt(summed.path[len(item.path) :])) if summed else None

    @property
    def kind(self) -> Kind:
        if self.measure:
            return Kind.NUMBER
        if self.choice == VALUE and self._wanted.value:
            return self._wanted.value
        return self.field.kind if self.field else Kind.UNKNOWN

    def code(self, *, as_number: bool = False) -> str:
        if self.choice == VALUE:
            with blaming(f"{self.name}_value"):
                kind = Kind.NUMBER if as_number else self.kind
                return jsontext.dumps(typed_values.read(self._text, kind))
        if self.choice == CEL:
            with blaming(f"{self.name}_code"):
                return self._scope.renames.as_typed.in_code(checked(self._text))
        if not self.field:
            message = _("This is gone, or does not suit. Choose another.")
            raise ValidationError({self.name: message if self.choice else _("Choose a field.")})
        if self.kind == Kind.OBJECT and self.kind not in self._wanted.kinds:
            raise ValidationError({f"{self.name}_inside": _("Name one of its fields.")})
        if self._summed is None:
            raise ValidationError({f"{self.name}_summed": _("Choose a field.")})
        code = code_of(self.path)
        code += f".map(it, {code_of(('it', *self._summed))})" if self._summed else ""
        return f"{self.measure}({code})" if self.measure else code


class Operand:
    def __init__(self, boxes: Boxes, name: str, scope: Scope, wanted: Wanted) -> None:
        self._wanted = wanted
        self.terms, self._signs = [Term(boxes, f"{name}0", scope, wanted)], [""]
        if wanted.several:
            label, signs = _("And by"), {"": "+", AND: pgettext("fields", "and")}
            further = replace(wanted, none="", cel=False)
        else:
            label, signs = _("Calculate"), {"": "±", **SIGNS}
            further = Wanted(_("Calculate with"), [Kind.NUMBER], Kind.NUMBER)
        while (at := len(self.terms)) < MOST_TERMS and self._may_go_on():
            if not (sign := boxes.pick(f"{name}{at}_sign", label, signs, "sign")):
                break
            self._signs.append(sign)
            self.terms.append(Term(boxes, f"{name}{at}", scope, further))

    def _may_go_on(self) -> bool:
        first = self.terms[0]
        if self._wanted.several:
            return bool(first.field)
        is_number = first.kind == Kind.NUMBER or (first.kind == Kind.UNKNOWN and bool(first.field))
        return is_number and Kind.NUMBER in self._wanted.kinds

    @property
    def is_empty(self) -> bool:
        return not self.terms[0].choice

    @property
    def kind(self) -> Kind:
        return self.terms[0].kind if len(self.terms) == 1 else Kind.NUMBER

    @property
    def field(self) -> Field | None:
        """The field, if it is just one, as it is."""
        return self.terms[0].field if len(self.terms) == 1 and not self.terms[0].measure else None

    def code(self) -> str:
        """Raises ValidationError, with the box to blame."""
        if len(self.terms) == 1:
            return "" if self.is_empty and self._wanted.none else self.terms[0].code()
        if self._wanted.several:
            return f"[{', '.join(it.code() for it in self.terms)}]"
        pairs = zip(self._signs, self.terms, strict=True)
        return " ".join(f"{sign} {it.code(as_number=True)}" for sign, it in pairs).lstrip()


def values_for(tree: Node, name: str, scope: Scope, wanted: Wanted) -> Values:
    """What to put in an operand's boxes for this expression. It may be more than they can hold, so
    compare what they then make with `is_same`."""
    is_list = wanted.several and tree.kind == "[]"
    terms = [(AND, it) for it in tree.parts] if is_list else list(_terms_of(tree))
    values: Values = {}
    for at, (sign, term) in enumerate(terms):
        values |= {f"{name}{at}_sign": sign} if at else {}
        shown = _values_of_a_term(term, scope, wanted.value or Kind.NUMBER)
        values |= {f"{name}{at}{box}": text for box, text in shown.items()}
    return values


def values_or_cel(code: str, name: str, scope: Scope, wanted: Wanted) -> Values:
    if tree := expressions.tree_of(code):
        values = values_for(tree, name, scope, wanted)
        try:
            made = Operand(Boxes(values.get), name, scope, wanted).code()
        except ValidationError:
            made = ""
        if is_same(expressions.tree_of(made), tree) and fit_their_boxes(values):
            return values
    return {f"{name}0": CEL, f"{name}0_code": code} if code else {}


def fit_their_boxes(values: Values) -> bool:
    """Whether a browser would send them back as they are."""
    return all(it == it.strip() and not re.search(r"[\r\n\0]", it) for it in values.values())


def is_same(one: Node | None, other: Node | None) -> bool:
    """Whether they are equal but for the name of a sum's variable."""
    if not one or not other or one.kind != other.kind or len(one.parts) != len(other.parts):
        return one == other
    if one.kind == "map" and len(one.parts) == 2:
        first, second = (expressions.path_of(it.parts[1]) for it in (one, other))
        is_own = (first[:1], second[:1]) == ((one.value,), (other.value,))
        return is_own and first[1:] == second[1:] and one.parts[0] == other.parts[0]
    return one.value == other.value and all(map(is_same, one.parts, other.parts))


def _terms_of(tree: Node, sign: str = "") -> Iterator[tuple[str, Node]]:
    if tree.kind in SIGNS:
        yield from _terms_of(tree.parts[0], sign)
        yield from _terms_of(tree.parts[1], tree.kind)
    else:
        yield sign, tree


def _values_of_a_term(tree: Node, scope: Scope, kind: Kind) -> Values:
    if (constant := expressions.constant_of(tree)) is not None:
        return {"": VALUE, "_value": typed_values.spell(constant, kind)}
    values: Values = {}
    match tree:
        case Node("call", "sum", (Node("map", _, (items, each)),)):
            values, tree = (
                {"_measure": "sum", "_summed": _spelt(expressions.path_of(each)[1:])},
                items,
            )
        case Node("call", "sum" | "size" as measure, (items,)):
            values, tree = {"_measure": measure}, items
    path = expressions.path_of(tree)
    for length in range(len(path), 0, -1):
        if (choice := code_of(path[:length])) in scope.offers:
            return values | {"": choice, "_inside": _spelt(path[length:])}
    return {}


def _keys_in(text: str) -> Keys:
    """The keys of customer.phones[0]."""
    found = re.findall(r"\[([0-9]{1,6})\]|([^.。．\[\]]+)", text)
    return tuple(
        int(index) if index else key.strip() for index, key in found if index or key.strip()
    )


def _spelt(keys: Collection[str | int | None]) -> str:
    return "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in keys).removeprefix(".")
