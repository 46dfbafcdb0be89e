"""Looking at an approval, and approving, rejecting or editing it."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Literal

from django.db import transaction
from django.utils import timezone

from accounts.models import Person
from accounts.signing_in.second_factor import check_may_use_a_key
from approvals.cards import Card
from approvals.eligibility import is_requester, objection, valid_votes, votes_on
from approvals.handlers import Edit, handler_of, trail_of
from approvals.lifecycle import close, is_due, locked, pass_deadlines
from approvals.models import Approval, EditRecord, Occasion, Vote
from approvals.notifications.outbox import announce_approval
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english, is_english
from countersign.sql import insert
from countersign.time_limits import refusing_when_busy

LONGEST_COMMENT = 2000
IN_THE_CONSOLE = ("card", "batch", "run")

Via = Literal["card", "batch", "run", "api", "slack", "feishu"]


@dataclass(frozen=True)
class Ballot:
    decision: str  # a Vote.Decision
    digest: str  # of what the person was looking at
    via: Via
    comment: str = ""  # with an edit, its reason
    arguments: Any = None  # with an approval, the ones to change


def view(approval: Approval, *, person: Person) -> Card:
    """The card, with fresh facts. Whatever someone who may decide is shown gets logged."""
    handler = handler_of(approval)
    if not approval.is_pending or objection(person, approval):
        return handler.card(approval, person)
    with in_english():
        handler.refresh_facts(approval)
        card = handler.card(approval, person)
    with transaction.atomic():
        trail_of(approval).record(
            "approval.viewed", actor=person.actor, digest=approval.digest, card=card.for_the_log()
        )
    return card if is_english() else handler.card(approval, person)


@in_english()
def decide(approval_id: str, ballot: Ballot, *, person: Person) -> Approval:
    """Cast a vote, and close the approval if that decides it. A refusal is logged and raised."""
    try:
        with refusing_when_busy():
            vote = partial(_decide_in_time, approval_id, ballot, person)
            if ballot.arguments is None:
                return vote()
            return handler_of(Approval.objects.get(pk=approval_id)).editing(vote)
    except Refused as refusal:
        with transaction.atomic():
            trail = trail_of(approval := Approval.objects.get(pk=approval_id))
            if ballot.arguments is not None:
                edit, mask = handler_of(approval).loggable_edit(approval, ballot.arguments)
                ballot, trail = (
                    replace(ballot, arguments=edit),
                    replace(trail, mask=mask | trail.mask),
                )
            facts = {"code": refusal.code, "message": refusal.message, "ballot": asdict(ballot)}
            trail.record("approval.refused", actor=person.actor, **facts)
        raise


def _decide_in_time(approval_id: str, ballot: Ballot, person: Person) -> Approval:
    with transaction.atomic():
        if not is_due(approval := locked(approval_id)):
            _decide(approval, ballot, person)
            return approval
        pass_deadlines(approval_id)  # which stands even if the vote is refused
    with transaction.atomic():
        _decide(approval := locked(approval_id), ballot, person)
        return approval


def _decide(approval: Approval, ballot: Ballot, person: Person) -> None:
    if reason := objection(person, approval):
        raise Refused("forbidden", reason)
    if ballot.via == "api":
        check_may_use_a_key(person)
    if ballot.via not in IN_THE_CONSOLE and handler_of(approval).demands_console(approval):
        raise Refused("forbidden", _("This skill is decided only in the console."))
    edits = ballot.decision == Vote.Decision.APPROVE and ballot.arguments is not None
    earlier = [it for it in votes_on(approval.id) if it.person == person and not it.dropped]
    repeated = any((it.decision, it.digest) == (ballot.decision, ballot.digest) for it in earlier)
    if (
        _was_carried_out(approval, ballot, person)
        if edits
        else repeated and not approval.is_pending
    ):
        return
    _check_open(approval, ballot)
    if edits and (edit := handler_of(approval).edit(approval, ballot.arguments, editor=person)):
        # Agents are told the reason, and it may well quote the old value or the new.
        ballot = replace(ballot, comment=trail_of(approval).mask.hide_text(ballot.comment))
        _apply(edit, approval, person, ballot.comment)
        if not edit.only_lowers and not approval.by_requester:
            approval.requesters.add(person)
            return
        repeated = False
    if not repeated:
        _vote(approval, ballot, person, earlier)
    if ballot.decision == Vote.Decision.REJECT:
        close(approval, Approval.State.REJECTED, actor=person.actor, reason=ballot.comment)
    elif len(valid_votes(approval)) >= approval.quorum:
        close(approval, Approval.State.APPROVED, actor=person.actor)


def _was_carried_out(approval: Approval, edit: Ballot, person: Person) -> bool:
    """Whether this is an edit sent again, as by a client that never got the first reply."""
    if not isinstance(edit.arguments, dict) or (
        approval.is_pending and edit.digest == approval.digest
    ):
        return False
    now = handler_of(approval).details(approval)["arguments"] or {}
    voted = approval.votes.filter(person=person, decision=edit.decision, dropped=False)
    return all(now.get(name) == value for name, value in edit.arguments.items()) and voted.exists()


def _check_open(approval: Approval, ballot: Ballot) -> None:
    if not approval.is_pending:
        states = {
            "approved": _("approved"),
            "rejected": _("rejected"),
            "expired": _("expired"),
            "cancelled": _("withdrawn"),
        }
        raise Refused("closed", _("This is no longer waiting: %s.") % states[approval.state])
    if approval.expires_at <= timezone.now():
        raise Refused("closed", _("This has expired."))
    if ballot.digest != approval.digest:
        raise Refused("stale_digest", _("This was edited after you opened it. Look at it again."))


def _apply(edit: Edit, approval: Approval, editor: Person, comment: str) -> None:
    before = approval.digest
    for name, value in asdict(edit.question).items():
        setattr(approval, name, value)
    approval.save(update_fields=list(asdict(edit.question)))
    dropped = list(approval.votes.filter(dropped=False).values_list("pk", flat=True))
    approval.votes.filter(pk__in=dropped).update(dropped=True)
    EditRecord.objects.create(
        approval=approval, person=editor, comment=comment, dropped_votes=dropped
    )
    trail_of(approval).record(
        "approval.edited",
        actor=editor.actor,
        digest=approval.digest,
        earlier_digest=before,
        quorum=approval.quorum,
        votes_dropped=len(dropped),
        comment=comment,
        only_lowers=edit.only_lowers,
    )
    announce_approval(approval, Occasion.EDITED)


def _vote(approval: Approval, ballot: Ballot, person: Person, earlier: list[Vote]) -> None:
    for vote in earlier:
        vote.dropped = True
        vote.save(update_fields=["dropped"])
    vote = Vote(
        approval=approval,
        person=person,
        decision=ballot.decision,
        digest=approval.digest,
        comment=ballot.comment,
        via=ballot.via,
    )
    insert(vote)
    trail_of(approval).record(
        "approval.voted",
        actor=person.actor,
        decision=ballot.decision,
        digest=approval.digest,
        comment=ballot.comment,
        via=ballot.via,
        self_approved=not approval.by_requester and is_requester(person, approval),
    )
