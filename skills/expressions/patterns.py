"""A schema's regular expressions: ECMA-262, translated for `regex`, which has a timeout.

Syntax that only Python gives a meaning, such as (?P<name>…), keeps Python's.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from countersign.cpu_limits import CpuLimit, TooCostly

MOST_PARTS = 100_000  # with each repeat written out, as the engine stores it

HEX = "[0-9a-fA-F]"
ESCAPE = (
    rf"\\(?:[pPNux]\{{[^{{}}\\]*+\}}|u[dD][89abAB]{HEX}{{2}}\\u[dD][c-fC-F]{HEX}{{2}}|k<\w++>"
    r"|c[A-Za-z]|[0-3][0-7]{2}|[1-9][0-9]?|.)"
)
INSIDE = r"(?:\\.|[^\]\\])*+"
# To ECMA-262, [] is a whole set. But [^]a] and [^][a] are how Python puts a ] into one.
SET = rf"\[\^?+(?:\](?=\[(?!\^)|(?:\\.|[^\[\]\\])*+\]))?+{INSIDE}\]"
OPENING = (
    r"\((?:\?(?:<?[=!]|>|P?<\w++>|(?:P=\w++|#[^)]*+)\)|\(\w++\)"
    r"|(?P<on>[aimsux]*+)(?:-(?P<off>[imsx]++))?[:)])|(?![?*]))"
)
REPEAT = r"\{(?=[0-9,])(?P<least>[0-9]*+),?(?P<most>[0-9]*+)\}"
PART = re.compile(rf"{ESCAPE}|{SET}|(?P<opening>{OPENING})|{REPEAT}|.", re.DOTALL)
COMMENT = re.compile(r"(?:\s|#.*)*+", re.ASCII)  # under the flag x
IN_A_SET = re.compile(rf"{ESCAPE}|.", re.DOTALL)

BREAKS = r"\n\r\u2028\u2029"
# ECMA-262's classes, written out: the engine's own match digits and letters of every script.
CLASSES = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\w": "0-9A-Z_a-z",
    r"\W": r"\x00-/:-@\x5b-\x5e`\x7b-\U0010ffff",
    r"\s": r"\t-\r\u2028\u2029\ufeff\p{Zs}",
    r"\S": r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e"
    r"\u2030-\u205e\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff",
}
RESPELT = {
    r"\d": "[0-9]",
    r"\w": "(?-i:[0-9A-Z_a-z])",
    r"\s": "[" + CLASSES[r"\s"] + "]",
    r"\D": "[^0-9]",
    r"\W": "(?-i:[^0-9A-Z_a-z])",
    r"\S": "[^" + CLASSES[r"\s"] + "]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    ".": f"[^{BREAKS}]",
    # $ also matches before a last line break, which would let "A-1001\n" pass for an id.
    "$": r"\Z",
    "{": r"\{",  # the engine would read a{e} as "a, with any errors"
    "[]": "(?!)",
    "[^]": "(?s:.)",
}
UNDER_A_FLAG = {".": ("s", "."), "^": ("m", f"(?<![^{BREAKS}])"), "$": ("m", f"(?![^{BREAKS}])")}
ESCAPED_LETTERS = "afnrtvxubpPNUAZ"  # the engine gives others meanings of its own


def is_pattern(text: object) -> bool:
    try:
        return isinstance(text, str) and bool(_compile(text))
    except (regex.error, ValueError, OverflowError, RecursionError, TooCostly):
        return False


def is_found(pattern: str, text: str, limit: CpuLimit) -> bool:
    """Whether the pattern matches anywhere in the text. Raises TooCostly past the limit."""
    limit.check()
    try:
        return _compiled(pattern).search(text, timeout=limit.seconds) is not None
    except (TimeoutError, MemoryError, regex.error):
        raise TooCostly from None


def written_out(pattern: str, *, at_most: bool = False) -> int:
    """A pattern's size with each repeat expanded to its minimum, or with `at_most`, its maximum."""
    groups, last = [0], 0  # the size of each open group, and of what a repeat would repeat
    for part, _flags in _parts(pattern):
        if part["opening"] and not _is_closed(part[0]):
            groups.append(0)
            continue
        if part[0] == ")" and len(groups) > 1:
            last = groups.pop()
        elif part[0] == "+" or part["least"] is not None:
            times = (at_most and part["most"]) or part["least"] or 1
            last = min(last * int(times), MOST_PARTS)
        else:
            last = 1
        groups[-1] += last
    return sum(groups)


def _compile(pattern: str) -> "regex.Pattern[str]":
    if len(pattern) > MOST_PARTS or written_out(pattern) > MOST_PARTS:
        raise TooCostly
    parts = (it[0] if it["opening"] else _respelt(it[0], flags) for it, flags in _parts(pattern))
    return regex.compile("".join(parts), cache_pattern=False)


_compiled = lru_cache(maxsize=1024)(_compile)


def _parts(pattern: str) -> Iterator[tuple[re.Match[str], set[str]]]:
    """The pattern's tokens, each with the flags that apply to it."""
    flags: list[set[str]] = [set()]  # of each open group
    at = 0
    while part := PART.match(pattern, at):
        if part["opening"]:
            now = (flags[-1] | set(part["on"] or "")) - set(part["off"] or "")
            if _is_closed(part[0]):
                flags[-1] = now - {"m"}  # after (?m), $ is still the end of the whole text
            else:
                flags.append(now)
        elif part[0] == ")" and len(flags) > 1:
            flags.pop()
        yield part, flags[-1]
        at = part.end()
        if "x" in flags[-1] and (comment := COMMENT.match(pattern, at)):
            at = comment.end()


def _is_closed(opening: str) -> bool:
    """Whether a group's opening is complete in itself, as (?i) is and the start of (?(1)a|b) is
    not."""
    return opening.endswith(")") and not opening.startswith("(?(")


def _respelt(part: str, flags: set[str]) -> str:
    if part in UNDER_A_FLAG and UNDER_A_FLAG[part][0] in flags:
        return UNDER_A_FLAG[part][1]
    if part in RESPELT:
        return RESPELT[part]
    if part in ("(", "["):
        raise ValueError
    if part.startswith("["):
        return _set(part)
    if part.startswith(r"\k<") or (part[1:].isdigit() and len(part) < 4 and part[1] != "0"):
        group = part[1:].removeprefix("k<").removesuffix(">")
        return rf"(?({group})\g<{group}>)"  # a group that took no part matches nothing
    return _escape(part) if part.startswith("\\") else part


def _set(part: str) -> str:
    opening = "[^" if part.startswith("[^") else "["
    members = IN_A_SET.findall(part[len(opening) : -1])
    respelt = []
    for at, member in enumerate(members):
        is_a_range = member == "-" and CLASSES.keys().isdisjoint(members[max(at - 1, 0) : at + 2])
        if member.startswith("\\"):
            respelt.append(CLASSES.get(member) or _escape(member))
        else:
            respelt.append(member if is_a_range else re.escape(member))
    return opening + "".join(respelt) + "]"


def _escape(escape: str) -> str:
    letter, rest = escape[1:2], escape[2:]
    if letter == "c" and rest:
        code = ord(rest) % 32
    elif letter == "u" and rest.startswith("{"):
        code = int(rest[1:-1], 16)
    elif letter == "u" and rest:  # the two halves of one character
        code = ord(bytes.fromhex(escape.replace(r"\u", "")).decode("utf-16-be"))
    elif letter.isascii() and letter.isalpha() and letter not in ESCAPED_LETTERS:
        raise ValueError
    else:
        return escape
    return rf"\U{code:08x}"
