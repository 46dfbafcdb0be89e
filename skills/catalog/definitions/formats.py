"""Strict checks for JSON Schema's `format`: exactly one such value, with nothing around it.

jsonschema's own checks accept anything with an @ as an email address, and allow a trailing line
break and non-ASCII digits.
"""

import re
import unicodedata
from collections.abc import Callable
from urllib.parse import quote

from jsonschema import Draft202012Validator, FormatChecker

from skills.expressions import patterns

Check = Callable[[str], bool]

LONGEST_PARSED = 10_000  # characters, in a format whose parser is slow
LONGEST_ADDRESS, LONGEST_MAILBOX = 254, 64
ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~\x80-\U0010ffff-]"
# Quotes could hold spaces, commas and a second @, which a rule or a backend would read as a list.
MAILBOX = re.compile(rf'{ATOM}++(\.{ATOM}++)*|"({ATOM}|\.)+"')
UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
AMOUNT = r"[0-9]++([.,][0-9]++)?"
DURATION = re.compile(
    rf"P{AMOUNT}W|P(?=.)({AMOUNT}Y)?({AMOUNT}M)?({AMOUNT}D)?"
    rf"(T(?=.)({AMOUNT}H)?({AMOUNT}M)?({AMOUNT}S)?)?"
)
POINTER = r"(?:/(?:[^~/]|~[01])*+)*+"
RELATIVE_POINTER = re.compile(rf"(0|[1-9][0-9]*+)([-+][1-9][0-9]*+)?(#|{POINTER})")


def _is_one_word(text: str) -> bool:
    """Whether the text has no space, line break, control or invisible character."""
    return text.isprintable() and " " not in text


def _standard_check(name: str, *, is_ascii: bool = True) -> Check:
    return lambda text: (
        (text.isascii() or not is_ascii)
        and _is_one_word(text)
        and Draft202012Validator.FORMAT_CHECKER.conforms(text, name)
    )


def _matching(pattern: re.Pattern[str]) -> Check:
    return lambda text: pattern.fullmatch(text) is not None


def _if_short(check: Check) -> Check:
    return lambda text: len(text) <= LONGEST_PARSED and check(text)


def _international(name: str) -> Check:
    """An IRI check: percent-encode the non-ASCII characters, then apply the URI format `name`."""

    def check(text: str) -> bool:
        return _is_one_word(text) and CHECKS[name](quote(text, safe=bytes(range(128))))

    return check


def _is_address(text: str, host_format: str) -> bool:
    mailbox, _at, host = text.rpartition("@")
    if len(text) > LONGEST_ADDRESS or len(mailbox) > LONGEST_MAILBOX or not _is_one_word(text):
        return False
    # Mail programs fold a full-width comma or @ to the plain one, and decode what starts with =?.
    folded = unicodedata.normalize("NFKC", mailbox)
    if not (MAILBOX.fullmatch(mailbox) and MAILBOX.fullmatch(folded)) or "=?" in folded:
        return False
    if host.startswith("[IPv6:") and host.endswith("]"):
        return CHECKS["ipv6"](host[6:-1])
    if host.startswith("[") and host.endswith("]"):
        return CHECKS["ipv4"](host[1:-1])
    return not host.endswith(".") and CHECKS[host_format](host)


CHECKS: dict[str, Check] = {
    **{name: _standard_check(name) for name in ("date", "time", "date-time", "ipv4", "ipv6")},
    **{name: _standard_check(name) for name in ("hostname", "uri", "uri-reference")},
    "email": lambda text: text.isascii() and _is_address(text, "hostname"),
    "idn-email": lambda text: _is_address(text, "idn-hostname"),
    "idn-hostname": _if_short(_standard_check("idn-hostname", is_ascii=False)),
    "iri": _international("uri"),
    "iri-reference": _international("uri-reference"),
    "uri-template": _if_short(_standard_check("uri-template", is_ascii=False)),
    "uuid": _matching(UUID),
    "duration": _if_short(_matching(DURATION)),
    "json-pointer": _matching(re.compile(POINTER)),
    "relative-json-pointer": _matching(RELATIVE_POINTER),
    "regex": _if_short(patterns.is_pattern),
}


def _checker() -> FormatChecker:
    def for_text(check: Check) -> Callable[[object], bool]:
        return lambda value: not isinstance(value, str) or check(value)

    checker = FormatChecker(())
    for name, check in CHECKS.items():
        checker.checks(name, (ArithmeticError, RecursionError, ValueError))(for_text(check))
    return checker


FORMATS = _checker()
