"""The part of a handler that is the same for whatever must be taken or left as it was asked."""

from abc import ABC, abstractmethod
from typing import Any

from django import forms
from django.http import QueryDict

from accounts.models import Person
from approvals.cards import Outcome
from approvals.handlers import Edit
from approvals.models import Approval
from audit.errors import Refused
from audit.masking import MASK, Mask


class Uneditable(ABC):
    can_edit = False

    @abstractmethod
    def instead_of_editing(self) -> str:
        """What to tell a reviewer who tries."""

    def edit_form(self, approval: Approval, data: QueryDict | None) -> forms.Form:
        raise Refused("conflict", self.instead_of_editing())

    def edit(self, approval: Approval, arguments: Any, *, editor: Person) -> Edit | None:
        raise Refused("conflict", self.instead_of_editing())

    def loggable_edit(self, approval: Approval, arguments: Any) -> tuple[Any, Mask]:
        return MASK, Mask()

    def refresh_facts(self, approval: Approval) -> None:  # noqa: B027
        """Its card was complete when it was asked."""

    def outcome(self, approval: Approval) -> Outcome:
        return Outcome(approval.get_state_display(), "wait" if approval.is_pending else "plain")
