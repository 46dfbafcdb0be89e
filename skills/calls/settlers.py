"""Who settled an unknown write, and when. It is worded when shown, so no second copy of a name is
stored."""

from collections.abc import Iterable

from django.utils.timezone import localtime

from accounts.models import Person
from audit.actors import SYSTEM
from countersign.messages import gettext as _
from skills.calls.models import Call


def settled_by(call: Call) -> str:
    """A sentence, or nothing if the call's outcome was never unknown or still is."""
    if not _was_settled(call):
        return ""
    if "settler" not in vars(call):
        load_settlers([call])
    time = f"{localtime(call.finished_at):%Y-%m-%d %H:%M %Z}"
    if person := vars(call)["settler"]:
        return _("%(person)s settled it on %(time)s.") % {"person": str(person), "time": time}
    return _("It was settled on %s.") % time


def load_settlers(calls: Iterable[Call]) -> None:
    """For a list, in at most one query."""
    settled = [*filter(_was_settled, calls)]
    people = Person.objects.in_bulk({it.closed_by for it in settled} - {SYSTEM.id})
    for call in settled:
        vars(call)["settler"] = people.get(call.closed_by)


def _was_settled(call: Call) -> bool:
    return call.not_done_after is not None and call.is_settled
