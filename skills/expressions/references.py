"""What an expression reads, found in its tree without working it out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from skills.expressions.syntax import LOOPS, Node, is_name, selector, tree_of

Key = str | int
Conditions = tuple[tuple[Node, bool], ...]


@dataclass(frozen=True)
class Reference:
    """A name, with the fields and items that are spelt out after it: args.lines[0].sku."""

    root: str
    path: tuple[Key, ...]
    node: Node
    is_test: bool = False  # has(...), for which the last name need not be there
    conditions: Conditions = ()  # what each must have come to, for this to be read

    def __str__(self) -> str:
        return self.root + "".join(map(selector, self.path))


def path_of(tree: Node | None) -> tuple[Key, ...]:
    """The name and the keys after it, if the tree is nothing more. Otherwise it is empty."""
    if not tree:
        return ()
    if tree.kind == "name":
        return (tree.value,)
    if tree.kind == "field":
        key = tree.value
    elif tree.kind == "index" and type(tree.parts[1].value) is int:
        key = tree.parts[1].value
    else:
        return ()
    return (*before, key) if (before := path_of(tree.parts[0])) else ()


def dotted(tree: Node | None) -> str:
    """The tree as a.b.c, if it is nothing more. Otherwise it is empty."""
    names = [str(it) for it in path_of(tree)]
    return ".".join(names) if all(map(is_name, names)) else ""


def constant_of(tree: Node) -> Any:
    """The text, number or boolean that the tree spells out, or else None."""
    if tree.kind == "negative" and tree.parts[0].kind == "number":
        number = tree.parts[0].value
        return -number if isinstance(number, int) else number.copy_negate()  # - would round it
    return tree.value if tree.kind in ("string", "number", "bool") else None


def references_in(
    tree: Node | None, conditions: Conditions = (), variables: frozenset[str] = frozenset()
) -> Iterator[Reference]:
    """In the order of the text, and without those to a loop's own variable."""
    if not tree:
        return
    read = tree.parts[0] if tree.kind == "has" else tree
    if path := path_of(read):
        if path[0] not in variables:
            yield Reference(str(path[0]), path[1:], read, tree.kind == "has", conditions)
        return
    for position, part in enumerate(tree.parts):
        known, inner = conditions, variables
        if position and tree.kind in ("&&", "||", "?:"):
            known += ((tree.parts[0], position == 1 and tree.kind != "||"),)
        elif position and tree.kind in LOOPS:
            inner |= {tree.value}
        yield from references_in(part, known, inner)


def fields_read(expression: str, name: str) -> set[str] | None:
    """The fields of `name` that it reads. None if it reads the whole, or picks one as it goes."""
    paths = [it.path for it in references_in(tree_of(expression)) if it.root == name]
    fields = [path[0] for path in paths if path and isinstance(path[0], str)]
    return set(fields) if len(fields) == len(paths) else None


def renamed(expression: str, names: Mapping[tuple[str, str], str]) -> str:
    """With {("args", "a"): "b"}, args.a becomes args.b. All else stays as it was typed."""
    for reference in reversed(list(references_in(tree_of(expression)))):
        field = reference.node
        for _key in reference.path[1:]:
            field = field.parts[0]
        name = names.get((reference.root, field.value), field.value)
        if field.kind == "field" and name != field.value:
            start, end = field.span
            expression = expression[:start] + selector(name) + expression[end:]
    return expression
