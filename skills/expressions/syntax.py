"""The tree of a CEL expression, the parser that makes it, and what it reads."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from countersign import jsontext
from countersign.messages import gettext as _

if TYPE_CHECKING:
    from lark import Lark

LONGEST_EXPRESSION = 2000
DEEPEST = 250  # which leaves Python's stack room to walk the tree
CONSTANTS = {"true": ("bool", True), "false": ("bool", False), "null": ("null", None)}
LITERALS = ("bool", "null", "number", "string", "bytes")
# How many arguments may follow each macro's variable.
LOOPS = {"all": (1,), "exists": (1,), "exists_one": (1,), "filter": (1,), "map": (1, 2)}
ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[xX]\w{2}|u\w{4}|U\w{8}|.)", re.ASCII)
ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))


Key = str | int
ReadPath = tuple[str | None, ...]


class ExpressionError(Exception):
    """An expression cannot be parsed or evaluated. The message is written for people."""


@dataclasses.dataclass(frozen=True, slots=True)
class Node:
    """Two nodes are equal if they differ only in spaces, quotes, comments and brackets.

    | kind                  | value        | parts                              |
    | one of LITERALS       | itself       |                                    |
    | name                  | the name     |                                    |
    | field: a.b and a['b'] | b            | a                                  |
    | index: any other a[b] |              | a, b                               |
    | has                   |              | the field                          |
    | call: f(a) and a.f()  | f            | the arguments, a first             |
    | one of LOOPS          | the variable | what it goes through, and the body |
    | [], {}                |              | the items, or each key and value   |
    | an operator, or ?:    |              | the operands                       |
    """

    kind: str
    value: Any = None
    parts: tuple["Node", ...] = ()
    span: tuple[int, int] = dataclasses.field(default=(0, 0), compare=False)  # of a field's .b
    source: str = dataclasses.field(default="", compare=False)  # only from `parse_with_sources`
    depth: int = dataclasses.field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", 1 + max((it.depth for it in self.parts), default=0))

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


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


@lru_cache(maxsize=4096)
def parse(expression: str) -> Node:
    if len(expression) > LONGEST_EXPRESSION:
        raise too_long()
    tree = _dotted(expression) or _parsed(expression)
    if tree.depth > DEEPEST:
        raise ExpressionError(_("it is nested more than %d levels deep") % DEEPEST)
    return tree


def tree_of(text: str) -> Node | None:
    """The parsed expression, or None if the text is not one, as when a person is still typing."""
    try:
        return parse(text) if text else None
    except ExpressionError:
        return None


@lru_cache(maxsize=256)
def parse_with_sources(expression: str) -> Node:
    """Like `parse`, but each node has the text that it was written as, without outer brackets."""
    parse(expression)
    builder, nodes = _Builder(), dict[int, Node]()
    for tree in _locating_parser().parse(expression).iter_subtrees():
        node = getattr(builder, tree.data)([nodes.get(id(it), it) for it in tree.children])
        source = expression[tree.meta.start_pos : tree.meta.end_pos]
        nodes[id(tree)] = dataclasses.replace(node, source=source)
    return nodes[id(tree)]  # the root comes last


def readable_length(text: str) -> int:
    """The length of the text's longest prefix that the parser accepts as part of an expression."""
    from lark import UnexpectedInput

    try:
        _parser().parse(text)
    except UnexpectedInput as stop:
        return stop.pos_in_stream or 0
    except ValueError:
        return 0
    return len(text)


def selector(key: str | int) -> str:
    """The CEL that selects this field or item: .name, [0] or ["a b"]."""
    if isinstance(key, int):
        return f"[{key}]"
    if is_name(key):
        return f".{key}"
    return f"[{jsontext.dumps(key)}]"


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def too_long() -> ExpressionError:
    return ExpressionError(_("it is longer than %d characters") % LONGEST_EXPRESSION)


