"""CEL expressions, and text with ${...} expressions inside it."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from audit import jsontext

if TYPE_CHECKING:
    from cel import Program

Names = Mapping[str, Any]

LONGEST_EXPRESSION = 2000
STRING = r'"(?:\\.|[^"\\])*"|' + r"'(?:\\.|[^'\\])*'"
PLAIN_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", re.ASCII)
MACRO_VARIABLE = re.compile(r"\.(?:all|exists|exists_one|filter|map)\(\s*(\w+)")
SIZE_CALL = re.compile(rf"{STRING}|(\bsize(?=\s*\())")
INTEGER = re.compile(rf"{STRING}|\[\d+\]|((?<![\w.])\d{{1,15}}(?![\w.]))")
BRACE = re.compile(rf"{STRING}|([{{}}])")


class ExpressionError(Exception):
    """An expression cannot be read or gives no usable answer. The message suits a person."""


def evaluate(expression: str, names: Names) -> Any:
    expression = expression.strip()
    try:
        if PLAIN_PATH.fullmatch(expression):
            # CEL would round an id that is too long for 64 bits.
            return _look_up(expression.split("."), names)
        return jsontext.loads(jsontext.dumps(_execute(expression, names)))
    except KeyError as missing:
        raise ExpressionError(_("it needs %s, which is not there") % missing.args[0]) from None
    except ExpressionError:
        raise
    except Exception:
        raise ExpressionError(_("it cannot be worked out from these values")) from None


def holds(condition: str, names: Names) -> bool:
    if not isinstance(answer := evaluate(condition, names), bool):
        raise ExpressionError(_("it gives neither true nor false"))
    return answer


def render(template: str, names: Names, *, unknown: str | None = None) -> str:
    """Fill in the text. A part that cannot be worked out raises, unless `unknown` stands in."""

    def value_of(expression: str) -> str:
        try:
            return jsontext.as_text(evaluate(expression, names))
        except ExpressionError:
            if unknown is None:
                raise
            return unknown

    parts = _split(template)
    return jsontext.storable("".join(value_of(text) if code else text for text, code in parts))


def fill(template: Any, names: Names) -> Any:
    """Fill in all text inside a value. Text that is one whole ${...} keeps its type."""
    if isinstance(template, dict):
        return {key: fill(item, names) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, names) for item in template]
    if not isinstance(template, str):
        return template
    match _split(template):
        case [(expression, True)]:
            return evaluate(expression, names)
    return render(template, names)


def inside(template: Any) -> Iterator[str]:
    """The expressions in all text inside a value."""
    for leaf in jsontext.leaves(template):
        if isinstance(leaf, str):
            yield from (text for text, code in _split(leaf) if code)


def check(expression: str, known: Collection[str]) -> None:
    """Raise unless the expression is CEL that reads only the known names."""
    types = {"bool", "double", "int", "list", "map", "null_type", "string", "type", "uint"}
    read = set(_compile(expression).variables()) - set(MACRO_VARIABLE.findall(expression))
    if unknown := sorted(read - set(known) - types):
        message = _("it reads %(name)s, but can read only %(known)s")
        raise ExpressionError(message % {"name": unknown[0], "known": ", ".join(known)})


def _look_up(path: list[str], value: Any) -> Any:
    for name in path:
        if not isinstance(value, Mapping):
            raise KeyError(name)
        value = value[name]
    return value


def _execute(expression: str, names: Names) -> Any:
    try:
        return _compile(expression).execute({**names, "money": _money, "length": len})
    except TypeError:
        # CEL will not multiply 600.5 by 2, but JSON has one kind of number, and so do authors.
        decimal = INTEGER.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], expression)
        functions = {"money": _money, "length": lambda value: float(len(value))}
        return _compile(decimal).execute(_decimals(names) | functions)


def _money(amount: float) -> str:
    """1200.5 as 1,200.50. An amount with finer decimals keeps them, so nothing is hidden."""
    return f"{amount:,.2f}" if round(amount, 2) == amount else f"{amount:,}"


def _decimals(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _decimals(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_decimals(item) for item in value]
    return float(value) if type(value) is int and abs(value) < 2**53 else value


@lru_cache(maxsize=4096)
def _compile(expression: str) -> "Program":
    import cel  # slow to import, and many processes never need it

    if len(expression) > LONGEST_EXPRESSION:
        raise ExpressionError(_("it is longer than %d characters") % LONGEST_EXPRESSION)
    try:
        # The library's size() counts bytes, which would make 退款 six long.
        return cel.compile(SIZE_CALL.sub(lambda m: "length" if m[1] else m[0], expression))
    except ValueError:
        raise ExpressionError(_("it is not a valid CEL expression")) from None


@lru_cache(maxsize=4096)
def _split(template: str) -> tuple[tuple[str, bool], ...]:
    """The template's parts in order, each with whether it is an expression."""
    parts = []
    while template:
        before, opening, template = template.partition("${")
        if before:
            parts.append((before, False))
        if opening:
            end = _closing_brace(template)
            parts.append((template[:end], True))
            template = template[end + 1 :]
    return tuple(parts)


def _closing_brace(text: str) -> int:
    depth = 1
    for found in BRACE.finditer(text):
        depth += {"{": 1, "}": -1}.get(found[1], 0)
        if depth == 0:
            return found.start()
    raise ExpressionError(_("a ${ is never closed"))
