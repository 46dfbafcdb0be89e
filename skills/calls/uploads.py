"""The files that a call may use."""

from django.db.models import QuerySet

from skills.calls.models import Call
from skills.catalog import files
from skills.catalog.models import File


def usable_by(call: Call) -> QuerySet[File]:
    if call.is_live or call.requester_id:
        return files.owned_by(call.requester_id, owning_agent(call))
    return File.objects.filter(person=None, agent=None)  # made by the operator's evaluations


def owning_agent(call: Call) -> str | None:
    """An agent that runs here serves many people, so its name opens none of their files."""
    return call.key.agent_id if call.key else None
