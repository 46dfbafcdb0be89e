"""What has become of an exception since: whether it was settled, by whom and how."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from accounts.models import Person
from approvals.cards import Tone
from audit.exceptions import KINDS
from audit.models import Event
from audit.proof.verifications import last_verification
from countersign.messages import retold
from skills.calls.models import Call, State
from skills.catalog.models import Skill, StandingApproval


@dataclass(frozen=True)
class Sequel:
    sentence: str
    tone: Tone = "plain"
    time: datetime | None = None
    how: str = ""


def sequels_of(events: Sequence[Event]) -> dict[str, Sequel]:
    """By event id, for those of these exceptions that have one."""
    kinds = (_settlements, _revocations, _replacements, _verifications)
    return {event.id: sequel for kind in kinds for event, sequel in kind(events)}


def _about(events: Sequence[Event], kind: str, *types: str) -> dict[Event, str]:
    return {it: it.subjects[kind] for it in events if it.type in types and kind in it.subjects}


def _settlements(events: Sequence[Event]) -> Iterator[tuple[Event, Sequel]]:
    ids = _about(events, "call", *KINDS["unknown_outcome"].types)
    calls = Call.objects.filter(is_write=True).select_related("version").in_bulk({*ids.values()})
    people = Person.objects.in_bulk({it.closed_by for it in calls.values()})
    for event, id in ids.items():
        # A late answer to a call that was never in doubt has settled nothing.
        if (call := calls.get(id)) and (call.state == State.UNKNOWN or call.not_done_after):
            yield event, _settlement(call, people.get(call.closed_by))


def _settlement(call: Call, person: Person | None) -> Sequel:
    if call.state == State.UNKNOWN:
        return Sequel(_("Still unknown"), "warn")
    if person or call.closed_by.startswith("agent_"):
        who = str(person or call.agent)
    else:
        who = _("the backend's late answer") if call.late_answer else _("Countersign itself")
    is_done = call.state == State.SUCCEEDED
    sentence = _("Settled as done by %s") if is_done else _("Settled as not done by %s")
    return Sequel(
        sentence % who, "good", call.finished_at, retold(call.mask.hide_text(call.message))
    )


def _revocations(events: Sequence[Event]) -> Iterator[tuple[Event, Sequel]]:
    ids = _about(events, "standing", "standing.given", "call.spot_checked")
    revoked = StandingApproval.objects.exclude(revoked_at=None).in_bulk({*ids.values()})
    for event, id in ids.items():
        if (it := revoked.get(id)) and it.revoked_at and it.revoked_at > event.time:
            sentence = _("Its standing approval has been revoked by %s") % it.revoked_by
            yield event, Sequel(sentence, "good", it.revoked_at)


def _replacements(events: Sequence[Event]) -> Iterator[tuple[Event, Sequel]]:
    ids = _about(events, "skill", "skill.published", "version.promoted")
    skills = Skill.objects.exclude(live=None).select_related("live").in_bulk({*ids.values()})
    for event, id in ids.items():
        skill, version = skills.get(id), event.subjects.get("version")
        if skill and skill.live and version not in (skill.live_id, skill.candidate_id):
            yield event, Sequel(_("Version %s is live now") % skill.live.number)


def _verifications(events: Sequence[Event]) -> Iterator[tuple[Event, Sequel]]:
    failed = [it for it in events if it.type == "log.verified"]
    if failed and (last := last_verification()) and not last.problem:
        sentence = _("A later verification by %s passed") % last.actor.name
        yield from ((it, Sequel(sentence, "good", last.finished_at)) for it in failed)
