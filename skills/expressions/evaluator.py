"""Evaluating an expression: CEL's operators and macros, within limits of time and memory."""

import inspect
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from countersign import jsontext
from countersign.cpu_limits import TooCostly
from countersign.messages import gettext as _
from skills.expressions import numbers
from skills.expressions.allowance import TooLarge, allowance_for
from skills.expressions.functions import FUNCTIONS, TYPES, Type, check_order, matcher
from skills.expressions.lists import Entry, ListValues
from skills.expressions.syntax import LITERALS, ExpressionError, Node, parse, path_of, references_in
from skills.expressions.times import Duration, Timestamp

Names = Mapping[str, Any]

LONGEST_TEXT = 4_000_000  # characters, or the items of a list
ITEM, PAIR, LIST, MAP, OBJECT = 8, 40, 64, 184, 128  # the bytes that each takes, roughly
LONGEST_NAME = 100  # characters of a missing key that a message repeats
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": numbers.quotient,
    "%": numbers.remainder,
}
SCALARS = {str, bool, *numbers.TYPES}
# The errors that CEL's && and || can absorb. Passing a limit is not among them.
FAILURES = (ExpressionError, TypeError, ValueError, ArithmeticError)
UNEXPLAINED = (TooCostly, TooLarge, TypeError, ValueError, ArithmeticError, RecursionError)


def evaluate(expression: str, names: Names) -> Any:
    """The expression's value as JSON data, in which a number is an int or a Decimal."""
    if (fields := _fields_in(expression)) and (found := _looked_up(fields, names)) is not None:
        return found
    return _evaluated(expression, names, _Evaluation(names))


@lru_cache(maxsize=4096)
def _fields_in(expression: str) -> tuple[str | int, ...]:
    """The name and keys, if the expression is a plain path, as most are."""
    return path_of(parse(expression))


def _looked_up(fields: tuple[str | int, ...], holder: Any) -> Any:
    """None if the path takes more than looking text up in plain objects, or leads nowhere."""
    for field in fields:
        if type(holder) is not dict or type(field) is not str:
            return None
        holder = _plain(holder.get(field))
    return holder


def _evaluated(expression: str, names: Names, evaluation: "_Evaluation") -> Any:
    tree = parse(expression)
    try:  # as `_explained` does, which costs as much as a short expression
        value = evaluation.value(tree, names)
        return value if type(value) is bool or _fields_in(expression) else evaluation.as_json(value)
    except UNEXPLAINED as error:
        raise _explanation(error) from None


def evaluate_part(expression: str, names: Names) -> Any:
    """Evaluate a template's expression, charging even for a copied value, as it may be repeated."""
    value = evaluate(expression, names)
    if _fields_in(expression):
        try:
            allowance_for(names).give(value)
        except UNEXPLAINED as error:
            raise _explanation(error) from None
    return value


def holds(condition: str, names: Names) -> bool:
    return _as_answer(evaluate(condition, names))


