"""A condition on a reply, as boxes: whether a call worked, a job is done, or a check found it."""

import re
from collections.abc import Mapping

from django.forms import BoundField, ValidationError
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from countersign import jsontext
from skills import expressions
from skills.catalog.admin.forms import TextBox, guess
from skills.catalog.definitions.contracts import Schema
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.brackets import Wording
from skills.console.authoring.editor.notation import NAME
from skills.console.authoring.editor.parts import Line, Part, Pick
from skills.expressions import Node

FIELD = rf"{NAME}(?:\.{NAME})*"
TESTS = {
    "equals": _("A field of the reply has a certain value"),
    "filled": _("A list in the reply is not empty"),
    "cel": _("A condition holds (CEL)"),
}
Known = Mapping[str, tuple[str, Schema]]  # a field's name and schema, by whatever it may be called


def known_fields(fields: Mapping[str, Schema]) -> Known:
    titled = {it["title"]: (name, it) for name, it in fields.items() if "title" in it}
    return titled | {name: (name, it) for name, it in fields.items()}


class ReplyTest:
    """Adds the boxes NAME, NAME_field, NAME_value and NAME_when to a part."""

    def __init__(
        self,
        part: Part,
        name: str,
        stored: str,
        *,
        label: StrOrPromise,
        none: StrOrPromise,
        reads: StrOrPromise,
        known: Known,
        wording: Wording,
    ) -> None:
        self._part, self.name, self._known = part, name, known
        self._boxes = [name, f"{name}_field", f"{name}_value", f"{name}_when"]
        fields = (
            Pick(label, {"": none, **TESTS}),
            Line(_("Field"), spellcheck="false", autocapitalize="off"),
            Line(_("Equals")),
            TextBox(
                label=_("Condition in CEL"),
                rows=1,
                code=True,
                example="result.count > 0",
                help_text=reads,
            ),
        )
        part.fields |= zip(self._boxes, fields, strict=True)
        part.initial |= zip(self._boxes, (*_boxes_for(stored), stored), strict=True)
        part.use_brackets(f"{name}_value", wording)

    @property
    def boxes(self) -> list[BoundField]:
        return [self._part[it] for it in self._boxes]

    @property
    def choice(self) -> str:
        return self._part.text(self.name)

    @property
    def place(self) -> BoundField:
        """The box beside which a mistake in the condition is shown."""
        return self.boxes[{"": 0, "cel": 3}.get(self.choice, 1)]

    def code(self, stored: str | None) -> str | None:
        """If nothing was retyped, `stored`, which has followed any rename."""
        if not self._part.changed(*self._boxes):
            return stored
        with self._part.reporting_at(self.place.name):
            return self._built() if self.choice else None
        return stored

    def _built(self) -> str:
        typed, text, code = (self._part.stored_text(it) for it in self._boxes[1:])
        if self.choice == "cel":
            return code
        typed = typed.removeprefix("result.")
        field, schema = self._known.get(typed, (typed, {}))
        is_named = typed in self._known or re.fullmatch(FIELD, field)
        path = [field] if typed in self._known else field.split(".")
        subject = "result" + "".join(map(expressions.selector, path))
        if self.choice == "filled":
            if not is_named:
                raise ValidationError(_("Name a field of the reply, such as items."))
            return f"size({subject}) > 0"
        if not (is_named and text):
            raise ValidationError(_("Name a field and its value, such as state and paid."))
        return f"{subject} == {_operand(text, schema)}"


def _operand(text: str, schema: Schema) -> str:
    if "${" in text and not text.startswith('"'):
        if not expressions.path_of(expressions.tree_of(expressions.lone_expression(text) or "")):
            raise ValidationError(_("Compare it with one value, or with one parameter."))
        return str(expressions.lone_expression(text))
    value = guess(text) if text.startswith('"') else notation.read(text, schema)
    is_plain = isinstance(value, str) and re.fullmatch(r"[\w .-]*", value)
    return f"'{value}'" if is_plain else jsontext.dumps(value)


def _boxes_for(condition: str) -> tuple[str, str, str]:
    """The test, the field and the value."""
    match expressions.tree_of(condition):
        case Node(">", _, (Node("call", "size", (items,)), Node("number", 0))) if _field(items):
            return "filled", _field(items), ""
        case Node("==", _, (subject, other)) if _field(subject):
            if (value := expressions.constant_of(other)) is not None and "${" not in str(value):
                return "equals", _field(subject), notation.spell_for_guessing(value)
            if (path := expressions.dotted(other)).startswith(("args.", "call.")):
                return "equals", _field(subject), f"${{{path}}}"
    return "cel" if condition else "", "", ""


def _field(tree: Node) -> str:
    root, _dot, field = expressions.dotted(tree).partition(".")
    return field if root == "result" else ""
