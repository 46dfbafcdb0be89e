"""What a write's check found, for whoever has to settle the write, or asks later how it was."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from accounts.models import Person
from accounts.roles import Role
from approvals.cards import Row, Tone
from skills.calls.access import reviews
from skills.calls.cards import answer_rows
from skills.calls.evidence import needs_a_look_first, shows_done
from skills.calls.models import UNDER_WAY, Call, Entrance, State
from skills.catalog.own_words import of_skill


@dataclass(frozen=True)
class Finding:
    skill: str
    time: datetime
    meaning: str
    tone: Tone
    message: str
    rows: list[Row]
    before: list[Row]  # what the same check found before the write was sent


def latest_finding(write: Call, viewer: Person) -> Finding | None:
    """A check is read with no grant, so only reviewers and auditors see its answer here."""
    is_theirs = viewer.has_role(Role.AUDITOR) or reviews(viewer, write)
    if not (write.not_done_after and write.definition.check and is_theirs) or write.is_erased:
        return None
    checks = write.children.filter(entrance=Entrance.CHECK).select_related("version")
    ended = checks.exclude(state__in=UNDER_WAY).order_by("created_at")
    baseline = None
    if needs_a_look_first(write) and not write.was_restored:
        baseline = ended.filter(created_at__lt=write.lease_until).first()
    if not (check := ended.last()) or check == baseline:
        return None
    skill = check.definition if check.has_definition else None
    return Finding(
        of_skill(skill.label, skill) if skill else check.skill_name,
        check.created_at,
        *meaning_of(check, write),
        message=(write.mask | check.mask).hide_text(check.message),
        rows=_rows(check),
        before=_rows(baseline) if baseline else [],
    )


def meaning_of(check: Call, write: Call) -> tuple[str, Tone]:
    shows = None if check.is_erased else shows_done(check, write)
    if shows is None:
        return _("The check could not tell whether it was done."), "warn"
    if not shows:
        said = _("The backend did not confirm it, which does not prove that it was not done.")
        return said, "warn"
    if write.state == State.SUCCEEDED:
        return _("The backend shows such a change."), "good"
    return _("The backend shows such a change, but another call may have made it."), "warn"


def _rows(check: Call) -> list[Row]:
    return answer_rows(check) if check.state == State.SUCCEEDED and check.data else []
