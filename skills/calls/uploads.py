"""The files that a call or a key may use."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import Key
from audit import jsontext
from audit.errors import Refused
from skills.calls.access import visible_with
from skills.calls.models import Call
from skills.catalog import files
from skills.catalog.grants import agent_of, granted_versions
from skills.catalog.models import File


def usable_by(call: Call) -> QuerySet[File]:
    if not (call.is_live or call.requester_id):
        return File.objects.filter(person=None, agent=None)  # made by the operator's evaluations
    theirs = files.owned_by(call.requester_id)
    return theirs | readable_with(call.key) if call.key and call.key.agent_id else theirs


def readable_with(key: Key) -> QuerySet[File]:
    """What a call made is part of its result, so a limited key gets it only with that."""
    owned = files.owned_by(key.holder.id)
    if key.person_id or not key.scope.is_limited:
        return owned
    return owned.filter(Q(call_id="") | Exists(visible_with(key).filter(pk=OuterRef("call_id"))))


def check_may_upload(key: Key) -> None:
    """A limited key stores a file only as the input of a skill that it may call."""
    if key.person_id or not key.scope.is_limited:
        return
    skills = (it.definition for it in granted_versions(agent_of(key), scope=key.scope))
    if not any(files.FILE_ID in jsontext.leaves(it.parameters) for it in skills):
        raise Refused("forbidden", _("No skill in this key's scope takes a file."))


def owning_agent(call: Call) -> str | None:
    """An agent that runs here serves many people, so its name opens none of their files."""
    return call.key.agent_id if call.key else None
