"""Values and text as people type them: 129.5, 华东、华南, or [order_id] for ${args.order_id}."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.forms import ValidationError
from django.utils.text import slugify
from django.utils.translation import gettext as _

from countersign import jsontext, typed_numbers
from skills import expressions
from skills.catalog.admin.forms import guess
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import items_of

SWITCHES = {"yes": True, "true": True, "是": True, "no": False, "false": False, "否": False}

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
RESULT = rf"result(?:\.{NAME})+"
BRACKET = re.compile(r"\[([^\[\]{}\\$]+)\]")
IN_BRACES = re.compile(r"\{[^{}]*\}")
MONEY = " as money"


def spell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(spell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return jsontext.as_text(value)


def fits_a_box(value: Any) -> bool:
    """Whether one line of plain text can stand for the value."""
    if isinstance(value, list):
        whole = split(spell(value)) == [spell(item) for item in value]
        return whole and all(isinstance(item, str | jsontext.Number) for item in value)
    return isinstance(value, str | jsontext.Number)


def read(text: str, schema: Schema) -> Any:
    match schema.get("type"):
        case "string":
            return text
        case "number":
            return typed_numbers.number(text)
        case "integer":
            return typed_numbers.whole_number(text)
        case "boolean":
            return switch(text)
        case "array":
            return read_several(text, items_of(schema))
    return guess(text)


def read_several(text: str, schema: Schema) -> list[Any]:
    are_numbers = schema.get("type") in ("number", "integer")
    return [read(it, schema) for it in (typed_numbers.split if are_numbers else split)(text)]


def split(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,，、\r\n]", text) if item.strip()]


def switch(text: str) -> bool:
    if text.lower() not in SWITCHES:
        raise ValidationError(_("Write yes or no."))
    return SWITCHES[text.lower()]


def spell_for_guessing(value: Any) -> str:
    is_bare = isinstance(value, str) and value and guess(value) == value
    return str(value) if is_bare else jsontext.dumps(value)


def name_from(label: str) -> str:
    """Derive a name: “Order number” gives order_number, and 订单号 gives ding_dan_hao."""
    label = re.sub(r"[(（].*?[)）]", "", label)  # such as a unit
    if not label.isascii():
        from pypinyin import lazy_pinyin  # its dictionaries are large, and often not needed

        label = " ".join(lazy_pinyin(label))
    name = slugify(label).replace("-", "_")
    return (f"n{name}" if name[:1].isdigit() else name)[:64]


# The rest converts between stored text and the form's, which has [order_id] for ${args.order_id} or
# for a path's {order_id}. Only a bracket that names something is converted, so [urgent] and real
# expressions stay as they are. A backslash before a bracket keeps it as plain text.


@dataclass(frozen=True)
class Mark:
    """A word in brackets, or its stored form."""

    before: str  # the text since the last mark, without the backslashes at its end
    slashes: int
    text: str

    @property
    def word(self) -> str | None:
        return self.text[1:-1] if self.text.startswith("[") else None


@dataclass(frozen=True)
class Brackets:
    """The brackets of a summary, a message or a prompt."""

    names: Mapping[str, str]  # each word that may stand in brackets, and the name that it means
    with_result: bool = False

    def show(self, stored: str) -> str:
        def convert(mark: Mark) -> str | None:
            doubled = "\\" * mark.slashes * 2
            if self._meaning(mark):
                return f"{doubled}\\{mark.text}"
            word = not mark.word and self._word(mark.text.removeprefix("$")[1:-1])
            return f"{doubled}[{word}]" if word else None

        return self._converted(stored, convert)

    def read(self, typed: str) -> str:
        def convert(mark: Mark) -> str | None:
            slashes, escaped = divmod(mark.slashes, 2)
            meaning = self._meaning(mark)
            return meaning and "\\" * slashes + (mark.text if escaped else meaning)

        return self._converted(typed, convert)

    def strays(self, typed: str) -> list[str]:
        """Brackets that look like a parameter but name none."""
        unread = (it for it in self._marks(typed) if not (it.slashes or self._meaning(it)))
        return [it.text for it in unread if re.fullmatch(r"[^\W\d][\w-]+", it.word or "")]

    def _converted(self, text: str, convert: Callable[[Mark], str | None]) -> str:
        pieces, length = [], 0
        for mark in self._marks(text):
            pieces += [mark.before, convert(mark) or "\\" * mark.slashes + mark.text]
            length += len(mark.before) + mark.slashes + len(mark.text)
        return "".join(pieces) + text[length:]

    def _marks(self, text: str) -> Iterator[Mark]:
        spans, at = [], 0
        for start, end in self._stored_spans(text):
            spans += [*(it.span() for it in BRACKET.finditer(text, at, start)), (start, end)]
            at = end
        spans += [it.span() for it in BRACKET.finditer(text, at)]
        at = 0
        for start, end in spans:
            before = text[at:start].rstrip("\\")
            yield Mark(before, start - at - len(before), text[start:end])
            at = end

    def _stored_spans(self, text: str) -> Iterable[tuple[int, int]]:
        return expressions.spans_in(text)

    def _meaning(self, mark: Mark) -> str | None:
        code = mark.word and self._code(mark.word)
        return f"${{{code}}}" if code else None

    def _code(self, word: str) -> str | None:
        bare = word.removesuffix(MONEY)
        if self.with_result and re.fullmatch(RESULT, bare):
            code = self.names.get(bare, bare)
        elif re.fullmatch(NAME, self.names.get(bare, "")):
            code = f"args.{self.names[bare]}"
        else:
            return None
        return code if bare == word else f"money({code})"

    def _word(self, code: str) -> str | None:
        tree, suffix = expressions.tree_of(code), ""
        if tree and (tree.kind, tree.value, len(tree.parts)) == ("call", "money", 1):
            tree, suffix = tree.parts[0], MONEY
        word = expressions.dotted(tree).removeprefix("args.") + suffix
        return word if self._code(word) == code else None


class PathBrackets(Brackets):
    def _stored_spans(self, text: str) -> Iterable[tuple[int, int]]:
        return (it.span() for it in IN_BRACES.finditer(text))

    def _meaning(self, mark: Mark) -> str | None:
        # After / or = even an unknown word is meant as a parameter, so the parser reports it.
        if (word := mark.word) and (word in self.names or mark.before.endswith(("/", "="))):
            return f"{{{self.names.get(word, word)}}}"
        return None

    def _word(self, code: str) -> str | None:
        return code if code in self.names and BRACKET.fullmatch(f"[{code}]") else None
