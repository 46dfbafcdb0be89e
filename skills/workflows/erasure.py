"""Erasing what a workflow's moves hold, and a person's comments in other people's work."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from approvals.erasure import erase_summaries
from approvals.models import Approval, Notification, Vote
from audit.erasure import BATCH, events_about
from audit.log import OWN_FACTS
from audit.masking import MASK, Mask
from audit.models import Erasure, Event
from countersign import jsontext
from countersign.messages import edited
from skills.calls.erasure import family_of, open_calls
from skills.calls.models import Call
from skills.runs.models import Memory, Run, Step
from skills.workflows.models import Move

EMPTY_QUESTION = {"summary": "", "preview": {}, "salt": ""}

SHORTEST_DISTINCTIVE = 6  # bytes. "ok" is found only where Countersign itself puts a comment.
# Countersign's own words, which a comment such as "rejected" must not disturb.
STRUCTURE = {
    *OWN_FACTS,
    *("actor", "agent", "requester", "risk", "skill", "version", "step"),
    *("role", "type", "id", "name", "tool", "key", "decision", "reason", "status", "advice"),
    *("origin", "source", "call"),
}
IN_A_CALL = (
    *("message", "summary", "usage_notes", "note", "arguments", "unedited", "logged_arguments"),
    *("data", "hidden", "affects", "words", "logged_words", "origins"),
)


def open_confirmations() -> list[str]:
    """A workflow that is under way reads their votes."""
    return _approvals_of(Move.objects.filter(flow__in=open_calls()))


def erase_moves(erasure: Erasure) -> int:
    stale = Move.objects.filter(flow__call__is_erased=True).exclude(question=EMPTY_QUESTION)
    ids = list(stale.values_list("pk", flat=True)[:BATCH])
    erase_summaries(_approvals_of(Move.objects.filter(pk__in=ids)))
    return Move.objects.filter(pk__in=ids).update(question=EMPTY_QUESTION, data={}, message="")


def _approvals_of(moves: QuerySet[Move]) -> list[str]:
    return list(moves.exclude(approval=None).values_list("approval", flat=True))


@dataclass(frozen=True)
class Quotes:
    texts: frozenset[str]
    not_only_theirs: str = ""  # what was asked before they said anything

    def hide(self, value: Any, field: str) -> Any:
        if field == "facts" or (field == "message" and isinstance(value, dict)):
            return self._hide_in_step(value)
        if field == "message" and isinstance(value, str):
            value = edited(value, self._hide_ending)
        if isinstance(value, dict) and value.keys() == {"by", "comment"}:  # a confirmation's result
            return value | {"comment": ""} if value["comment"] in self.texts else value
        return self._mask.hide(value)

    def _hide_ending(self, text: str) -> str:
        """A comment ends a message, or is the whole of one of its parameters."""
        for ending in (f"{it}{stop}" for it in self.texts for stop in ("", ".")):
            if text == ending or text.endswith(f" {ending}"):
                text = text.removesuffix(ending) + MASK
        return text

    def _hide_in_step(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: it if key in STRUCTURE else self._hide_in_step(it) for key, it in value.items()
            }
        return (
            [*map(self._hide_in_step, value)] if isinstance(value, list) else self._mask.hide(value)
        )

    def is_in(self, event: Event) -> bool:
        message = event.facts.get("message")
        is_named = isinstance(message, str) and any(f" {it}" in message for it in self._short)
        said = [it for name, it in event.facts.items() if name not in STRUCTURE]
        return is_named or self._mask.hide(said) != said

    @cached_property
    def _short(self) -> frozenset[str]:
        return self.texts - self._mask.values

    @cached_property
    def _mask(self) -> Mask:
        long = (
            it for it in self.texts if len(it.replace(MASK, "").encode()) >= SHORTEST_DISTINCTIVE
        )
        return Mask(values=frozenset(it for it in long if it not in self.not_only_theirs))


def trace_comments(erasure: Erasure, events: list[Event]) -> Iterator[Event]:
    """Takes them out of the rows that repeat them, and returns the events that do."""
    for event in events:
        is_for_another = event.subjects.get("requester") != erasure.person_id
        if event.actor_id == erasure.person_id and is_for_another and (texts := _said_in(event)):
            yield from _erase(texts, event)


def _said_in(event: Event) -> frozenset[str]:
    """As the log has it, which may be masked, and as it was typed."""
    subjects, said = event.subjects, {event.facts.get("comment", "")}
    if event.type == "approval.voted":
        votes = Vote.objects.filter(approval=subjects["approval"], person=event.actor_id)
        # Of a call's votes, only a rejection passes its comment on.
        passed_on = votes.filter(Q(decision=Vote.Decision.REJECT) | Q(approval__move__isnull=False))
        said = (
            {*said, *passed_on.values_list("comment", flat=True)} if passed_on.exists() else set()
        )
    elif event.type == "call.settled":
        closed = Call.objects.filter(pk=subjects["call"], closed_by=event.actor_id)
        said |= {it.partition(" done. ")[2] for it in closed.values_list("message", flat=True)}
    elif event.type == "run.continued":
        replies = Step.objects.filter(run=subjects["run"], kind=Step.Kind.USER)
        said = {it.text for it in replies if it.facts.get("by") == event.facts["actor"]["name"]}
    return frozenset(it.strip() for it in said) - {""}


def _erase(texts: frozenset[str], source: Event) -> Iterator[Event]:
    subjects = source.subjects
    family = family_of([subjects["call"]] if "call" in subjects else [])
    awaiting = Step.objects.filter(call__in=family).values_list("run", flat=True)
    delegated = Run.objects.filter(parent__in=family).values_list("pk", flat=True)
    runs = {*awaiting, *delegated, *([subjects["run"]] if "run" in subjects else [])}
    steps = Step.objects.filter(run__in=runs)
    family |= family_of(steps.exclude(call=None).values_list("call", flat=True))
    calls = Call.objects.filter(pk__in=family)
    since = source.time
    asked = calls.filter(created_at__lt=since).values_list("arguments", "words")
    quotes = Quotes(texts, jsontext.dumps(list(asked)))

    _hide_in(calls.filter(finished_at__gte=since), quotes, *IN_A_CALL)
    _hide_in(Move.objects.filter(flow__in=family), quotes, "message", "data", "question")
    _hide_in(Run.objects.filter(pk__in=runs), quotes, "input", "output", "message", "task")
    is_reply = source.type == "run.continued"  # its step is stored before its event
    _hide_in(steps if is_reply else steps.filter(created_at__gte=since), quotes, "message", "facts")
    _hide_in(Memory.objects.filter(run__in=runs, saved_at__gte=since), quotes, "text")
    approvals = Approval.objects.filter(Q(call__in=family) | Q(move__flow__in=family))
    _hide_in(approvals.filter(created_at__gte=since), quotes, "summary")
    about = [*family, *approvals.values_list("pk", flat=True)]
    _hide_in(Notification.objects.filter(about__in=about), quotes, "summary")
    for run in Run.objects.filter(pk__in=runs, shares__isnull=False).distinct():
        _hide_in(run.shares.all(), quotes, "said", "calls")
    return (it for it in events_about([*about, *runs]) if it.time >= since and quotes.is_in(it))


def _hide_in(rows: QuerySet[Any], quotes: Quotes, *fields: str) -> None:
    for row in rows:
        hidden = {name: quotes.hide(getattr(row, name), name) for name in fields}
        if changed := {name: it for name, it in hidden.items() if it != getattr(row, name)}:
            rows.model.objects.filter(pk=row.pk).update(**changed)
