"""An approval's votes and edits as people are told them: which votes count, and why not."""

from dataclasses import dataclass, field
from datetime import datetime

from django.utils.translation import gettext as _

from accounts.models import Person
from approvals.chat.models import Service
from approvals.eligibility import objection
from approvals.models import Approval, EditRecord, Vote


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A vote or, with no `vote`, an edit."""

    person: Person
    time: datetime
    comment: str
    vote: Vote | None = None
    counts: bool = True
    why_not: str = ""  # unless a later entry says so
    dropped: list[Person] = field(default_factory=list)  # whose votes the edit dropped

    @property
    def chat(self) -> str:
        """The chat service in which the vote was cast, if it was."""
        return str(dict(Service.choices).get(self.vote.via, "")) if self.vote else ""


def counts(vote: Vote, approval: Approval) -> bool:
    """Whether it counts now or, once the approval is closed, whether it did."""
    if vote.dropped:
        return False
    return not approval.is_pending or not objection(vote.person, approval)


def edits_on(approval: Approval) -> list[EditRecord]:
    return list(approval.edits.select_related("person"))


def history_of(approval: Approval) -> list[Entry]:
    votes, edits = approval.votes.all(), edits_on(approval)
    entries = [
        Entry(
            person=edit.person,
            time=edit.created_at,
            comment=edit.comment,
            dropped=[vote.person for vote in votes if vote.pk in edit.dropped_votes],
        )
        for edit in edits
    ]
    dropped_by_edits = {pk for edit in edits for pk in edit.dropped_votes}
    # An edit that is also a vote gives both its comment.
    said = {(edit.person_id, edit.comment) for edit in edits}
    for vote in votes:
        is_explained = (does_count := counts(vote, approval)) or vote.pk in dropped_by_edits
        entry = Entry(
            person=vote.person,
            time=vote.created_at,
            comment="" if (vote.person_id, vote.comment) in said else vote.comment,
            vote=vote,
            counts=does_count,
            why_not="" if is_explained else _what_became_of(vote.person, approval),
        )
        entries.append(entry)
    return sorted(entries, key=lambda it: it.time)


def _what_became_of(voter: Person, approval: Approval) -> str:
    if not voter.is_active:
        return _("%(who)s was switched off.") % {"who": voter}
    if objection(voter, approval):
        return _("%(who)s may no longer decide this.") % {"who": voter}
    return ""
