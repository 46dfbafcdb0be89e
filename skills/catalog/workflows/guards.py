"""What an expression reads, and which conditions are known to hold wherever it reads it.

This knows CEL's &&, ||, ! and ?: and takes all else as text, so it proves only what is plain.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skills.expressions import STRING

Facts = frozenset[str]

SPACE = re.compile(rf"({STRING})|\s*\b(in)\b\s*|\s+")
PIECE = re.compile(rf"{STRING}|&&|\|\||[=!<>]=|.", re.DOTALL)
READ = re.compile(
    rf"{STRING}|(?P<has>\bhas\()?(?<![\w.])(?P<root>args|steps|previous|errors)\b"
    r"(?P<path>(?:\.[A-Za-z_]\w*+(?!\()|\[\d+\])*)"
)
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


@dataclass(frozen=True)
class Read:
    root: str
    path: tuple[str | int, ...]
    facts: Facts
    is_test: bool  # has(...), for which the last name need not be there

    def __str__(self) -> str:
        return self.root + "".join(
            f"[{it}]" if isinstance(it, int) else f".{it}" for it in self.path
        )


def reads_in(expression: str, facts: Facts) -> Iterator[Read]:
    text = _plain(expression)
    if len(halves := _split(text, "?", most=1)) == 2:
        condition, (if_so, if_not) = halves[0], _arms(halves[1])
        yield from reads_in(condition, facts)
        yield from reads_in(if_so, facts | facts_of(condition))
        yield from reads_in(if_not, facts | facts_against(condition))
        return
    for operator, learn in (("||", facts_against), ("&&", facts_of)):
        if len(parts := _split(text, operator)) > 1:
            for part in parts:
                yield from reads_in(part, facts)
                facts |= learn(part)
            return
    outer, groups = _lift_groups(text)
    for found in READ.finditer(outer):
        if found["root"]:
            keys = re.findall(r"\.(\w+)|\[(\d+)\]", found["path"])
            path = tuple(name or int(index) for name, index in keys)
            yield Read(found["root"], path, facts, bool(found["has"]))
    for group in groups:
        yield from reads_in(group, facts)


def facts_of(condition: str) -> Facts:
    """What holds if the condition does."""
    text = _plain(condition)
    if not text or _has(text, "?") or _has(text, "||"):
        return frozenset(filter(None, [text]))
    if len(parts := _split(text, "&&")) > 1:
        return frozenset().union(*map(facts_of, parts))
    return facts_against(text[1:]) if _is_negated(text) else frozenset([text])


def facts_against(condition: str) -> Facts:
    """What holds if the condition does not."""
    text = _plain(condition)
    if _has(text, "?"):
        return frozenset([f"!({text})"])
    if len(parts := _split(text, "||")) > 1:
        return frozenset().union(*map(facts_against, parts))
    if not _has(text, "&&"):
        for operator, opposite in OPPOSITES.items():
            if len(sides := _split(text, operator)) == 2:
                return frozenset([opposite.join(sides)])
    return facts_of(text[1:]) if _is_negated(text) else frozenset([f"!({text})"])


def _plain(expression: str) -> str:
    """One spelling: no spaces but around `in`, single quotes, and no brackets around the whole."""

    def tidy(found: re.Match[str]) -> str:
        if found[1] and not {"'", '"'} & set(found[1][1:-1]):
            return f"'{found[1][1:-1]}'"
        return found[1] or (" in " if found[2] else "")

    text = SPACE.sub(tidy, expression)
    while text.startswith("(") and len(list(_top_level(text))) == 2 and text.endswith(")"):
        text = text[1:-1]
    return text


def _is_negated(text: str) -> bool:
    is_compound = any(_has(text, it) for it in (*OPPOSITES, "&&", "||", "?", " "))
    return text.startswith("!") and not is_compound


def _top_level(text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for piece in PIECE.finditer(text):
        depth -= piece[0] in (")", "]", "}")
        if depth == 0:
            yield piece
        depth += piece[0] in ("(", "[", "{")


def _has(text: str, operator: str) -> bool:
    return any(piece[0] == operator for piece in _top_level(text))


def _split(text: str, operator: str, most: int | None = None) -> list[str]:
    cuts = [piece for piece in _top_level(text) if piece[0] == operator][:most]
    starts, ends = [0, *(it.end() for it in cuts)], [*(it.start() for it in cuts), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _arms(text: str) -> tuple[str, str]:
    if_so, *if_not = _split(text, ":", most=1)
    return if_so, "".join(if_not)


def _lift_groups(text: str) -> tuple[str, list[str]]:
    """The text without what stands in its round brackets, and those, as each may guard itself."""
    outer, groups, opened = "", [], None
    position = 0
    for piece in _top_level(text):
        if piece[0] == "(" and not text.endswith("has", 0, piece.start()):
            opened = piece.end()
        elif piece[0] == ")" and opened is not None:
            outer += text[position:opened]
            groups += _split(text[opened : piece.start()], ",")
            position, opened = piece.start(), None
    return outer + text[position:], groups
