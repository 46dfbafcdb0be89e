"""Writing events. docs/proof.md describes the stored format, which must never change."""

import hashlib
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from django.db import connection
from django.utils import timezone

from audit import exceptions, journal
from audit.actors import Actor
from audit.masking import Mask
from audit.types import EVENT_TYPES
from countersign import jsontext
from countersign.ids import new_id
from countersign.sql import execute
from countersign.wording import wording_of

FORMAT = 1
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"
LONGEST_FACT = 32_000  # characters
SMALLEST_SHARE = 200
# No caller writes these. Masking them would let a "card" of `approve` blot out a vote.
OWN_FACTS = {
    *("by", "checks", "code", "decision", "digest", "duration_ms", "earlier_digest", "entrance"),
    *("expires_at", "group", "mode", "outcome", "quorum", "state", "tokens", "via"),
    *("question_id", "service", "unverified", "verdict", "wrong"),
}

# An event is added for each row that its `change` returns, which is one or none.
INSERT = """
    WITH change AS ({change}), event AS (
        INSERT INTO audit_event (id, time, type, header)
        SELECT ${0}, ${1}, ${2}, ${3} FROM change RETURNING number
    )
    INSERT INTO audit_payload (event_id, salt, text) SELECT number, ${4}, ${5} FROM event
    RETURNING 1
"""


@dataclass(frozen=True)
class Trail:
    """What all events about one thing share: its ids, its names, and what to hide."""

    subjects: Mapping[str, str | None] = field(default_factory=dict)
    labels: Mapping[str, Any] = field(default_factory=dict)
    mask: Mask = field(default_factory=Mask)
    whole: Collection[str] = ()  # the facts that are not cut, however long

    def keeping_whole(self, *facts: str) -> "Trail":
        return replace(self, whole=facts)

    def record(self, event_type: str, /, *, actor: Actor, **facts: Any) -> None:
        """Append an event, in the transaction that makes the change it tells of."""
        assert connection.in_atomic_block, "a change and its event commit together"
        self._append("SELECT", [], event_type, actor, facts)

    def record_with(
        self, change: str, values: list[Any], event_type: str, /, *, actor: Actor, **facts: Any
    ) -> bool:
        """Insert or update one row and append its event, in one statement.

        `change` is SQL that takes the `values`. If it touches no row, there is no event either.
        """
        return self._append(f"{change} RETURNING 1", values, event_type, actor, facts)

    def _append(
        self, change: str, values: list[Any], event_type: str, actor: Actor, facts: dict[str, Any]
    ) -> bool:
        assert event_type in EVENT_TYPES, f"{event_type} is not listed in audit.types"
        mask = self.mask.learning(list(facts.values()))
        hidden = {name: it if name in OWN_FACTS else mask.hide(it) for name, it in facts.items()}
        said = {
            name: it if name in OWN_FACTS else mask.hide_keys(it, spare_names=name != "data")
            for name, it in {**self.labels, **hidden}.items()
        }
        said = {name: it if name in self.whole else _cut(it) for name, it in said.items()}
        named = {"kind": actor.kind, "name": actor.name}
        worded = {"wording": wording} if (wording := wording_of(said)) else {}
        payload = jsontext.as_text({**said, **worded, "actor": named}, sort_keys=True)
        event_id, time, salt = new_id("evt"), timezone.now(), secrets.token_hex(16)
        header = jsontext.canonical(
            {
                "format": FORMAT,
                "id": event_id,
                "time": time.strftime(TIME_FORMAT),
                "type": event_type,
                "actor": actor.id,
                "subjects": {kind: id for kind, id in self.subjects.items() if id},
                "payload": salted_digest(salt, payload),
            }
        )
        statement = _statement(change, len(values))
        if not execute(statement, *values, event_id, time, event_type, header, salt, payload):
            return False
        exceptions.flag(event_id, event_type, said)
        journal.note(event_type, self.subjects, said)
        return True


@cache
def _statement(change: str, values: int) -> str:
    return INSERT.format(*range(values + 1, values + 7), change=change)


def salted_digest(salt: str, text: str) -> str:
    return hashlib.sha256(bytes.fromhex(salt) + text.encode()).hexdigest()


def _cut(fact: Any, room: int = LONGEST_FACT) -> Any:
    """Shorten the long parts of a fact and say so, leaving the short parts beside them whole."""
    if fact is None or isinstance(fact, bool):
        return fact
    text = fact if isinstance(fact, str) else jsontext.dumps(fact)
    if len(text) <= room:
        return fact
    if not isinstance(fact, dict | list) or room < len(fact) * SMALLEST_SHARE:
        return f"{text[:room]}… [cut: {len(text)} characters in all]"
    sizes = [len(jsontext.dumps(it)) for it in (fact.values() if isinstance(fact, dict) else fact)]
    short = [size for size in sizes if size <= room // len(fact)]
    share = (room - sum(short)) // max(len(fact) - len(short), 1)
    if isinstance(fact, list):
        return [_cut(item, share) for item in fact]
    return {_cut(key, SMALLEST_SHARE): _cut(item, share) for key, item in fact.items()}
