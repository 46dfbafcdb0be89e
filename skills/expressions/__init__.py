"""CEL expressions, and text with ${...} expressions inside it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from audit import jsontext
from skills.budgets import Budget, TooCostly

if TYPE_CHECKING:
    from cel import Program

Names = Mapping[str, Any]

LONGEST_EXPRESSION = 2000
LONGEST_TEXT = 4_000_000  # characters that expressions may put into one text
MOST_DIGITS = 400  # on either side of an amount's point
STRING = r'"(?:\\.|[^"\\])*"|' + r"'(?:\\.|[^'\\])*'"
PLAIN_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*|\[\d{1,9}\]|\['[\w.-]+'\])+", re.ASCII)
PATH_STEP = re.compile(r"\[(\d+)\]|((?<=')[\w.-]+(?=')|\w+)")
ARGUMENT = re.compile(rf"(?<![\w.])args(?:\.(\w+)\b(?!\s*\()|\[['\"]([\w.-]+)['\"]\])|{STRING}")
MACRO_VARIABLE = re.compile(r"\.(?:all|exists|exists_one|filter|map)\(\s*(\w+)")
# Up to where a macro's body starts. A comment may stand wherever a space may.
GAP = r"(?:\s|//.*)*+"
LOOP = re.compile(rf"{STRING}|(\b(?:all|exists|exists_?[oO]ne|filter|map){GAP}\({GAP}\w+{GAP},)")
SIZE_CALL = re.compile(rf"{STRING}|(\bsize(?=\s*\())")
INTEGER = re.compile(
    rf"{STRING}|(?<=[\w\])])\[\d+\]|((?<![\w.])(?<!\d[eE][-+])\d{{1,15}}(?![\w.]))"
)
BRACE = re.compile(rf"{STRING}|([{{}}])")
TOKEN = re.compile(rf"{STRING}|//.*|\d[\d.]*[eE][-+]\d+|[\w.]+|\S")
ENDS_AN_OPERAND = {*"+-*/%<>=!&|?:,)]}", "in"}
EXACT_AS_DECIMAL = 2**53
FUNCTIONS = {
    *("money", "length", "contains", "startsWith", "endsWith", "matches"),
    *("string", "int", "uint", "double", "bytes", "type", "dyn", "timestamp", "duration"),
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
}


class ExpressionError(Exception):
    """An expression cannot be read or gives no usable answer. The message suits a person."""


def evaluate(expression: str, names: Names) -> Any:
    expression = expression.strip()
    try:
        if PLAIN_PATH.fullmatch(expression):
            return _look_up(expression, names)
        text = jsontext.dumps(_with_numbers(_execute(expression, names), _whole))
        return jsontext.with_fractions(jsontext.loads(text), float)
    except KeyError as missing:
        raise ExpressionError(_("it needs %s, which is not there") % missing.args[0]) from None
    except TooCostly:
        raise ExpressionError(_("it takes too long to work out")) from None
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

    room = LONGEST_TEXT

    def value_of(expression: str) -> str:
        nonlocal room
        try:
            if room >= 0:
                room -= len(text := jsontext.as_text(evaluate(expression, names)))
            if room < 0:
                raise ExpressionError(_("it gives more than %d characters") % LONGEST_TEXT)
            return text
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


def derived_from(fields: Collection[str], template: str, names: Names) -> set[str]:
    """What the template's expressions make of these fields, such as 1,200.50 from an amount."""
    reading = (it for it in inside(template) if not set(re.findall(r"\w+", it)).isdisjoint(fields))
    return {render(f"${{{expression}}}", names, unknown="") for expression in reading} - {""}


def inside(template: Any) -> Iterator[str]:
    """The expressions in all text inside a value."""
    for leaf in jsontext.leaves(template):
        if isinstance(leaf, str):
            yield from (text for text, code in _split(leaf) if code)


def arguments_in(template: Any) -> list[str]:
    """The names of the arguments that a template reads."""
    found = (it for expression in inside(template) for it in ARGUMENT.finditer(expression))
    return list(dict.fromkeys(it[1] or it[2] for it in found if it[1] or it[2]))


def check(expression: str, known: Collection[str]) -> None:
    """Raise unless the expression is CEL that reads only the known names."""
    if PLAIN_PATH.fullmatch(expression) and re.split(r"\W", expression)[0] in known:
        return  # it is looked up, and never compiled
    types = {"bool", "double", "int", "list", "map", "null_type", "string", "type", "uint"}
    read = set(_compile(expression).variables()) - set(MACRO_VARIABLE.findall(expression))
    if unknown := sorted(read - set(known) - types):
        message = _("it reads %(name)s, but can read only %(known)s")
        raise ExpressionError(message % {"name": unknown[0], "known": ", ".join(known)})
    # The library names its operators too, as _+_ and @in.
    called = {name for name in _compile(expression).functions() if name[0].isalpha()}
    if unknown := sorted(called - FUNCTIONS):
        raise ExpressionError(_("there is no function named %s") % unknown[0])
    if _uses("/", expression) and _uses("%", expression):
        raise ExpressionError(_("/ gives a decimal and % needs whole numbers, so use only one"))


