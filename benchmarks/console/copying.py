"""Copies of what one story stored, about other people, skills and orders, at other times.

The copies are whole: their events verify, and are indexed as the indexer would have done it. Only
an approval's digest is made up, so the gate would refuse to send a copy that someone approved.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db import connection, transaction
from django.db.models import AutoField, Model

from approvals.models import Approval, Vote
from audit import index
from audit.log import TIME_FORMAT, salted_digest
from audit.models import Event
from audit.search import FACETS
from audit.tokens import facet, facets_of, fold, tokens
from benchmarks.console.stories import REASON, SMALL_AMOUNT, Scene
from countersign.ids import new_id
from skills.calls.models import Call
from skills.runs.models import Run, Step

TABLES: list[type[Model]] = [Approval, Approval.requesters.through, Vote, Call, Run, Step]
OWN_ID = r"(?:call|appr|run|evt)_[0-9a-z]{20}"
DIGEST = r"[0-9a-f]{64}"
TIME = r"\d{4}-\d\d-\d\d[ Tt]\d\d:\d\d:\d\d(?:\.\d+)?(?:[Zz]|\+00(?::00)?)"
REASONS = [
    *(REASON, "物流延迟三天，客户不满意", "尺码不合适，申请退货", "收到的颜色不对"),
    *("The parcel arrived damaged", "Delivery was three days late", "Wrong size was sent"),
]
COPY_EVENTS = "COPY audit_event (number, id, time, type, header) FROM STDIN"
COPY_PAYLOADS = "COPY audit_payload (event_id, salt, text) FROM STDIN"


def particulars(scene: Scene, picks: dict[str, int], amount: float, reason: str) -> list[str]:
    """All that a copy changes by choice. `picks` chooses a skill of each risk."""
    desk, words = scene.desk, [scene.order, str(amount), reason]
    words += [desk.agent.id, desk.agent.name, desk.agent.definition.label, desk.key.id]
    for person in (scene.requester, *scene.reviewers):
        words += [person.id, person.username, person.full_name]
    for risk, skills in desk.skills.items():
        skill = skills[picks.get(risk, 0)]
        words += [skill.id, skill.name, str(skill.live_id), skill.draft.title]
    return words


@dataclass
class Batch:
    """Rows on their way into the database, by the COPY that takes them."""

    next_number: int
    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    rows: dict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: defaultdict(list))

    @transaction.atomic
    def store(self) -> None:
        with connection.cursor() as cursor:
            # No triggers, and so no checks of foreign keys, which would take most of the time.
            cursor.execute("SET LOCAL session_replication_role = replica")
            for statement, lines in self.lines.items():
                with cursor.copy(statement) as copy:
                    copy.write("".join(lines))
            for statement, rows in self.rows.items():
                with cursor.copy(statement) as copy:
                    for row in rows:
                        copy.write_row(row)


class Original:
    """What a story stored, with a numbered gap wherever a copy differs."""

    def __init__(
        self, scene: Scene, keys: dict[type[Model], set[Any]], events: list[Event]
    ) -> None:
        self.calls, self.events = len(keys[Call]), len(events)
        self._start, self._pause, self._end = events[0].time, scene.pause, events[-1].time
        self._words = particulars(scene, {}, SMALL_AMOUNT, REASON)
        self._chosen = len(self._words)
        self._spellings = [*self._words, *map(fold, self._words)]
        longest_first = sorted(self._spellings, key=len, reverse=True)
        self._varying = re.compile("|".join([OWN_ID, DIGEST, TIME, *map(re.escape, longest_first)]))
        self._tables = [(sql, self._with_gaps(text)) for sql, text in _dump(keys)]
        self._events = [self._event(event) for event in events]
        self._times = {
            at: datetime.fromisoformat(word.upper())
            for at, word in enumerate(self._words)
            if re.fullmatch(TIME, word)
        }

    def copy(
        self,
        into: Batch,
        chosen: list[str],
        start: datetime,
        wait: timedelta,
        chance: random.Random,
    ) -> None:
        def moved(time: datetime) -> datetime:
            has_waited = self._pause and self._pause <= time <= self._end
            return start + (time - self._start) + (wait if has_waited else timedelta())

        words = [*chosen]
        for at, word in enumerate(self._words[self._chosen :], self._chosen):
            if at in self._times:
                words.append(moved(self._times[at]).strftime(TIME_FORMAT))
            else:
                prefix, is_id, _rest = word.partition("_")
                words.append(new_id(prefix) if is_id else chance.randbytes(32).hex())
        for statement, text in self._tables:
            into.lines[statement].append(text.format(*words))
        folded = [*map(fold, words)]
        for event in self._events:
            event.copy(into, words, folded, moved(event.source.time))

    def _with_gaps(self, text: str) -> str:
        def gap(found: re.Match[str]) -> str:
            if found[0] in self._spellings:
                return f"{{{self._spellings.index(found[0]) % self._chosen}}}"
            if found[0] not in self._words:
                self._words.append(found[0])
            return f"{{{self._words.index(found[0])}}}"

        return self._varying.sub(gap, text.replace("{", "{{").replace("}", "}}"))

    def _event(self, event: Event) -> "_Event":
        entry = event.searchentry
        header = self._with_gaps(event.header.replace(event.fields["payload"], "DIGEST"))
        payload = self._with_gaps(event.payload.text)
        lines = {line: self._with_gaps(line) for line in entry.text.split("\n")}
        changing = [it for line, it in lines.items() if self._varying.search(line)]
        fixed = "\n".join(line for line in lines if not self._varying.search(line))
        named = {
            facet(name, word): (name, self._words.index(word))
            for name in FACETS
            for word in self._words
        }
        others = set(entry.facets) - named.keys() - set(facets_of(event.time))
        return _Event(
            source=event,
            id=self._words.index(event.id),
            header=header,
            payload=payload,
            fixed_text=fixed,
            fixed_tokens=",".join(map(str, set[int]().union(*map(tokens, fixed.split("\n"))))),
            changing_lines=changing,
            fixed_facets=[*map(str, others)],
            changing_facets=[named[it] for it in entry.facets if it in named],
        )


@dataclass(frozen=True)
class _Event:
    source: Event
    id: int  # the number of its gap
    header: str
    payload: str
    fixed_text: str
    fixed_tokens: str
    changing_lines: list[str]
    fixed_facets: list[str]
    changing_facets: list[tuple[str, int]]

    def copy(self, into: Batch, words: list[str], folded: list[str], time: datetime) -> None:
        number, salt, payload = (
            into.next_number,
            self.source.payload.salt,
            self.payload.format(*words),
        )
        into.next_number += 1
        header = self.header.format(*words).replace("DIGEST", salted_digest(salt, payload))
        into.rows[COPY_EVENTS].append((number, words[self.id], time, self.source.type, header))
        into.rows[COPY_PAYLOADS].append((number, salt, payload))
        lines = [line.format(*folded) for line in self.changing_lines]
        held = [self.fixed_tokens, *map(_tokens_of, lines)]  # the index minds no repeats
        facets = [_facet(name, words[at]) for name, at in self.changing_facets]
        facets += [*self.fixed_facets, _periods_of(time.replace(microsecond=0))]
        text = "\n".join([self.fixed_text, *lines])
        into.rows[index.COPY].append((number, time, text, _array(held), _array(facets)))


def stored_keys() -> dict[type[Model], set[Any]]:
    return {table: set(table._default_manager.values_list("pk", flat=True)) for table in TABLES}


def _dump(keys: dict[type[Model], set[Any]]) -> Iterator[tuple[str, str]]:
    """For each table, the COPY that takes its rows, and these rows."""
    for table, its_keys in keys.items():
        fields = [
            it for it in table._meta.fields if not (it.generated or isinstance(it, AutoField))
        ]
        name, columns = table._meta.db_table, ", ".join(f'"{it.column}"' for it in fields)
        query = f"COPY (SELECT {columns} FROM {name} WHERE id = ANY(%s) ORDER BY id) TO STDOUT"
        if its_keys:
            with connection.cursor() as cursor, cursor.copy(query, [list(its_keys)]) as copy:
                text = b"".join(copy).decode()
            yield f"COPY {name} ({columns}) FROM STDIN", text


@lru_cache(maxsize=10_000)
def _tokens_of(line: str) -> str:
    return ",".join(map(str, tokens(line)))


@lru_cache(maxsize=10_000)
def _facet(name: str, value: str) -> str:
    return str(facet(name, value))


@lru_cache(maxsize=4)
def _periods_of(second: datetime) -> str:
    return ",".join(map(str, facets_of(second)))


def _array(numbers: Iterable[str]) -> str:
    return f"{{{','.join(numbers)}}}"