def _dotted(expression: str) -> Node | None:
    """Parse a plain path such as args.order_id, the commonest case, without loading the parser."""
    root, *fields = names = expression.split(".")
    if root in CONSTANTS or not all(map(is_name, names)):
        return None
    tree, end = Node("name", root), len(root)
    for name in fields:
        tree = Node("field", name, (tree,), (end, end := end + 1 + len(name)))
    return tree


def _parsed(expression: str) -> Node:
    from lark import UnexpectedInput

    try:
        tree: Any = _parser().parse(expression)
    except (UnexpectedInput, ValueError):
        raise ExpressionError(_("it is not a valid CEL expression")) from None
    assert isinstance(tree, Node)
    return tree


@cache
def _parser() -> "Lark":
    from lark import Lark

    grammar = Path(__file__).with_name("cel.lark").read_text()
    return Lark(grammar, start="expression", parser="lalr", transformer=_Builder())


@cache
def _locating_parser() -> "Lark":
    from lark import Lark

    grammar = _parser().source_grammar
    return Lark(grammar, start="expression", parser="lalr", propagate_positions=True)


class _Builder:
    """A method for each rule of the grammar. ValueError says that the text is not CEL."""

    def choice(self, found: Any) -> Node:
        return Node("?:", parts=tuple(found))

    def binary(self, found: Any) -> Node:
        left, operator, right = found
        return Node(str(operator), parts=(left, right))

    def unary(self, found: Any) -> Node:
        operator, operand = found
        return Node("!" if operator == "!" else "negative", parts=(operand,))

    def field(self, found: Any) -> Node:
        holder, dot, name = found
        return Node("field", str(name), (holder,), (dot.start_pos, name.end_pos))

    def index(self, found: Any) -> Node:
        holder, opening, key, closing = found
        if key.kind == "string":
            return Node("field", key.value, (holder,), (opening.start_pos, closing.end_pos))
        return Node("index", parts=(holder, key))

    def method(self, found: Any) -> Node:
        receiver, name, *arguments = found
        kind = "exists_one" if name == "existsOne" else str(name)
        if kind not in LOOPS:
            return Node("call", kind, (receiver, *arguments))
        variable, *body = arguments
        if variable.kind != "name" or len(body) not in LOOPS[kind]:
            raise ValueError
        return Node(kind, variable.value, (receiver, *body))

    def call(self, found: Any) -> Node:
        name, *arguments = found
        if name != "has":
            return Node("call", str(name), tuple(arguments))
        if [it.kind for it in arguments] != ["field"]:
            raise ValueError
        return Node("has", parts=tuple(arguments))

    def name(self, found: Any) -> Node:
        return Node(*CONSTANTS.get(found[0], ("name", str(found[0]))))

    def list(self, found: Any) -> Node:
        return Node("[]", parts=tuple(found))

    def map(self, found: Any) -> Node:
        return Node("{}", parts=tuple(found))

    def number(self, found: Any) -> Node:
        text = found[0].rstrip("uU")
        if text.startswith("0x"):
            return Node("number", int(text, 16))
        return Node("number", int(text) if text.isdigit() else jsontext.decimal(text))

    def string(self, found: Any) -> Node:
        quoted = found[0].lstrip("bBrR")
        prefix = found[0].removesuffix(quoted).lower()
        quotes = 3 if quoted.startswith(quoted[0] * 3) else 1
        text = quoted[quotes:-quotes]
        if "b" not in prefix:
            return Node("string", text if "r" in prefix else ESCAPE.sub(_unescaped, text))
        # In Latin-1 each character is one byte, so that \xff is one too.
        text = text.encode().decode("latin-1")
        text = text if "r" in prefix else ESCAPE.sub(_unescaped, text)
        return Node("bytes", text.encode("latin-1"))