def _look_up(path: str, value: Any) -> Any:
    """The value as it is, which a trip through CEL could not promise."""
    for index, name in PATH_STEP.findall(path):
        if name and not isinstance(value, Mapping):
            raise KeyError(name)
        if index and not (isinstance(value, list) and int(index) < len(value)):
            raise KeyError(f"[{index}]")
        value = value[name or int(index)]
    return value


def _execute(expression: str, names: Names) -> Any:
    """CEL has two kinds of number that do not mix. JSON has one, and so do authors."""
    if not _uses("/", expression):  # or 7 / 2 would be 3, and 7.0 / 2 would be 3.5
        with suppress(TypeError):
            functions = {"money": _money, "length": len}
            return _run(expression, _with_numbers(names, _whole) | functions)
    decimal = INTEGER.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], expression)
    in_decimals = {"money": _money, "length": lambda it: float(len(it)), "divisor": _divisor}
    return _run(_guard_divisors(decimal), _with_numbers(names, _decimal) | in_decimals)


def _run(expression: str, context: dict[str, Any]) -> Any:
    """The library cannot be interrupted, so each turn of a loop first asks whether to go on."""
    budget = Budget(about=context)

    def overdue() -> bool:
        try:
            budget.check()
        except TooCostly:
            return True
        return False

    program = _compile(expression, metered=True)
    if "overdue" not in program.source:
        return program.execute(context)
    try:
        return program.execute(context | {"overdue": overdue})
    finally:
        budget.check()  # whatever came of loops that were cut short counts for nothing


def _uses(operator: str, expression: str) -> bool:
    return operator in TOKEN.findall(expression)


def _guard_divisors(expression: str) -> str:
    """Decimals divide by zero without complaint, and 0 / 0 would slip past every comparison."""
    for start in reversed([it.end() for it in TOKEN.finditer(expression) if it[0] == "/"]):
        end = _end_of_operand(expression, start)
        expression = f"{expression[:start]}divisor({expression[start:end]}){expression[end:]}"
    return expression


def _end_of_operand(expression: str, start: int) -> int:
    depth, end = 0, start
    for token in TOKEN.finditer(expression, start):
        is_sign = end == start and token[0] == "-"
        if depth == 0 and token[0] in ENDS_AN_OPERAND and not is_sign:
            break
        if not token[0].startswith("//"):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            end = token.end()
    return end


def _divisor(number: float) -> float:
    if number == 0:
        raise ZeroDivisionError
    return number


def _money(amount: object) -> str:
    """1200.5 as 1,200.50. An amount with finer decimals keeps them, so nothing is hidden."""
    # The digits past the fifteenth are noise: 0.1 + 0.2 is 0.30000000000000004.
    exact = Decimal(f"{amount:.15g}" if isinstance(amount, float) else str(amount))
    if abs(exact.adjusted()) > MOST_DIGITS:  # the text 1e999999999 would fill a gigabyte
        raise OverflowError
    return f"{exact:,.2f}" if Decimal(f"{exact:.2f}") == exact else f"{exact:,f}"


def _with_numbers(value: Any, convert: Callable[[float], object]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_numbers(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item, convert) for item in value]
    value = float(value) if isinstance(value, Decimal) else value
    return convert(value) if type(value) in (int, float) else value


def _whole(number: float) -> object:
    if isinstance(number, float):
        return int(number) if number.is_integer() and abs(number) < EXACT_AS_DECIMAL else number
    # CEL would round an id that is too long for 64 bits, and take it for its neighbours.
    return number if -(2**63) <= number < 2**64 else str(number)


def _decimal(number: float) -> object:
    return float(number) if abs(number) < EXACT_AS_DECIMAL else _whole(number)


@lru_cache(maxsize=4096)
def _compile(expression: str, *, metered: bool = False) -> "Program":
    import cel  # slow to import, and many processes never need it

    if len(expression) > LONGEST_EXPRESSION:
        raise _too_long()
    if metered:
        expression = LOOP.sub(lambda m: f"{m[1]} overdue() ? 1 / 0 :" if m[1] else m[0], expression)
    try:
        # The library's size() counts bytes, which would make 退款 six long.
        return cel.compile(SIZE_CALL.sub(lambda m: "length" if m[1] else m[0], expression))
    except ValueError:
        raise ExpressionError(_("it is not a valid CEL expression")) from None


@lru_cache(maxsize=4096)
def _split(template: str) -> tuple[tuple[str, bool], ...]:
    """The template's parts in order, each with whether it is an expression."""
    parts, at = [], 0
    while (opening := template.find("${", at)) >= 0:
        end = _closing_brace(template, opening + 2)
        parts += [(template[at:opening], False), (template[opening + 2 : end], True)]
        at = end + 1
    return tuple(part for part in (*parts, (template[at:], False)) if any(part))


def _closing_brace(text: str, start: int) -> int:
    depth, end = 1, start + LONGEST_EXPRESSION + 1
    for found in BRACE.finditer(text, start, end):
        depth += {"{": 1, "}": -1}.get(found[1], 0)
        if depth == 0:
            return found.start()
    if text.find("}", end) >= 0:
        raise _too_long()
    raise ExpressionError(_("a ${ is never closed"))


def _too_long() -> ExpressionError:
    return ExpressionError(_("it is longer than %d characters") % LONGEST_EXPRESSION)
