"""A step's expressions as a form shows them: [look.count] in text, and a condition in parts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from countersign import jsontext
from skills import expressions
from skills.console.authoring.editor.brackets import Brackets
from skills.expressions import Node

ROOTS = ("args.", "steps.", "errors.")
TESTS = {
    "==": gettext_lazy("is"),
    "!=": gettext_lazy("is not"),
    ">": gettext_lazy("is more than"),
    ">=": gettext_lazy("is at least"),
    "<": gettext_lazy("is less than"),
    "<=": gettext_lazy("is at most"),
}


class Comparison(NamedTuple):
    subject: str  # a path, or a test of whether a step ran, which needs no more
    test: str = "=="
    value: Any = ""

    def as_cel(self) -> str:
        if _presence(self.subject):
            return self.subject
        return f"{self.subject} {self.test} {jsontext.dumps(self.value)}"


def comparison_in(condition: str) -> Comparison | None:
    if presence := _presence(condition):
        ran, step = presence
        return Comparison(f"has({step})" if ran else f"!has({step})")
    tree = expressions.tree_of(condition)
    if subject := _path(tree):
        return Comparison(subject, "==", True)
    if not tree or tree.kind not in TESTS:
        return None
    subject, value = _path(tree.parts[0]), expressions.constant_of(tree.parts[1])
    return Comparison(subject, tree.kind, value) if subject and value is not None else None


def _path(tree: Node | None) -> str:
    return path if (path := expressions.dotted(tree)).startswith(ROOTS) else ""


def _presence(condition: str) -> tuple[bool, str] | None:
    """For has(steps.ID) or its opposite: whether it says that the step ran, and steps.ID."""
    match tree := expressions.tree_of(condition):
        case Node("has", _, (field,)) | Node("!", _, (Node("has", _, (field,)),)):
            if field.parts == (Node("name", "steps"),) and (step := _path(field)):
                return tree.kind == "has", step
    return None


def word_for(path: str) -> str:
    if presence := _presence(path):
        ran, step = presence
        return (_("%s ran") if ran else _("%s did not run")) % word_for(step)
    if path.startswith("errors."):
        return _("the error of %s") % path.removeprefix("errors.")
    return path.partition(".")[2]


def condition_in_words(condition: str) -> str:
    if not (parts := comparison_in(condition)):
        return condition
    if _presence(parts.subject):
        return word_for(parts.subject)
    value = (
        {True: _("yes"), False: _("no")}[parts.value]
        if isinstance(parts.value, bool)
        else parts.value
    )
    said = _("empty") if value == "" else value
    return f"{word_for(parts.subject)} {TESTS[parts.test]} {said}"


def text_in_words(template: str) -> str:
    def worded(mention: str) -> str:
        path = _path(expressions.tree_of(mention[2:-1]))
        return f"[{word_for(path)}]" if path else mention

    return expressions.rewritten(template, worded)


@dataclass(frozen=True)
class StepBrackets(Brackets):
    """Brackets whose `names` map each word to a whole path, such as steps.look.count."""

    def _value(self, word: str) -> str | None:
        return self.labels.codes.get(word) or self.names.get(word) or self.labels.loosely(word)

    def _spelt(self, code: str) -> str:
        return self.labels.words.get(code) or code.partition(".")[2]
