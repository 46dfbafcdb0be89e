"""Verifying the live log, daily or on request, and keeping the result for the console."""

from datetime import timedelta

from django.db import DataError, IntegrityError, ProgrammingError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.actors import SYSTEM, Actor
from audit.log import Trail
from audit.models import Seal, Verification
from audit.proof import live
from audit.proof.checkpoints import Altered, Checkpoint, own_key
from countersign.locks import alone, lock
from countersign.workers import wake

EVERY = timedelta(days=1)
TASK = "audit.tasks.verify_log"


def last_verification() -> Verification | None:
    return Verification.objects.exclude(finished_at=None).order_by("finished_at").last()


def under_way() -> Verification | None:
    return Verification.objects.filter(finished_at=None).order_by("created_at").first()


@transaction.atomic
def request_verification(earlier: Checkpoint | None = None, *, actor: Actor) -> Verification:
    """Have a worker verify the log. A second click finds the first one's request."""
    lock("audit.verifications")
    verification, _is_new = Verification.objects.get_or_create(
        finished_at=None, earlier=earlier.note if earlier else "", defaults={"actor": actor}
    )
    wake(TASK, verification.id)
    return verification


def verify_requested(verification_id: str) -> None:
    with alone(verification_id) as is_alone:
        waiting = Verification.objects.filter(pk=verification_id, finished_at=None)
        if is_alone and (verification := waiting.first()):
            carry_out(verification)


def carry_out(verification: Verification) -> None:
    earlier = [own_key().open(verification.earlier)] if verification.earlier else []
    try:
        tally = live.verify(earlier)
        verification.events, verification.erased = tally.events, tally.erased
    except Altered as error:
        verification.problem = error.message
    except (IntegrityError, DataError, ProgrammingError, LookupError, ValueError) as error:
        # Only tampering puts the tables in such a state. Crashing would leave the last good result.
        verification.problem = _("Its tables cannot be read: %s") % str(error).partition("\n")[0]
    with transaction.atomic():
        verification.finished_at = timezone.now()
        verification.save()
        Trail({"verification": verification.id}).record(
            "log.verified",
            actor=verification.actor,
            outcome="failed" if verification.problem else "succeeded",
            events=verification.events,
            message=verification.problem,
            checkpoint=verification.earlier,
        )


def sweep() -> None:
    """Ask for the daily verification, and wake one that a worker or the broker lost."""
    yesterday = timezone.now() - EVERY
    oldest = Seal.objects.order_by("size").first()
    recent = Verification.objects.filter(finished_at__gt=yesterday)
    if waiting := under_way():
        wake(TASK, waiting.id)
    elif oldest and oldest.time < yesterday and not recent.exists():
        request_verification(actor=SYSTEM)
