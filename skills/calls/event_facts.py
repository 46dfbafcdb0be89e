"""What the tables know about an event of the log, beyond what its payload says.

An erasure keeps who called which version and how it ended, and an event's header keeps their ids.
So an erased event can still be labelled and found, with nothing taken from what was erased.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from accounts.models import Person
from approvals.models import Approval
from audit.models import Event
from skills.calls import endings
from skills.calls.endings import Ending
from skills.calls.models import Call, SpotCheck, State
from skills.catalog.models import Agent, Skill, Version

Described = Iterator[tuple[Event, dict[str, Any]]]

ERASURES = ("log.erasure_requested", "log.erased")


def describe(events: Sequence[Event]) -> Described:
    erased = [it for it in events if it.is_erased]
    yield from _names(erased)
    yield from _exceptions(erased)
    yield from _erased_people([it for it in events if it.type in ERASURES])
    yield from _outcomes(
        [it for it in events if it.type == "call.failed"]
        + [it for it in erased if it.type == "call.settled"]
    )


def _names(events: list[Event]) -> Described:
    for kind, table in (("skill", Skill), ("agent", Agent)):
        for event, it in _subjects(events, kind, table.objects.only("name")):
            yield event, {kind: it.name}
    for event, version in _subjects(events, "version", Version.objects.all()):
        yield event, {"version": version.number, "risk": version.definition.risk}
    for kind in ("requester", "person"):
        for event, person in _subjects(events, kind, Person.objects.only("username")):
            yield event, {kind: person.username}


def _erased_people(events: list[Event]) -> Described:
    """These payloads stay for ever, so they hold no name. Their headers say whom they are about."""
    for event, person in _subjects(events, "person", Person.objects.only("username")):
        yield event, {"whose": person.username}


def _exceptions(events: list[Event]) -> Described:
    votes = [it for it in events if it.type == "approval.voted"]
    reviewed = Approval.objects.filter(by_requester=False).only("pk")
    for event, approval in _subjects(votes, "approval", reviewed.prefetch_related("requesters")):
        if any(it.id == event.actor_id for it in approval.requesters.all()):
            yield event, {"self_approved": True}
    checks = [it for it in events if it.type == "call.spot_checked"]
    wrong = SpotCheck.objects.filter(verdict=SpotCheck.Verdict.WRONG)
    for event, _check in _subjects(checks, "call", wrong):
        yield event, {"wrong": True}


def _outcomes(events: list[Event]) -> Described:
    calls = Call.objects.only(*endings.COLUMNS, "finished_at", "was_overturned")
    for event, call in _subjects(events, "call", calls):
        if event.type == "call.settled":
            # Only "not done" is ever overturned, and the call is then settled again.
            is_overturned = call.was_overturned and event.time < call.finished_at
            is_done = call.state == State.SUCCEEDED and not is_overturned
            yield event, {"outcome": (Ending.SUCCEEDED if is_done else Ending.FAILED).value}
        elif (ending := endings.ending_of(call)) in endings.UNSENT:
            yield event, {"outcome": ending.value}


def _subjects(events: list[Event], kind: str, rows: QuerySet[Any]) -> Iterator[tuple[Event, Any]]:
    ids = {it: id for it in events if (id := it.subjects.get(kind))}
    found = rows.in_bulk({*ids.values()})
    return ((event, found[id]) for event, id in ids.items() if id in found)
