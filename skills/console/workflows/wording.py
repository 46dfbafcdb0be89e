"""A step's expressions as a form shows them: [look.count] in text, and a condition in parts."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit import jsontext
from skills.console.authoring.editor.brackets import Brackets

PATH = r"(?:args|steps|errors)(?:\.\w+)+"
COMPARISON = re.compile(
    rf"({PATH}) *(==|!=|>=|<=|>|<) *('[^'\\]*'|\"[^\"\\]*\"|-?[\d.]+|true|false)"
)
PRESENCE = re.compile(r"(!?)has\((steps\.\w+)\)")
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
        if PRESENCE.fullmatch(self.subject):
            return self.subject
        return f"{self.subject} {self.test} {jsontext.dumps(self.value)}"


def comparison_in(condition: str) -> Comparison | None:
    if PRESENCE.fullmatch(condition):
        return Comparison(condition)
    if re.fullmatch(PATH, condition):
        return Comparison(condition, "==", True)
    if not (found := COMPARISON.fullmatch(condition)):
        return None
    subject, test, literal = found.groups()
    try:
        return Comparison(
            subject, test, literal[1:-1] if literal[0] in "'\"" else jsontext.loads(literal)
        )
    except ValueError:
        return None


def word_for(path: str) -> str:
    if found := PRESENCE.fullmatch(path):
        return (_("%s did not run") if found[1] else _("%s ran")) % word_for(found[2])
    if path.startswith("errors."):
        return _("the error of %s") % path.removeprefix("errors.")
    return path.partition(".")[2]


def condition_in_words(condition: str) -> str:
    if not (parts := comparison_in(condition)):
        return condition
    if PRESENCE.fullmatch(parts.subject):
        return word_for(parts.subject)
    value = (
        {True: _("yes"), False: _("no")}[parts.value]
        if isinstance(parts.value, bool)
        else parts.value
    )
    return f"{word_for(parts.subject)} {TESTS[parts.test]} {_('empty') if value == '' else value}"


def text_in_words(template: str) -> str:
    return re.sub(rf"\$\{{({PATH})\}}", lambda found: f"[{word_for(found[1])}]", template)


@dataclass(frozen=True)
class StepBrackets(Brackets):
    """Its names lead from each word to the whole path."""

    def _code(self, word: str) -> str | None:
        return self.names.get(word)

    def _word(self, code: str) -> str | None:
        return word if self.names.get(word := code.partition(".")[2]) == code else None
