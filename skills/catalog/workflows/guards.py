"""What an expression reads, and which conditions are known to hold wherever it reads it.

This knows &&, ||, ! and ?: and takes all else as it stands, so it proves only what is plain.
"""

from collections.abc import Iterator

from skills.expressions import Node, Reference, references_in, tree_of

Facts = frozenset[Node]

ROOTS = ("args", "steps", "sent", "previous", "errors")
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def reads_in(expression: str) -> Iterator[Reference]:
    """Those of the arguments and of other steps."""
    return (it for it in references_in(tree_of(expression)) if it.root in ROOTS)


def facts_at(read: Reference) -> Facts:
    """What the expression around it has tested by then."""
    learnt = (facts_of(it) if held else facts_against(it) for it, held in read.conditions)
    return frozenset().union(*learnt)


def facts_of(condition: Node | None) -> Facts:
    """What holds if the condition does."""
    match condition:
        case None:
            return frozenset()
        case Node("&&", _, (left, right)):
            return facts_of(left) | facts_of(right)
        case Node("!", _, (inner,)):
            return facts_against(inner)
    return frozenset([_usual(condition)])


def facts_against(condition: Node) -> Facts:
    """What holds if the condition does not."""
    match condition:
        case Node("||", _, (left, right)):
            return facts_against(left) | facts_against(right)
        case Node("!", _, (inner,)):
            return facts_of(inner)
        case Node(operator, _, sides) if operator in OPPOSITES:
            return frozenset([Node(OPPOSITES[operator], parts=sides)])
    return frozenset([Node("!", parts=(_usual(condition),))])


def has(root: str, field: str | int) -> Node:
    """The fact has(root.field)."""
    return Node("has", parts=(Node("field", field, (Node("name", root),)),))


def _usual(condition: Node) -> Node:
    match condition:
        case Node("in", _, (Node("string", field), Node("name", root))):
            return _usual(has(root, field))
        case Node("has", _, (Node("field", field, (Node("name", "sent"),)),)):
            return has("steps", field)  # a step has both or neither
    return condition