def _unescaped(found: re.Match[str]) -> str:
    if (escape := found[1]) in ESCAPED:
        return ESCAPED[escape]
    code = int(escape, 8) if len(escape) == 3 and escape.isdigit() else int(escape[1:], 16)
    if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF:
        raise ValueError
    return chr(code)


def path_of(tree: Node | None) -> tuple[Key, ...]:
    """The name and keys of a plain path such as args.lines[0], or () for any other tree."""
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
    """A plain path as a.b.c, or "" for any other tree."""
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
    """Every reference in the tree, in text order, except those to a loop's own variable."""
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


def paths_read(tree: Node | None, variables: Mapping[str, ReadPath] = {}) -> Iterator[ReadPath]:
    """What it reads, followed into its loops, with None for the items of a list.

    `args.lines.all(it, it.sku != '')` reads ("args", "lines", None, "sku").
    """
    if not tree:
        return
    if path := _source_of(tree, variables):
        yield path
        yield from _read_on_the_way(tree, variables)
    elif tree.kind in LOOPS:
        yield from _read_by_a_loop(tree, variables)
    else:
        yield from (it for part in tree.parts for it in paths_read(part, variables))


def _source_of(tree: Node, variables: Mapping[str, ReadPath]) -> ReadPath:
    """Where the tree's value is taken from. Empty if the value is worked out."""
    if tree.kind == "name":
        return variables.get(tree.value, (tree.value,))
    if tree.kind not in ("field", "index", "filter"):
        return ()
    if not (holder := _source_of(tree.parts[0], variables)) or tree.kind == "filter":
        return holder
    return (*holder, tree.value if tree.kind == "field" else None)


def _read_on_the_way(tree: Node, variables: Mapping[str, ReadPath]) -> Iterator[ReadPath]:
    """What the indexes and filters read, inside a tree that has a source."""
    if tree.kind == "filter":
        yield from _read_by_a_loop(tree, variables)
    elif tree.parts:
        yield from _read_on_the_way(tree.parts[0], variables)
        yield from (it for key in tree.parts[1:] for it in paths_read(key, variables))


def _read_by_a_loop(loop: Node, variables: Mapping[str, ReadPath]) -> Iterator[ReadPath]:
    holder, *body = loop.parts
    source = _source_of(holder, variables)
    inner = {**variables, loop.value: source and (*source, None)}
    inside = [it for part in body for it in paths_read(part, inner)]
    is_narrowed = source and any(it[: len(source)] == source for it in inside)
    yield from _read_on_the_way(holder, variables) if is_narrowed else paths_read(holder, variables)
    yield from inside


def fields_read(expression: str, name: str) -> set[str] | None:
    """The fields of `name` that an expression reads, or None if it reads all or computes which."""
    paths = [it.path for it in references_in(tree_of(expression)) if it.root == name]
    fields = [path[0] for path in paths if path and isinstance(path[0], str)]
    return set(fields) if len(fields) == len(paths) else None


def renamed(expression: str, names: Mapping[Any, str]) -> str:
    """With {("args", "a"): "b"}, args.a becomes args.b. All else stays as it was typed.

    A path is as `paths_read` gives it, so a field of a list's items is renamed inside loops too.
    """
    fields = _fields_in(tree_of(expression), {})
    changes = [(it.span, names[at]) for it, at in fields if names.get(at, it.value) != it.value]
    for (start, end), name in sorted(changes, reverse=True):
        expression = expression[:start] + selector(name) + expression[end:]
    return expression


def _fields_in(
    tree: Node | None, variables: Mapping[str, ReadPath]
) -> Iterator[tuple[Node, ReadPath]]:
    if not tree:
        return
    if tree.kind == "field" and (path := _source_of(tree, variables)):
        yield tree, path
    for position, part in enumerate(tree.parts):
        if position == 1 and tree.kind in LOOPS:
            source = _source_of(tree.parts[0], variables)
            variables = {**variables, tree.value: source and (*source, None)}
        yield from _fields_in(part, variables)
