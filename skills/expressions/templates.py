"""Text with ${...} expressions inside it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from skills.expressions.allowance import together
from skills.expressions.evaluator import LONGEST_TEXT, Names, evaluate_part, too_much_text
from skills.expressions.syntax import (
    LONGEST_EXPRESSION,
    ExpressionError,
    path_of,
    readable_length,
    references_in,
    too_long,
    tree_of,
)


def render(template: str, names: Names, *, unknown: str | None = None) -> str:
    """Fill in the text. A part that cannot be evaluated raises, or is replaced by `unknown`."""

    room = LONGEST_TEXT

    def value_of(expression: str) -> str:
        nonlocal room
        try:
            if room >= 0:
                room -= len(text := jsontext.as_text(evaluate_part(expression, names)))
            if room < 0:
                raise too_much_text()
            return text
        except ExpressionError:
            if unknown is None:
                raise
            return unknown

    with together(names):
        parts = [value_of(text) if code else text for text, code in _split(template)]
    return jsontext.storable("".join(parts))


def fill(template: Any, names: Names) -> Any:
    """Fill in all text inside a value. Text that is one whole ${...} keeps its type."""
    with together(names):
        return _filled(template, names)


def _filled(template: Any, names: Names) -> Any:
    if isinstance(template, dict):
        return {key: _filled(item, names) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, names) for item in template]
    if not isinstance(template, str):
        return template
    expression = lone_expression(template)
    return render(template, names) if expression is None else evaluate_part(expression, names)


def inside(template: Any) -> Iterator[str]:
    """The expressions in all text inside a value."""
    for leaf in jsontext.leaves(template):
        if isinstance(leaf, str):
            yield from (text for text, code in _split(leaf) if code)


def arguments_in(template: Any) -> list[str]:
    """The names of the arguments that a template reads."""
    reads = (it for code in inside(template) for it in references_in(tree_of(code)))
    return list(dict.fromkeys(str(it.path[0]) for it in reads if it.root == "args" and it.path))


def lone_expression(template: Any) -> str | None:
    """The expression, if the value is text that is one whole ${...}."""
    with suppress(ExpressionError):
        match _split(template) if isinstance(template, str) else ():
            case [(expression, True)]:
                return expression
    return None


def lone_argument(template: Any) -> str | None:
    """The argument's name, if the value is just ${args.NAME}."""
    match path_of(tree_of(lone_expression(template) or "")):
        case ("args", str(name)):
            return name
    return None


def rewritten(template: str, rewrite: Callable[[str], str]) -> str:
    """The text with each ${...}, braces included, replaced by what `rewrite` makes of it."""
    pieces, at = [], 0
    for start, end in spans_in(template):
        pieces += [template[at:start], rewrite(template[start:end])]
        at = end
    return "".join(pieces) + template[at:]


def spans_in(template: str) -> Iterator[tuple[int, int]]:
    """Where each ${...} starts and ends, as far as the first that is never closed."""
    with suppress(ExpressionError):
        yield from _spans(template)


@lru_cache(maxsize=4096)
def _split(template: str) -> tuple[tuple[str, bool], ...]:
    """The template's parts in order, each with whether it is an expression."""
    parts, at = [], 0
    for start, end in _spans(template):
        parts += [(template[at:start], False), (template[start + 2 : end - 1], True)]
        at = end
    return tuple(part for part in (*parts, (template[at:], False)) if any(part))


def _spans(template: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := template.find("${", end)) >= 0:
        end = _closing_brace(template, start + 2) + 1
        yield start, end


def _closing_brace(text: str, start: int) -> int:
    """Where an expression ends: at the first }, unless that is in a string or closes a map."""
    if (first := text.find("}", start)) < 0:
        raise ExpressionError(_("a ${ is never closed"))
    if first - start > LONGEST_EXPRESSION:
        raise too_long()
    if "{" not in text[start:first] and tree_of(text[start:first]):
        return first
    end = start + readable_length(text[start : start + LONGEST_EXPRESSION + 1])
    return end if text.startswith("}", end) else first
