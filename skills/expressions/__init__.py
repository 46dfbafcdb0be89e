"""CEL expressions with exact numbers, and text with ${...} expressions inside it."""

from skills.expressions.allowance import MOST_GIVEN, together
from skills.expressions.evaluator import Names, check, evaluate, holds, surely_holds
from skills.expressions.lists import ListValues
from skills.expressions.syntax import (
    ExpressionError,
    Node,
    ReadPath,
    Reference,
    constant_of,
    dotted,
    fields_read,
    parse,
    path_of,
    paths_read,
    references_in,
    renamed,
    selector,
    tree_of,
)
from skills.expressions.templates import (
    arguments_in,
    fill,
    inside,
    lone_argument,
    lone_expression,
    render,
    rewritten,
    spans_in,
)

__all__ = [
    "MOST_GIVEN",
    "ExpressionError",
    "ListValues",
    "Names",
    "Node",
    "ReadPath",
    "Reference",
    "arguments_in",
    "check",
    "constant_of",
    "dotted",
    "evaluate",
    "fields_read",
    "fill",
    "holds",
    "inside",
    "lone_argument",
    "lone_expression",
    "parse",
    "path_of",
    "paths_read",
    "references_in",
    "renamed",
    "render",
    "rewritten",
    "selector",
    "spans_in",
    "surely_holds",
    "together",
    "tree_of",
]
