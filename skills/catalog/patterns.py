"""A schema's regular expressions: spelt as for `re`, and run by an engine that can stop."""

import re
import warnings
from functools import lru_cache

import regex

from skills.budgets import Budget, TooCostly

MOST_PARTS = 100_000  # with each repeat written out, as the engine stores it
ESCAPE = r"\\N\{[^}]*\}|\\."
PART = re.compile(
    rf"{ESCAPE}|\[\^?+\]?+(?:\\.|[^\]\\])*+\]|\{{(?=[0-9,])(?P<least>[0-9]*),?[0-9]*\}}|.",
    re.DOTALL,
)
IN_A_SET = re.compile(rf"{ESCAPE}|\[", re.DOTALL)
WORD = r"\p{L}\p{N}_"  # the engine's own \w takes invisible joiners too
RESPELT = {
    # $ also matches before a last line break, which would let "A-1001\n" pass for an id.
    "$": r"\Z",
    "{": r"\{",  # the engine would read a{e} as "a, with any errors"
    r"\w": f"[{WORD}]",
    r"\W": f"[^{WORD}]",
}
RESPELT_IN_A_SET = {"[": r"\[", r"\w": WORD}


def is_pattern(text: object) -> bool:
    try:
        return isinstance(text, str) and bool(_compiled(text))
    except (re.error, regex.error, ValueError, OverflowError, RecursionError, TooCostly):
        return False


def is_found(pattern: str, text: str, budget: Budget) -> bool:
    """Raises TooCostly."""
    budget.check()
    try:
        return _compiled(pattern).search(text, timeout=budget.seconds) is not None
    except (TimeoutError, MemoryError, regex.error):
        raise TooCostly from None


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> "regex.Pattern[str]":
    if len(pattern) > MOST_PARTS:
        raise TooCostly
    with warnings.catch_warnings(action="ignore"):
        re.compile(pattern)
    parts = list(PART.finditer(pattern))
    if _written_out(parts) > MOST_PARTS:
        raise TooCostly
    return regex.compile("".join(_respelt(part[0]) for part in parts), cache_pattern=False)


def _respelt(part: str) -> str:
    if part.startswith("["):
        return "[" + IN_A_SET.sub(lambda it: RESPELT_IN_A_SET.get(it[0], it[0]), part[1:])
    return RESPELT.get(part, part)


def _written_out(parts: list[re.Match[str]]) -> int:
    groups, last = [0], 0  # the size of each open group, and of what a repeat would repeat
    for part in parts:
        if part[0] == "(":
            groups.append(0)
            continue
        if part[0] == ")" and len(groups) > 1:
            last = groups.pop()
        elif part[0] == "+" or part["least"]:
            last = min(last * int(part["least"] or 1), MOST_PARTS)
        else:
            last = 1
        groups[-1] += last
    return sum(groups)
