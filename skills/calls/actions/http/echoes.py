"""Hiding a connection's secret where a backend echoes it, and leaving the rest of its reply alone.

Most secrets can be hidden wherever they occur. One such as 1234 or `test` also occurs by chance,
in order ids and amounts, so it is hidden only where it is called a credential.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from audit.masking import MASK, Mask
from countersign import jsontext
from countersign.messages import edited

MAY_OCCUR_BY_CHANCE = re.compile(r"[A-Za-z0-9._-]{1,7}|[0-9.-]{8,11}|[A-Za-z]{8,11}")
CONTEXT = 40  # how many characters are read on each side
ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[nrt]|&#?\w{2,6};")
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^\W\x00-\x7f]+")
CREDENTIAL = (
    r"(?:\b(?:api|app|access|secret)?keys?|token|secret|password|passwd|pwd|passcode|\bpass|\bpin"
    r"|\bauth|authorization|bearer|credentials?|(?:access|auth|app) ?code|密钥|密码|令牌|口令)"
)
NAMED_BEFORE = re.compile(rf"{CREDENTIAL}(?: is| was|是|为)?$")
NAMED_AFTER = re.compile(rf"(?:is (?:not|an invalid) (?:\w+ ){{0,3}}|不是.{{0,4}}){CREDENTIAL}\b")
GOES_ON = re.compile(r"[-_.]?[A-Za-z0-9]|,[0-9]")


@dataclass(frozen=True)
class Echoes:
    certain: Mask  # the secrets that cannot occur by chance
    short: frozenset[str]
    header: str = ""  # the one that carries the secret, or its name in the query
    is_turned_down: bool = False  # then the reply is about the secret, and holds no records

    @classmethod
    def of(cls, secrets: Iterable[str] = (), header: str = "") -> "Echoes":
        given = frozenset(secrets)
        short = frozenset(filter(MAY_OCCUR_BY_CHANCE.fullmatch, given))
        return cls(Mask(values=given - short), short, _words(header).removeprefix("x "))

    def in_reply(self, status: int | None) -> "Echoes":
        return replace(self, is_turned_down=status == 401)

    def hide_certain(self, data: Any) -> Any:
        if not self.certain.values:
            return data
        if isinstance(data, dict):
            # Every key, as Mask spares those that look like a field's name, and so may a secret.
            return {self.certain.hide_text(key): self.hide_certain(it) for key, it in data.items()}
        if isinstance(data, list):
            return [*map(self.hide_certain, data)]
        return self.certain.hide(data)

    def hide(self, data: Any) -> Any:
        data = self.hide_certain(data)
        return self._hide_short(data, "") if self.short else data

    def hide_text(self, text: str) -> str:
        return edited(text, self.hide)

    def _hide_short(self, data: Any, name: str) -> Any:
        if isinstance(data, dict):
            # As in {"name": "X-Api-Key", "value": …} and {"token": {"value": …}}.
            label = str(data.get("name", name))[-CONTEXT:]
            return {
                self._as_key(key): self._hide_short(item, label if key == "value" else str(key))
                for key, item in data.items()
            }
        if isinstance(data, list):
            return [self._hide_short(item, name) for item in data]
        if isinstance(data, str):
            return self._in_string(data, name) if self._pattern.search(data) else data
        is_echo = jsontext.as_text(data) in self.short and self._is_credential(_words(name))
        return MASK if is_echo else data

    def _in_string(self, text: str, name: str) -> str:
        """JSON is judged by its fields, and keeps its spelling if none of them is an echo."""
        with suppress(ValueError):
            if isinstance(data := jsontext.loads(text), dict | list):
                hidden = self._hide_short(data, name)
                return text if hidden == data else jsontext.dumps(hidden)
        return self._in_text(text, name)

    def _as_key(self, key: str) -> str:
        return key if key.isascii() and key.isalpha() else self._in_text(key, "")

    def _in_text(self, text: str, name: str) -> str:
        def shown(found: re.Match[str]) -> str:
            before = ESCAPE.sub(" ", text[max(found.start() - CONTEXT, 0) : found.start()])
            after = text[found.end() : found.end() + CONTEXT]
            label = _words(before) or _words(name[-CONTEXT:])
            return MASK if self._is_echo(label, before, after) else found[0]

        return self._pattern.sub(shown, text)

    def _is_echo(self, label: str, before: str, after: str) -> bool:
        if GOES_ON.match(after) or re.search(r"[A-Za-z0-9]\Z", before):
            return False
        return self._is_credential(label) or bool(NAMED_AFTER.match(_words(after)))

    def _is_credential(self, label: str) -> bool:
        is_header = bool(self.header) and f" {label}".endswith(f" {self.header}")
        return self.is_turned_down or is_header or bool(NAMED_BEFORE.search(label))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self.short, key=len, reverse=True))))


def _words(text: str) -> str:
    """`orderId`, `order_id:` and `Order ID` all read `order id`."""
    return " ".join(WORD.findall(text)).lower()