def _as_answer(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ExpressionError(_("it gives neither true nor false"))
    return value


def surely_holds(condition: str, names: Names) -> bool:
    """Like `holds`, but raises if the answer depends on a type mismatch, as in "0" == 0."""
    answer = _as_answer(_evaluated(condition, names, evaluation := _Evaluation(names)))
    if not evaluation.may_have_mixed_types:
        return answer
    try:
        with _explained():
            if _Evaluation(names, converts=True).value(parse(condition), names) == answer:
                return answer
    except ExpressionError:
        if answer:  # an id is other than '' or 0, whether it is text or a number
            return answer
    raise ExpressionError(_("it compares values of different types, such as text and a number"))


def check(expression: str, known: Collection[str]) -> None:
    """Raise unless the expression is CEL that reads only the known names."""
    tree = parse(expression)
    if unknown := sorted({it.root for it in references_in(tree)} - {*known, *TYPES}):
        message = _("it reads %(name)s, but can read only %(known)s")
        raise ExpressionError(message % {"name": unknown[0], "known": ", ".join(known)})
    for call in (it for it in tree.walk() if it.kind == "call"):
        try:
            inspect.signature(_function(call.value)).bind(*call.parts)
        except TypeError:
            message = _("%s is given the wrong number of arguments")
            raise ExpressionError(message % call.value) from None
        if call.value == "matches" and call.parts[1].kind == "string":
            with _explained():
                matcher(call.parts[1].value)


def too_much_text() -> ExpressionError:
    return ExpressionError(_("it gives more than %d characters") % LONGEST_TEXT)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UNEXPLAINED as error:
        raise _explanation(error) from None


def _explanation(error: Exception) -> ExpressionError:
    if isinstance(error, TooCostly):
        return ExpressionError(_("it takes too long to work out"))
    if isinstance(error, TooLarge):
        return ExpressionError(*error.args)
    if isinstance(error, ZeroDivisionError):
        return ExpressionError(_("it divides by zero"))
    return ExpressionError(_("it cannot be worked out from these values"))


class _Evaluation:
    def __init__(self, names: Names, *, converts: bool = False) -> None:
        self._converts = converts  # whether text, numbers and booleans compare by what they spell
        self.may_have_mixed_types = False  # if not, converting would have made no difference
        self._allowance = allowance_for(names)
        self._cpu_limit, self._spend = self._allowance.time, self._allowance.make

    def value(self, node: Node, names: Names) -> Any:
        return _plain(RULES[node.kind](self, node, names))

    def _as_found(self, node: Node, names: Names) -> Any:
        """Like `value`, but keeps the `Entry` wrapper on a value from a catalog list."""
        return RULES[node.kind](self, node, names)

    def as_json(self, value: Any, depth: int = 0) -> Any:
        """Convert to JSON data, charging for all output: a list can repeat one large value."""
        value = _plain(value)
        if not isinstance(value, list | Mapping):
            self._allowance.give(single := self._kept(self._as_single(value)))
            return single
        if depth >= jsontext.MAX_DEPTH:
            raise ValueError
        self._allowance.give([])
        if isinstance(value, list):
            self._spend(LIST)
            return [self.as_json(it, depth + 1) for it in value]
        self._spend(MAP + PAIR * len(value))
        keys = (jsontext.as_text(self.as_json(it)) for it in _items(value))
        return dict(zip(keys, [self.as_json(it, depth + 1) for it in value.values()], strict=True))

    def _as_single(self, value: Any) -> Any:
        if isinstance(value, bytes):
            raise TypeError
        if isinstance(value, Type):
            return value.name
        if isinstance(value, Timestamp | Duration):
            return str(value)
        return numbers.as_decimal(value) if type(value) in numbers.TYPES else value

    def _kept(self, value: Any) -> Any:
        """Charge for a new list item. Text, lists and maps were charged when made."""
        is_counted = isinstance(value, str | bytes | list | dict | bool)
        self._spend(ITEM if is_counted else ITEM + _size(value))
        return value

    def _literal(self, node: Node, names: Names) -> Any:
        return node.value

    def _name(self, node: Node, names: Names) -> Any:
        if node.value in names:
            return names[node.value]
        if node.value in TYPES:
            return TYPES[node.value]
        raise _missing(node.value)

    def _field(self, node: Node, names: Names) -> Any:
        holder = self.value(node.parts[0], names)
        if isinstance(holder, dict | Mapping) and node.value in holder:
            return holder[node.value]
        raise _missing(node.value)

    def _has(self, node: Node, names: Names) -> bool:
        field = node.parts[0]
        if not isinstance(holder := self.value(field.parts[0], names), Mapping):
            raise TypeError
        return field.value in holder

    def _index(self, node: Node, names: Names) -> Any:
        holder, key = (self.value(it, names) for it in node.parts)
        if isinstance(holder, Mapping):
            if _key(key) in holder:
                return holder[_key(key)]
            raise _missing(key if isinstance(key, str) else f"[{self.as_json(key)}]")
        position = numbers.whole(key)
        if not (isinstance(holder, list) and 0 <= position < len(holder)):
            raise _missing(f"[{position}]")
        return Entry(holder[position]) if isinstance(holder, ListValues) else holder[position]

    def _list(self, node: Node, names: Names) -> list[Any]:
        self._spend(LIST)
        return [self._kept(self._as_found(it, names)) for it in node.parts]

    def _map(self, node: Node, names: Names) -> dict[Any, Any]:
        values = self._list(node, names)
        self._spend(MAP + PAIR * len(values) // 2)
        return {_key(key): it for key, it in zip(values[::2], values[1::2], strict=True)}

    def _call(self, node: Node, names: Names) -> Any:
        arguments = [self.value(it, names) for it in node.parts]
        if node.value in ("sum", "min", "max", "distinct"):
            arguments = [[*map(_plain, it)] if isinstance(it, list) else it for it in arguments]
        result = _function(node.value)(*arguments)
        is_made = isinstance(result, str | bytes | list) and result is not arguments[0]
        self._spend(sys.getsizeof(result) if is_made else 0)
        return result

    def _truth(self, node: Node, names: Names) -> bool:
        if not isinstance(value := self.value(node, names), bool):
            raise TypeError
        return value

    def _not(self, node: Node, names: Names) -> bool:
        return not self._truth(node.parts[0], names)

    def _choice(self, node: Node, names: Names) -> Any:
        condition, if_so, if_not = node.parts
        return self._as_found(if_so if self._truth(condition, names) else if_not, names)

    def _logic(self, node: Node, names: Names) -> bool:
        """&&, ||, all and exists. As in CEL, one deciding operand wins even if another fails."""
        settles = node.kind in ("||", "exists")
        failure: Exception | None = None
        tests: Iterable[tuple[Node, Names]]
        if node.kind in ("&&", "||"):
            tests = ((it, names) for it in _operands(node))
        else:
            tests = ((node.parts[1], it) for it in self._turns(node, names))
        for test, inner in tests:
            try:
                truth = self._truth(test, inner)
            except FAILURES as error:
                failure = failure or error
                continue
            if truth == settles:
                return settles
        if failure:
            raise failure
        return not settles

    def _turns(self, loop: Node, names: Names) -> Iterator[Names]:
        inner = dict(names)
        for item in _items(self.value(loop.parts[0], names)):
            self._cpu_limit.check()
            inner[loop.value] = item
            yield inner

    def _exists_one(self, node: Node, names: Names) -> bool:
        return sum(self._truth(node.parts[1], it) for it in self._turns(node, names)) == 1

    def _filter(self, node: Node, names: Names) -> list[Any]:
        self._spend(LIST)
        turns = (it for it in self._turns(node, names) if self._truth(node.parts[1], it))
        return [self._kept(it[node.value]) for it in turns]

    def _mapped(self, node: Node, names: Names) -> list[Any]:
        _source, *tests, result = node.parts
        turns = (it for it in self._turns(node, names) if not tests or self._truth(tests[0], it))
        self._spend(LIST)
        return [self._kept(self._as_found(result, it)) for it in turns]

    def _order(self, node: Node, names: Names) -> bool:
        left, right = self.value(node.parts[0], names), self.value(node.parts[1], names)
        check_order(left, right)
        return bool(ORDERS[node.kind](left, right))

    def _equality(self, node: Node, names: Names) -> bool:
        left, right = self._as_found(node.parts[0], names), self._as_found(node.parts[1], names)
        return self._are_equal(left, right) == (node.kind == "==")

    def _are_equal(self, left: Any, right: Any) -> bool:
        if type(left) is Entry:
            return left.matches(_plain(right))
        if type(right) is Entry:
            return right.matches(_plain(left))
        left, right = _plain(left), _plain(right)
        if type(left) in numbers.TYPES and type(right) in numbers.TYPES:
            return bool(left == right)
        if type(left) is not type(right) and {type(left), type(right)} < SCALARS:
            if self._converts:
                return _scalar_as_number(left) == _scalar_as_number(right)
            self.may_have_mixed_types = True
        if isinstance(left, str) or isinstance(right, str):
            return bool(_as_id(left) == _as_id(right))
        self._cpu_limit.check()
        if isinstance(left, list) and isinstance(right, list):
            return len(left) == len(right) and all(
                map(self._are_equal, _items(left), _items(right))
            )
        if isinstance(left, Mapping) and isinstance(right, Mapping):
            return left.keys() == right.keys() and all(
                self._are_equal(it, right[key]) for key, it in left.items()
            )
        return type(left) is type(right) and left == right

    def _membership(self, node: Node, names: Names) -> bool:
        item, holder = self._as_found(node.parts[0], names), self.value(node.parts[1], names)
        if isinstance(holder, ListValues):
            return holder.has(_plain(item))
        if isinstance(holder, Mapping) and type(item) is not Entry and not self._converts:
            self.may_have_mixed_types = True
            return _key(item) in holder
        self._cpu_limit.check()
        if type(holder) is list:
            kinds = {type(item), *map(type, holder)}
            if kinds == {str} or kinds.issubset(numbers.TYPES):
                return item in holder  # for these, Python's own test is the same and far quicker
        return any(self._are_equal(item, it) for it in _items(holder))

    def _negative(self, node: Node, names: Names) -> Any:
        value = self.value(node.parts[0], names)
        return -value if isinstance(value, Duration) else numbers.bounded(-numbers.exact(value))

    def _arithmetic(self, node: Node, names: Names) -> Any:
        left, right = self.value(node.parts[0], names), self.value(node.parts[1], names)
        if node.kind in "+-" and isinstance(left, Timestamp | Duration):
            return ARITHMETIC[node.kind](left, right)
        if node.kind == "+" and isinstance(left, str | bytes | list):
            return self._joined(left, right)
        return numbers.bounded(ARITHMETIC[node.kind](numbers.exact(left), numbers.exact(right)))

    def _joined(self, left: Any, right: Any) -> Any:
        if (size := len(left) + len(right)) > LONGEST_TEXT:
            raise too_much_text()
        if isinstance(left, list) and isinstance(right, list):
            self._spend(LIST + size * ITEM)
            if isinstance(left, ListValues) and isinstance(right, ListValues):
                self._spend(size * OBJECT)  # for the sets in which it looks values up
                return ListValues(left + right)
            self._spend(sum(len(it) * PAIR for it in (left, right) if isinstance(it, ListValues)))
            return [*_items(left), *_items(right)]
        self._spend(sys.getsizeof(joined := left + right))
        return joined


RULES: dict[str, Callable[[_Evaluation, Node, Names], Any]] = {
    **dict.fromkeys(LITERALS, _Evaluation._literal),
    **dict.fromkeys(("&&", "||", "all", "exists"), _Evaluation._logic),
    **dict.fromkeys(("==", "!="), _Evaluation._equality),
    **dict.fromkeys(ORDERS, _Evaluation._order),
    **dict.fromkeys(ARITHMETIC, _Evaluation._arithmetic),
    "name": _Evaluation._name,
    "field": _Evaluation._field,
    "index": _Evaluation._index,
    "has": _Evaluation._has,
    "[]": _Evaluation._list,
    "{}": _Evaluation._map,
    "call": _Evaluation._call,
    "!": _Evaluation._not,
    "negative": _Evaluation._negative,
    "?:": _Evaluation._choice,
    "in": _Evaluation._membership,
    "exists_one": _Evaluation._exists_one,
    "filter": _Evaluation._filter,
    "map": _Evaluation._mapped,
}


def _function(name: str) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        raise ExpressionError(_("there is no function named %s") % name)
    return FUNCTIONS[name]


def _operands(chain: Node) -> list[Node]:
    """The operands of a || b || c as one list, so that a long chain needs no deep stack."""
    left, right = chain.parts
    return [*_operands(left), right] if left.kind == chain.kind else [left, right]


def _plain(value: Any) -> Any:
    if type(value) is Entry:
        value = value.value
    return Decimal(repr(value)) if type(value) is float else value


def _size(value: Any) -> int:
    """The bytes of a number, or of any other single value that is not text."""
    if type(value) is Fraction:
        return OBJECT + (value.numerator.bit_length() + value.denominator.bit_length()) // 7
    return OBJECT if isinstance(value, Timestamp | Duration | Type) else sys.getsizeof(value)


def _items(holder: Any) -> Iterable[Any]:
    """What a loop goes through: a list's items, or a map's keys."""
    if isinstance(holder, ListValues):
        return map(Entry, holder)
    if isinstance(holder, list):
        return holder
    if isinstance(holder, Mapping):
        return (key[0] if isinstance(key, tuple) else key for key in holder)
    raise TypeError


def _key(value: Any) -> Any:
    """A map's key. A boolean is wrapped, as Python would take true for 1."""
    if isinstance(value := _plain(value), bool):
        return (value,)
    if not isinstance(value, str) and type(value) not in numbers.TYPES:
        raise TypeError
    return _as_id(value)


def _as_id(value: Any) -> Any:
    """An integer beyond 64 bits as text. Such an id often travels as text, and must match."""
    return str(value) if type(value) is int and not -(2**63) <= value < 2**64 else value


def _scalar_as_number(value: Any) -> Decimal:
    """The number that a scalar spells, with true as 1 and false as 0. Else raises TypeError."""
    text = jsontext.as_text(value).strip().lower()
    if (number := numbers.number_in({"true": "1", "false": "0"}.get(text, text))) is None:
        raise TypeError
    return number


def _missing(name: str) -> ExpressionError:
    return ExpressionError(_("it needs %s, which is not there") % name[:LONGEST_NAME])
