"""Switching a person off, and withdrawing the work of people who have no access.

The gate sends nothing for them from the moment that they lose it. So withdrawing can follow in
transactions of its own, and no locked row holds up the switch. The sweep goes by who has no access
now, whichever way they lost it, and so also finds a call that was being admitted at that moment.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.models import Person, without_access
from accounts.people import switch_off
from approvals.lifecycle import close, locked
from approvals.models import Approval
from audit.actors import SYSTEM, Actor
from audit.erasure import request_erasure
from audit.models import Erasure
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english
from countersign.time_limits import refusing_when_busy, waiting_at_most
from skills.calls.cancellations import cancel_unsent
from skills.calls.models import LOOKUPS, Call, Mode, State
from skills.runs.models import OPEN, Run
from skills.runs.requests import halt
from skills.workflows import engine

Step = Callable[[Any, Actor], None]

PATIENCE = 0.2  # seconds for a row that somebody else has locked


def offboard(person: Person, *, erases: bool, actor: Actor) -> Erasure | None:
    """Switch the person off, withdraw their work and, if asked, start erasing their records."""
    if actor.id == person.id:
        raise Refused("forbidden", _("Another administrator must switch you off."))
    with refusing_when_busy(), transaction.atomic():
        switch_off(person, actor=actor)
        erasure = request_erasure(actor=actor, person_id=person.id) if erases else None
    with suppress(Refused):  # the sweep takes what is busy
        withdraw_for(person, actor)
    return erasure


def withdraw_for(person: Person, actor: Actor) -> int:
    """Returns how much it withdrew. Refuses if any was busy, after it has withdrawn the rest."""
    return _withdraw(without_access().filter(pk=person.pk), actor)


def sweep() -> None:
    with suppress(Refused):
        if without_access().exists():
            _withdraw(without_access(), SYSTEM)


def calls_of(people: QuerySet[Person]) -> QuerySet[Call]:
    """Tries, and the reads that Countersign makes itself, end by themselves in a moment."""
    calls: QuerySet[Call] = Call.objects.filter(requester__in=people, mode=Mode.LIVE)
    return calls.exclude(entrance__in=LOOKUPS)


def open_runs_of(people: QuerySet[Person]) -> QuerySet[Run]:
    runs: QuerySet[Run] = Run.objects.filter(requester__in=people, mode=Mode.LIVE, state__in=OPEN)
    return runs


def approvals_asked_by(people: QuerySet[Person]) -> QuerySet[Approval]:
    """Not those that they only edited, which are still another person's request."""
    return Approval.objects.filter(
        Q(call__requester__in=people)
        | Q(move__flow__call__requester__in=people)
        | Q(publication__publisher__in=people.values("username")),
        state=Approval.State.PENDING,
    )


def _withdraw(people: QuerySet[Person], actor: Actor) -> int:
    count, problems = 0, []
    for step, row in _withdrawable(people):
        try:
            with refusing_when_busy(), in_english(), transaction.atomic():  # noqa: SIM117
                with waiting_at_most(PATIENCE):
                    step(row, actor)
            count += 1
        except Exception as error:  # one row must not keep the others waiting
            problems.append(error)
    if problems:
        raise min(problems, key=lambda it: isinstance(it, Refused))
    return count


def _withdrawable(people: QuerySet[Person]) -> Iterator[tuple[Step, Any]]:
    """From the outside in, so that nothing goes on because what it waited for has ended. Each kind
    is read only after the last: a vote that gets in first leaves a queued call."""
    calls = calls_of(people)
    kinds: dict[Step, QuerySet[Any]] = {
        _stop_workflow: calls.filter(state=State.RUNNING, flow__stopped_by=""),
        _cancel_run: open_runs_of(people),
        _close_approval: approvals_asked_by(people),
        _cancel_call: calls.filter(state=State.QUEUED, lease=0),
    }
    return ((step, row) for step, rows in kinds.items() for row in rows.order_by("created_at"))


def _stop_workflow(call: Call, actor: Actor) -> None:
    engine.stop(call, actor=actor)


def _cancel_run(run: Run, actor: Actor) -> None:
    halt(run, actor=actor, reason=_reason())


def _close_approval(approval: Approval, actor: Actor) -> None:
    if (approval := locked(approval.id)).is_pending:
        close(approval, Approval.State.CANCELLED, actor=actor, reason=_reason())


def _cancel_call(call: Call, actor: Actor) -> None:
    cancel_unsent(Call.objects.filter(pk=call.id), actor=actor, reason=_reason())


def _reason() -> str:
    return _("The person who asked no longer has access.")
