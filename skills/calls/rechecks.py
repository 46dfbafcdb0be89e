"""What is checked again, besides `decide`, just before a stored call is sent. Each may refuse."""

from datetime import datetime

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls import duplicates, questions
from skills.calls.decisions import Checklist, Decision
from skills.calls.models import Call
from skills.catalog.references import Destination


def _was_approved(call: Call) -> bool:
    return call.is_live and bool(
        call.definition.risk == "high" or call.approval_id or call.standing_id
    )


def check_as_it_was_approved(call: Call, decision: Decision, checklist: Checklist) -> None:
    if _was_approved(call):
        with checklist.checking("digest"):
            questions.check_digest(call, decision.destination)
    decision.enforce(call, checklist)


def check_votes_and_twins(call: Call, decision: Decision, checklist: Checklist) -> None:
    if _was_approved(call):
        with checklist.checking("votes"):
            questions.check_votes(call, decision)
            questions.check_in_time(call)
    with checklist.checking("duplicates"):
        duplicates.check_alone(call)


def check_connection(destination: Destination, *, unchanged_since: datetime) -> None:
    # Only the backend that got the first attempt can recognise its key.
    if destination.connection and destination.connection.updated_at > unchanged_since:
        message = _("The connection %s has changed, so the call was not sent again.")
        raise Refused("forbidden", message % destination.name)
