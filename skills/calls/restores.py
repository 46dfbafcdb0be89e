"""A write that was open in a backup may have been sent since."""

import secrets
from dataclasses import replace

from django.utils import timezone

from approvals.lifecycle import locked
from approvals.models import Occasion
from approvals.notifications.outbox import announce_approval
from audit.actors import Actor
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls import verdicts
from skills.calls.models import Call, State, locked_call
from skills.calls.outcomes import finish
from skills.calls.questions import digest_of
from skills.catalog.references import destination_of


def make_unknown(call: Call, *, actor: Actor) -> None:
    """For a locked call. Identical writes are held until a reviewer says what became of it."""
    call.lease, call.lease_until = call.lease + 1, timezone.now()
    cause = _("It was open in a backup that has been restored, and may have been sent since.")
    # A job that was being followed keeps its 202, for a check to read.
    finish(call, replace(verdicts.unknown(cause), data=call.data), actor=actor)


def ask_afresh(approval_id: str, *, actor: Actor) -> None:
    """No vote from before counts, nor one that is repeated from a page or a script left open."""
    approval = locked(approval_id)
    call = locked_call(approval.call.id)
    # The summary is what the queue, the card, a batch, a reminder and the API all show.
    warning = _("Restored from a backup, so check that it was not done already:")
    if not call.summary.startswith(warning):
        call.summary = joined(warning, call.summary)
    # As if a worker had held it, so that only a success is taken for its outcome.
    call.lease += 1
    earlier = approval.digest
    # A digest that no longer fits, as the address has changed, must go on refusing the call.
    destination = destination_of(call.definition)
    still_fits = digest_of(call, destination) == earlier
    call.salt = secrets.token_hex(16)
    approval.digest = digest_of(call, destination) if still_fits else secrets.token_hex(32)
    approval.summary = call.summary
    call.save(update_fields=["summary", "lease", "salt"])
    approval.save(update_fields=["summary", "digest"])
    call.trail.record(
        "approval.edited",
        actor=actor,
        digest=approval.digest,
        earlier_digest=earlier,
        quorum=approval.quorum,
        votes_dropped=approval.votes.filter(dropped=False).update(dropped=True),
        restored=True,
    )
    announce_approval(approval, Occasion.EDITED)  # which replaces any notice without the warning


def doubt_step(step: Call, *, actor: Actor) -> None:
    """For a new step of a workflow that may have been carried out in the time that was lost."""
    if not step.is_write or step.is_settled:
        return
    step.was_restored = True
    step.save(update_fields=["was_restored"])
    if step.state == State.WAITING:
        ask_afresh(str(step.approval_id), actor=actor)
        step.refresh_from_db()
