"""A condition as clauses: comparisons, groups, ranges over a list, and CEL that is none of them."""

from dataclasses import dataclass, replace
from typing import Literal

from skills import expressions
from skills.catalog.conditions.comparisons import ORIGIN, Comparison, Takes, readings
from skills.catalog.conditions.fields import (
    NO_VARIABLES,
    Field,
    Fields,
    Kind,
    Variables,
    item_beside,
)
from skills.expressions import Node

DEEPEST = 8  # groups and ranges inside one another. Whatever lies deeper stays CEL
JOINERS = {"&&": "all", "||": "any"}
OPPOSITES = {"all": "not_all", "any": "none"}
LOOPS = {"all": "every", "exists": "some", "exists_one": "one"}
COUNTS = {"<=": "at_most", ">=": "at_least"}

IfMissing = Literal["", "holds", "fails"]  # with neither, a missing field is an error


@dataclass(frozen=True)
class Code:
    source: str  # as it was written


@dataclass(frozen=True)
class Test:
    source: str
    comparison: Comparison
    subject: Node
    other: Node | None
    if_missing: IfMissing = ""

    @property
    def field(self) -> Node | None:
        """The first field in its subject, which `if_missing` is about."""
        return next((it.node for it in expressions.references_in(self.subject)), None)


@dataclass(frozen=True)
class Group:
    source: str
    joiner: str  # all, any, none or not_all
    parts: tuple["Clause", ...]


@dataclass(frozen=True)
class Range:
    source: str
    quantifier: str  # every, some, none, one, at_most or at_least
    items: Node
    variable: str
    body: Group
    count: int = 0


Clause = Code | Test | Group | Range


def clause_of(code: str, fields: Fields, variables: Variables = NO_VARIABLES) -> Clause:
    try:
        tree = expressions.parse_with_sources(code)
    except expressions.ExpressionError:
        return Code(code)
    return _clause(tree, fields, variables, DEEPEST)


def as_group(clause: Clause) -> Group:
    return clause if isinstance(clause, Group) else Group(clause.source, "all", (clause,))


def item_of(items: Node | None, fields: Fields, variables: Variables) -> Field:
    """What the variable of a loop over this list stands for."""
    while items and items.kind == "filter":
        items = items.parts[0]
    return item_beside(fields.at(expressions.path_of(items), variables), variables)


def _clause(tree: Node, fields: Fields, variables: Variables, room: int) -> Clause:
    if room and (found := _range(tree, fields, variables, room)):
        return found
    if test := _test(tree, fields, variables):
        return test
    if room and tree.kind in JOINERS:
        operands = _operands(tree, fields, variables)
        parts = tuple(_clause(it, fields, variables, room - 1) for it in operands)
        return Group(tree.source, JOINERS[tree.kind], parts)
    if room and tree.kind == "!":
        match inner := _clause(tree.parts[0], fields, variables, room - 1):
            case Group(_, "all" | "any" as joiner, parts):
                return Group(tree.source, OPPOSITES[joiner], parts)
            case Range(quantifier="some"):
                return replace(inner, source=tree.source, quantifier="none")
            case Test() | Group() | Range():
                return Group(tree.source, "none", (inner,))
    return Code(tree.source)


def _operands(chain: Node, fields: Fields, variables: Variables) -> list[Node]:
    """The three of a && b && c. What was put in brackets stays together."""
    operands: list[Node] = []
    while True:
        left, right = chain.parts
        operands.insert(0, right)
        goes_on = left.kind == chain.kind and chain.source.startswith(left.source)
        if not goes_on or _test(left, fields, variables):
            return [left, *operands]
        chain = left


def _range(tree: Node, fields: Fields, variables: Variables, room: int) -> Range | None:
    match tree:
        case Node("all" | "exists" | "exists_one"):
            loop, quantifier, count = tree, LOOPS[tree.kind], 0
        case Node(
            "<=" | ">=",
            _,
            (Node("call", "size", (Node("filter") as loop,)), Node("number", int(count))),
        ):
            quantifier = COUNTS[tree.kind]
        case _:
            return None
    items, body = loop.parts
    inner = {**variables, loop.value: item_of(items, fields, variables)}
    group = as_group(_clause(body, fields, inner, room - 1))
    return Range(tree.source, quantifier, items, loop.value, group, count)


def _test(tree: Node, fields: Fields, variables: Variables) -> Test | None:
    if test := _plain_test(tree, fields, variables):
        return test
    if_missing: IfMissing
    match tree:
        case Node("||", _, (Node("!", _, (Node("has", _, (field,)),)), rest)):
            if_missing = "holds"
        case Node("&&", _, (Node("has", _, (field,)), rest)):
            if_missing = "fails"
        case _:
            return None
    test = _plain_test(rest, fields, variables)
    if not test or test.field != field:
        return None
    return replace(test, source=tree.source, if_missing=if_missing)


def _plain_test(tree: Node, fields: Fields, variables: Variables) -> Test | None:
    """Of several readings, one that needs no value wins, and then one that suits the fields."""

    def rank(test: Test) -> tuple[bool, bool, bool]:
        sides = (fields.at(expressions.path_of(it), variables) for it in (test.subject, test.other))
        kinds = {it.kind for it in sides if it}
        if test.other and test.other.kind == "string" and kinds <= {Kind.UNKNOWN}:
            kinds = {Kind.DATE}  # which is the only text that people put in order
        comparison = test.comparison
        is_bare = comparison.takes == Takes.NOTHING
        return is_bare, "timestamp" in comparison.patterns[0], bool(kinds & {*comparison.suits})

    def fits(test: Test) -> bool:
        if test.comparison.suits != ORIGIN:
            return True
        subject = fields.at(expressions.path_of(test.subject), variables)
        return bool(subject and subject.kind == Kind.ORIGIN)

    tests = (Test(tree.source, *it) for it in readings(tree))
    return max(filter(fits, tests), key=rank, default=None)
