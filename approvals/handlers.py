"""The interface between an approval and its subject, such as a call, in a higher layer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from django import forms
from django.db.models import Prefetch, prefetch_related_objects
from django.http import QueryDict

from accounts.models import Person
from approvals.cards import Card, Outcome
from approvals.models import Approval, Vote
from audit.actors import Actor
from audit.log import Trail
from audit.masking import MASK, Mask
from countersign.errors import Refused
from countersign.jsontext import Number


@dataclass(frozen=True)
class Question:
    """The part of an approval that an edit can change."""

    digest: str
    summary: str
    quorum: int
    amounts: dict[str, Number]


@dataclass(frozen=True)
class Edit:
    question: Question
    only_lowers: bool  # if so, the editor is no new requester, and their vote counts


@dataclass(frozen=True)
class Addressee:
    """Who is behind a request, and so can answer a reviewer's question."""

    person: Person | None
    agent: str = ""  # the name of an outside agent that waits for the result
    work: list[str] = field(default_factory=list)  # ids of the calls and runs, outermost call first


class Handler(Protocol):
    related: tuple[str, ...]  # what to prefetch for a list of approvals
    can_edit: bool

    def trail(self, approval: Approval) -> Trail: ...

    def addressee(self, approval: Approval) -> Addressee: ...

    def details(self, approval: Approval) -> dict[str, Any]:
        """The fields that the REST API adds to the approval's own."""

    def refresh_facts(self, approval: Approval) -> None:
        """Bring the card up to date. Called outside any transaction."""

    def card(self, approval: Approval, viewer: Person) -> Card: ...

    def outcome(self, approval: Approval) -> Outcome:
        """What became of the thing that was asked."""

    def demands_console(self, approval: Approval) -> bool:
        """Whether a vote from chat, or with a key, is refused."""

    def edit_form(self, approval: Approval, data: QueryDict | None) -> forms.Form:
        """A form whose cleaned data are the arguments for `edit`."""

    def editing(self, vote: Callable[[], Approval]) -> Approval:
        """Run the transaction that calls `edit`, and read beforehand whatever `edit` needs."""

    def edit(self, approval: Approval, arguments: Any, *, editor: Person) -> Edit | None:
        """Change what is asked, or raise Refused. None if these arguments change nothing."""

    def loggable_edit(self, approval: Approval, arguments: Any) -> tuple[Any, Mask]:
        """A refused edit's arguments as they may be logged, and the mask for its event."""

    def closed(self, approval: Approval, *, actor: Actor, reason: str) -> None:
        """Act on the final state, in the transaction that sets it."""


HANDLERS: dict[str, Handler] = {}


def handler_of(approval: Approval) -> Handler:
    return HANDLERS[approval.kind]


def trail_of(approval: Approval) -> Trail:
    return handler_of(approval).trail(approval)


def prefetch_votes(approvals: Sequence[Approval]) -> None:
    """Load who was asked and what they said, in a fixed number of queries."""
    votes = Prefetch("votes", Vote.objects.select_related("person"))
    prefetch_related_objects(approvals, votes, "votes__person__groups", "requesters", "questions")


def prefetch_subjects(approvals: Sequence[Approval]) -> None:
    """Likewise what they are about, which their cards and outcomes need."""
    for kind, handler in HANDLERS.items():
        prefetch_related_objects([it for it in approvals if it.kind == kind], *handler.related)


class Uneditable(ABC):
    can_edit = False

    @abstractmethod
    def instead_of_editing(self) -> str:
        """The message for a reviewer who tries to edit."""

    def edit_form(self, approval: Approval, data: QueryDict | None) -> forms.Form:
        raise Refused("conflict", self.instead_of_editing())

    def editing(self, vote: Callable[[], Approval]) -> Approval:
        return vote()

    def edit(self, approval: Approval, arguments: Any, *, editor: Person) -> Edit | None:
        raise Refused("conflict", self.instead_of_editing())

    def loggable_edit(self, approval: Approval, arguments: Any) -> tuple[Any, Mask]:
        return MASK, Mask()

    def refresh_facts(self, approval: Approval) -> None:  # noqa: B027
        """Nothing to refresh: the card was complete when the approval opened."""

    def demands_console(self, approval: Approval) -> bool:
        return False

    def outcome(self, approval: Approval) -> Outcome:
        return Outcome(approval.get_state_display(), "wait" if approval.is_pending else "plain")
